import bz2
import errno
import gzip
import logging
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pysam
import pytest
from gene_fixtures import private_cache, write  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

from annot import dna
from annot.errors import AnnotError
from annot.io import genome_index, genome_text
from annot.io.genome import Genome, read_records

CLEAN = b">one first\nACGTacgt\nNNRYuU\n>two\nGGCC\n"
RECORDS = {"one": "ACGTacgtNNRYuU", "two": "GGCC"}


def contents(genome):
    return {name: genome.text(name, 0, length) for name, length in genome.lengths.items()}


def bgzipped(folder):
    pysam.tabix_compress(str(write(folder / "plain.fa", CLEAN)), str(folder / "genome.fa.gz"))
    return folder / "genome.fa.gz"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.rstrip(),
        gzip.compress(CLEAN),
        bz2.compress(CLEAN),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.replace(b"\n", b" \n"),
        CLEAN.replace(b"ACGTacgt\n", b"ACG\nTacgt"),
        CLEAN.replace(b"ACGTacgt", b"ACGT acgt"),
        CLEAN.replace(b"first", b"caf\xe9 > tea"),
        b"\xef\xbb\xbf" + CLEAN,
        b"\n" + CLEAN,
    ],
    ids=range(13),
)
def test_every_form_of_fasta_gives_the_same_bases(tmp_path, data):
    path = write(tmp_path / "genome", data)
    genome = Genome(path)
    assert contents(genome) == dict(read_records(path)) == RECORDS
    assert genome.text("one", 5, 10) == "cgtNN"
    assert list(tmp_path.iterdir()) == [path]


def test_bgzip_is_read_in_place(tmp_path):
    genome = Genome(bgzipped(tmp_path))
    assert contents(genome) == RECORDS
    assert genome.indexed.fasta == genome.path and genome.indexed.gzi.exists()


def test_plain_gzip_is_copied_once_with_a_notice(tmp_path, caplog):
    path = write(tmp_path / "genome.fa.gz", gzip.compress(CLEAN))
    with caplog.at_level(logging.INFO):
        assert Genome(path).indexed == Genome(path).indexed
    assert caplog.text.count("copied to the cache") == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b">a\n", "is empty"),
        (b"<html>404</html>\n", "line 1: this is not FASTA"),
        (b">a\nAC\n>b\nAC\n\n>a again\nGT\n", "line 6: a second record is named 'a'"),
        (b">p\nMKVLAAGIVPLEQFSS\n", "'p' is a protein"),
        (b">a\nACGT\nAC>b\nAC\n", "line 3: '>' is not a base"),
        (b">a\nACGT\n>\nAC\n", "line 3: this record has no name"),
        (gzip.compress(CLEAN)[:-12], "truncated"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=range(9),
)
def test_bad_fasta_names_its_cause(tmp_path, data, cause):
    path = write(tmp_path / "genome", data)
    for read in (Genome, lambda path: list(read_records(path))):
        with pytest.raises(AnnotError, match=cause):
            read(path)


def test_bgzip_cut_between_blocks_is_truncated(tmp_path):
    path = bgzipped(tmp_path)
    with pytest.raises(AnnotError, match="truncated"):
        Genome(write(path, path.read_bytes()[:-28]))


@pytest.mark.parametrize(("name", "cause"), [("absent.fa", "No such file"), ("", "Is a directory")])
def test_unreadable_path_names_its_cause(tmp_path, name, cause):
    with pytest.raises(AnnotError, match=cause):
        Genome(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_SEQUENCES", "MAX_LENGTH", "MAX_HEADER"])
def test_limits_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(genome_text, limit, 1)
    with pytest.raises(AnnotError, match="over the limit of 1 "):
        Genome(write(tmp_path / "genome.fa", CLEAN))


def test_sequences_beyond_pysams_reach_are_read_from_the_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(genome_index, "PYSAM_REACH", 6)
    genome = Genome(write(tmp_path / "genome.fa", CLEAN))
    assert contents(genome) == RECORDS
    assert genome.text("one", 7, 11) == "tNNR"


def test_no_index_outlives_its_file(tmp_path):
    path = write(tmp_path / "genome.fa", ">a\nAAAA\n>b\nCC\n")
    pysam.faidx(str(path))
    old, status = Genome(path), path.stat()
    write(path, ">a\nGG\n>b\nTTTT\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert contents(Genome(path)) == {"a": "GG", "b": "TTTT"}
    assert not old.indexed.fai.exists()


def test_an_entry_that_lost_a_file_is_built_again(tmp_path):
    path = write(tmp_path / "genome.fa", b"\n" + CLEAN)
    Genome(path).indexed.fasta.unlink()
    assert contents(Genome(path)) == RECORDS


def test_entries_unused_for_a_month_are_removed(tmp_path):
    unused, used = (Genome(write(tmp_path / name, CLEAN)).indexed.fai for name in "ab")
    os.utime(unused.parent, (0, 0))
    os.utime(used.parent, (0, 0))
    Genome(tmp_path / "b")
    Genome(write(tmp_path / "c", CLEAN))
    assert used.exists() and not unused.exists()


def test_a_full_cache_is_named_and_keeps_no_part(tmp_path, monkeypatch):
    def fill(path, folder):
        write(folder / "genome.fai", "half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("ANNOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(genome_index, "build_index", fill)
    with pytest.raises(AnnotError, match=r"No space left.*ANNOT_CACHE"):
        Genome(write(tmp_path / "genome.fa", CLEAN))
    assert not list((tmp_path / "cache" / "genomes").iterdir())


def test_first_opens_may_run_at_once(tmp_path):
    text = "ACGT" * 500_000
    paths = [write(tmp_path / f"{i}.fa", f">a\n{text}\n") for i in range(2)]
    with ThreadPoolExecutor(8) as pool:
        assert all(contents(genome) == {"a": text} for genome in pool.map(Genome, paths * 4))


def test_threads_and_pickles_read_the_same(example):
    genome = Genome(example[0])
    name = next(iter(genome.lengths))
    whole = pickle.loads(pickle.dumps(genome)).text(name, 0, genome.lengths[name])
    starts = range(0, 900_000, 7001)
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda start: genome.text(name, start, start + 50_000), starts))
    assert texts == [whole[start : start + 50_000] for start in starts]


def test_records_come_compressed_on_standard_input():
    code = "from annot.io.genome_text import read_records; print(dict(read_records('-')))"
    result = subprocess.run([sys.executable, "-c", code], input=gzip.compress(CLEAN), capture_output=True)
    assert result.stdout.decode().strip() == str(RECORDS)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    texts=st.lists(st.text("ACGTacgtNRu", max_size=40), min_size=1, max_size=4).filter(any),
    width=st.integers(1, 50),
    newline=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(1, 60),
    start=st.integers(-10, 50),
    size=st.integers(0, 60),
)
def test_any_interval_matches_a_slice(tmp_path_factory, texts, width, newline, block, start, size):
    lines = []
    for number, text in enumerate(texts):
        lines += [f">s{number}", *(text[i : i + width] for i in range(0, len(text), width))]
    path = write(tmp_path_factory.mktemp("fasta") / "genome.fa", newline.join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(genome_text, "BLOCK_SIZE", block)
        genome = Genome(path)
    assert list(contents(genome).values()) == texts
    expected = "".join(texts[-1][i] if 0 <= i < len(texts[-1]) else "N" for i in range(start, start + size))
    assert genome.bases(f"s{len(texts) - 1}", start, start + size).tolist() == dna.encode(expected).tolist()
