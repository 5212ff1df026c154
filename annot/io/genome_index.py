"""Check a FASTA file and index it in a folder of the cache, rewriting it there if htslib needs that."""

import logging
import os
import threading
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import pysam
from pysam.utils import SamtoolsError

from annot.errors import AnnotError
from annot.io.genome_text import read_pieces

COPY, FAI, GZI, HEADERS = "genome.fa", "genome.fai", "genome.gzi", "headers.txt"

PYSAM_REACH = 2**31 - 1  # Longer sequences are read straight from the copy.

_SAMTOOLS = threading.Lock()  # It keeps its options in global variables.

# Every bgzip block starts with the first 16 bytes of this empty one, which ends the file.
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def build_index(path: Path, folder: Path) -> None:
    if not (_may_be_indexable(path) and _index_in_place(path, folder)):
        (folder / GZI).unlink(missing_ok=True)
        _rewrite(path, folder)
        logging.getLogger(__name__).info(
            "%s cannot be indexed as it is (plain gzip or uneven lines, say), so it was copied to the cache.",
            path,
        )


def read_lengths(fai: Path) -> dict[str, int]:
    with fai.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        return {name: int(length) for name, length, _ in (line.split("\t", 2) for line in lines)}


def read_long_offsets(fai: Path) -> dict[str, int]:
    """Where in the copy each sequence that pysam cannot read starts."""
    with fai.open(encoding="utf-8", newline="\n") as lines:
        entries = (line.split("\t") for line in lines)
        return {name: int(offset) for name, length, offset, _, _ in entries if int(length) > PYSAM_REACH}


def _may_be_indexable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(16)
        if (start[:4], start[12:14]) != (_BGZIP_END[:4], b"BC"):
            return start.startswith(b">")
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_BGZIP_END)))
        if file.read() != _BGZIP_END:
            raise AnnotError(
                f"{path} is truncated (bgzip's end marker is missing): download or copy it again."
            )
    return True


def _index_in_place(path: Path, folder: Path) -> bool:
    lengths: dict[str, int] = {}
    with (folder / HEADERS).open("w", encoding="utf-8") as headers:
        for name, header, bases, is_untidy in read_pieces(path):
            if name not in lengths:
                headers.write(header + "\n")
            lengths[name] = lengths.get(name, 0) + len(bases)
            if is_untidy or lengths[name] > PYSAM_REACH:
                return False
    with _SAMTOOLS:
        verbosity = pysam.set_verbosity(0)
        try:
            pysam.faidx(str(path.absolute()), "--fai-idx", str(folder / FAI), "--gzi-idx", str(folder / GZI))
        except SamtoolsError:
            return False
        finally:
            pysam.set_verbosity(verbosity)
    return read_lengths(folder / FAI) == lengths


def _rewrite(path: Path, folder: Path) -> None:
    """Each sequence goes on one line, so its index entry is known as soon as it is written."""
    with (
        (folder / COPY).open("wb") as copy,
        (folder / FAI).open("w", encoding="utf-8") as fai,
        (folder / HEADERS).open("w", encoding="utf-8") as headers,
    ):
        offset = 0
        for (name, header), pieces in groupby(read_pieces(path), attrgetter("name", "header")):
            offset += copy.write(f">{name}\n".encode())
            length = sum(copy.write(piece.bases) for piece in pieces)
            fai.write(f"{name}\t{length}\t{offset}\t{length}\t{length + 1}\n")
            headers.write(header + "\n")
            offset += length + copy.write(b"\n")
