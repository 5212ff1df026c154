import gzip
import logging

import pytest
from gene_fixtures import private_cache, write  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.io.genome import Genome
from annot.io.names import NameMatcher
from annot.io.regions import read_bed, read_regions

HEADERS = ["chr2", "chr1", "track1", "MT", "HLA:1-5", "gi|7|ref scaffold one", "chrX", "x"]


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    text = "".join(f">{header}\n{'ACGT' * 500}\n" for header in HEADERS)
    return Genome(write(tmp_path_factory.mktemp("genome") / "genome.fa", text))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chr1", "chr1"),
        ("1", "chr1"),
        ("Chr1", "chr1"),
        ("chrM", "MT"),
        ("gi_7_ref_scaffold_one", "gi|7|ref"),
        ("gi|7|ref_scaffold_one", "gi|7|ref"),
        ("X", None),
        ("NC_000001.10", None),
    ],
)
def test_names_match_only_when_unambiguous(genome, name, expected):
    assert NameMatcher(genome).resolve(name) == expected


def test_renaming_is_said_once(genome, caplog):
    matcher = NameMatcher(genome)
    with caplog.at_level(logging.INFO):
        assert [matcher.resolve(name) for name in "121"] == ["chr1", "chr2", "chr1"]
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    "text",
    ["# ucsc\trefseq\nchr1\tNC_1.10\nchr2\tNC_2.11\n", "NC_1.10\tchr1\trefseq\nNC_2.11\tchr2\trefseq\n"],
)
def test_both_of_ucscs_alias_layouts_work(genome, tmp_path, text):
    assert read_regions(["NC_2.11:5-9"], genome, write(tmp_path / "aliases", text)) == [("chr2", 4, 9)]


def test_aliases_of_another_genome_are_refused(genome, tmp_path):
    with pytest.raises(AnnotError, match="has no alias"):
        NameMatcher(genome, write(tmp_path / "aliases", "2L\tNT_1\n"))


@pytest.mark.parametrize(
    ("region", "span"),
    [
        ("chr1", ("chr1", 0, 2000)),
        ("1:1,001-1,500", ("chr1", 1000, 1500)),
        (" chr1:7..7 ", ("chr1", 6, 7)),
        ("chr1:1901-9999", ("chr1", 1900, 2000)),
        ("HLA:1-5", ("HLA:1-5", 0, 2000)),
        ("HLA:1-5:2-3", ("HLA:1-5", 1, 3)),
    ],
)
def test_regions_count_from_one(genome, region, span):
    assert read_regions([region], genome) == [span]


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ("chr1:9-5", "not after its end"),
        ("chr1:0-5", "must start at 1"),
        ("chr1:2001-2005", "past the end"),
        ("chr9:1-5", "'chr9'.*'chr2'"),
        ("absent.bed", "not a BED file"),
    ],
)
def test_bad_regions_name_their_cause(genome, region, cause):
    with pytest.raises(AnnotError, match=cause):
        read_regions([region], genome)


BED = b"track1\t5\t9\tb\t0\t-\nchr1\t0\t3\n"


@pytest.mark.parametrize(
    "data",
    [
        BED,
        gzip.compress(BED),
        b"\xef\xbb\xbf" + BED.replace(b"\n", b"\r\n"),
        BED.replace(b"\t", b"  "),
        BED.replace(b"\n", b"\t\t\n\t\t\n"),
        b'browser position chr1\ntrack name="x y"\n# note\nchrom\tstart\tend\n' + BED,
    ],
    ids=range(6),
)
def test_every_form_of_bed_gives_the_same_rows(genome, tmp_path, data):
    path = write(tmp_path / "regions.bed", data)
    assert list(read_bed(path, genome)) == [(("track1", 5, 9), "b", -1), (("chr1", 0, 3), "", 1)]
    assert read_regions([str(path)], genome) == [("chr1", 0, 3), ("track1", 5, 9)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("chr1\t5", "is not BED"),
        ("chr1\t-1\t5", "is not BED"),
        ("chr1\t1e+02\t500", "is not BED"),
        ("chr1\t9\t5", "start is after the end"),
        ("chr1\t9\t2001", "past the end"),
        ("chr9\t1\t5", "not in genome.fa"),
        ("chr1\t1\t5\tx\t0\tminus", "strand"),
    ],
)
def test_bad_bed_rows_name_their_line(genome, tmp_path, row, cause):
    with pytest.raises(AnnotError, match=f"line 2.*{cause}"):
        list(read_bed(write(tmp_path / "a.bed", f"chr1\t1\t2\n{row}\n"), genome))


def test_regions_elsewhere_are_skipped_unless_all_are(genome, tmp_path, caplog):
    assert read_regions([write(tmp_path / "a.bed", "chr9 1 5\nchr1 1 5\n")], genome) == [("chr1", 1, 5)]
    assert "skipped 1 regions" in caplog.text
    with pytest.raises(AnnotError, match="chr9"):
        read_regions([write(tmp_path / "a.bed", "chr9 1 5\n")], genome)


def test_an_empty_bed_file_is_not_the_whole_genome(genome, tmp_path):
    assert read_regions([write(tmp_path / "a.bed", "")], genome) == []
    assert len(read_regions(None, genome)) == len(HEADERS)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["chr1", "chr2"]), st.integers(1, 60), st.integers(0, 15))))
def test_merged_regions_hold_each_base_once_and_in_order(genome, ranges):
    spans = read_regions([f"{name}:{first}-{first + more}" for name, first, more in ranges], genome)
    wanted = {(name, base - 1) for name, first, more in ranges for base in range(first, first + more + 1)}
    found = [(name, base) for name, start, end in spans for base in range(start, end)]
    assert found == sorted(wanted, key=lambda base: (HEADERS.index(base[0]), base[1]))
    assert not any((name, end) in wanted for name, _, end in spans)
