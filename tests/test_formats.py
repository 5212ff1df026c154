"""Every format of a real run, read back by programs other than those that wrote it."""

import gzip
import json
import re
from urllib.request import urlopen

import py2bit
import pyBigWig
import pytest
from test_tracks import bigbed_rows

import annot
from annot.cli import main

REGION = "chr20_43803000_44793000:300001-700000"


def run(folder, *arguments):
    assert main([*map(str, arguments), "-o", str(folder), "-r", REGION, "--hub"]) == 0
    return folder


@pytest.fixture(scope="module")
def scanned(example, tmp_path_factory):
    options = ["--tracks", "coding,exons,ese,ess", "--format", "bed,gff3,bigwig", "--bgzip"]
    return run(tmp_path_factory.mktemp("scan"), "scan", example[0], "-a", example[1], *options)


@pytest.fixture(scope="module")
def checked(example, tmp_path_factory):
    return run(tmp_path_factory.mktemp("check"), "check", example[0], example[2], "--assembly", "hg38")


@pytest.mark.parametrize("track", ["coding", "exons", "ese", "ess"])
def test_bigbed_holds_the_same_records_as_bed(scanned, track):
    with gzip.open(scanned / f"{track}.bed.gz", "rt") as bed:
        expected = [line.split() for line in bed]
    assert expected and [row[:9] for row in bigbed_rows(scanned / f"{track}.bb")] == expected


def test_a_coding_region_peaks_at_its_probability_in_the_bigwig_of_its_frame(scanned):
    for sequence, start, end, _, _, strand, _, _, _, probability, *_ in bigbed_rows(scanned / "coding.bb"):
        name = f"coding.{'plus' if strand == '+' else 'minus'}{(int(start) + 1) % 3}.bw"
        with pyBigWig.open(str(scanned / name)) as file:
            peak = max(value for _, _, value in file.intervals(sequence, int(start), int(end)))
        assert peak == pytest.approx(float(probability), abs=0.011)


def test_a_hub_lists_every_binary_file_of_its_run(scanned, checked):
    for folder in (scanned, checked):
        listed = re.findall(r"^bigDataUrl (.*)", (folder / "hub.txt").read_text(), re.MULTILINE)
        assert sorted(listed) == sorted(path.name for path in folder.glob("*.b[bw]"))


def test_the_2bit_is_the_genome(scanned, example):
    genome, file = annot.Genome(example[0]), py2bit.open(str(scanned / "genome.2bit"), True)
    assert file.chroms() == genome.lengths
    assert all(file.sequence(name) == genome.text(name, 0, size) for name, size in genome.lengths.items())


def test_the_viewer_lists_the_doubtful_and_missed_exons_of_a_check(checked):
    table = [line.split("\t") for line in (checked / "exons.tsv").read_text().splitlines()]
    doubtful = {("doubtful", int(row[1])) for row in table if row[table[0].index("verdict")] == "doubtful"}
    missed = {("missed", int(row[1])) for row in bigbed_rows(checked / "missed.bb")}
    with annot.view(checked) as viewer, urlopen(f"{viewer.url}run.json") as response:
        listed = {(finding["kind"], finding["start"]) for finding in json.load(response)["findings"]}
    assert doubtful and listed == doubtful | missed
