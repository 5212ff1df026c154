"""Small helpers for writing inputs and reading results."""

import csv
import gzip

import numpy as np


def random_text(length, seed=0, gc=0.5):
    shares = [(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length, p=shares))


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))


def write_fasta(path, **records):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in records.items()))
    return path


def read_fasta(path):
    """The name and text of a compressed file's only record."""
    header, *lines = gzip.decompress(path.read_bytes()).decode().split()
    return header[1:], "".join(lines)


def read_rows(path):
    content = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    return [line.split("\t") for line in content.splitlines() if not line.startswith("#")]


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def attributes(row):
    return dict(pair.split("=", 1) for pair in row[8].split(";"))


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "summary.json"}
