import gzip
import resource
import shutil
import signal
import struct
import subprocess
from dataclasses import replace

import numpy as np
import pyBigWig
import pysam
import pytest

from annot.errors import AnnotError
from annot.io.records import Field, Records, Signal, Track
from annot.io.tracks import FORMATS, SignalWriter, TrackWriter
from annot.io.tracks.bbi import write_bbi

TRACK = Track(
    "exons",
    "interior_coding_exon",
    "Exons",
    "Candidate exons",
    (
        Field("probability", "float", 'A "probability"'),
        Field("phase", "int", "Phase"),
        Field("gene", "text", "Gene"),
    ),
)
LENGTHS = {"chr2": 1000, "bare": 50, "chr10": 300}
RECORDS = Records(
    sequences=["chr2", "chr2", "chr2", "chr2", "chr10"],
    starts=np.array([0, 10, 10, 10, 200]),
    ends=np.array([30, 90, 90, 90, 300]),
    strands=np.array([1, -1, -1, -1, 1]),
    scores=np.array([0.9996, 0.5, 0.5, 0.5, 0.0124]),
    values={
        "probability": np.array([0.9996, 0.5, 0.5, np.nan, -0.0001]),
        "phase": np.array([0, 2, 2, 2, 1]),
        "gene": ["A", "a;b=c,d%", "<i>\tx", "", "é"],
    },
)


def part(records, rows):
    values = {name: column[rows] for name, column in records.values.items()}
    columns = records.sequences, records.starts, records.ends, records.strands, records.scores
    return Records(*(column[rows] for column in columns), values)


def write(folder, *batches, lengths=LENGTHS, track=TRACK, **options):
    folder.mkdir(exist_ok=True)
    with TrackWriter(folder, track, lengths, FORMATS, **options) as writer:
        for batch in batches:
            writer.write(batch)
    assert writer.count == sum(map(len, batches))
    return folder


def bigbed_rows(path):
    with pyBigWig.open(str(path)) as file:
        return [
            [sequence, str(start), str(end), *rest.split("\t")]
            for sequence, length in file.chroms().items()
            for start, end, rest in file.entries(sequence, 0, length) or ()
        ]


def test_bed_has_nine_columns_and_names_from_coordinates(tmp_path):
    assert (write(tmp_path, RECORDS) / "exons.bed").read_text().splitlines() == [
        "chr2\t0\t30\texons:chr2:1-30:+:0\t1000\t+\t0\t30\t8,58,122",
        "chr2\t10\t90\texons:chr2:11-90:-:2\t500\t-\t10\t90\t230,108,20",
        "chr2\t10\t90\texons:chr2:11-90:-:2~2\t500\t-\t10\t90\t230,108,20",
        "chr2\t10\t90\texons:chr2:11-90:-:2~3\t500\t-\t10\t90\t230,108,20",
        "chr10\t200\t300\texons:chr10:201-300:+:1\t12\t+\t200\t300\t146,197,232",
    ]


def test_gff3_is_one_based_escapes_text_and_leaves_out_missing_values(tmp_path):
    lines = (write(tmp_path, RECORDS) / "exons.gff3").read_text("utf-8").splitlines()
    assert lines[:2] == ["##gff-version 3", "##sequence-region chr2 1 1000"]
    assert lines[3] == (
        "chr2\tannot\tinterior_coding_exon\t11\t90\t0.5\t-\t2\t"
        "ID=exons:chr2:11-90:-:2;probability=0.5;phase=2;gene=a%3Bb%3Dc%2Cd%25"
    )
    assert lines[5].endswith("\tID=exons:chr2:11-90:-:2~3;phase=2")
    assert lines[6] == "##sequence-region chr10 1 300"
    assert ";probability=0;" in lines[7]


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools is not installed")
@pytest.mark.parametrize("batches", [[RECORDS], []], ids=["records", "empty"])
def test_genometools_accepts_the_gff3(tmp_path, batches):
    path = write(tmp_path, *batches) / "exons.gff3"
    result = subprocess.run(["gt", "gff3validator", "-typecheck", "so", path], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_files_do_not_depend_on_the_batches(tmp_path):
    whole = write(tmp_path / "whole", RECORDS)
    split = write(tmp_path / "split", *(part(RECORDS, slice(i, i + 1)) for i in range(len(RECORDS) + 1)))
    assert sorted(path.name for path in split.iterdir()) == ["exons.bb", "exons.bed", "exons.gff3"]
    for path in whole.iterdir():
        assert path.read_bytes() == (split / path.name).read_bytes()


def test_bigbed_holds_the_bed_and_the_declared_evidence(tmp_path):
    path = write(tmp_path, RECORDS) / "exons.bb"
    rows = bigbed_rows(path)
    assert ["\t".join(row[:9]) for row in rows] == (tmp_path / "exons.bed").read_text().splitlines()
    assert [row[9:] for row in rows[2:]] == [["0.5", "2", "&lt;i&gt;_x"], ["nan", "2", "."], ["0", "1", "é"]]
    with pyBigWig.open(str(path)) as file:
        assert b'int phase; "Phase"' in file.SQL()
    assert struct.unpack_from("<HH", path.read_bytes(), 32) == (12, 9)


def test_bigwig_holds_the_signal(tmp_path):
    starts = np.arange(0, 600_000, 6)
    values = np.random.default_rng(0).normal(size=len(starts))
    with SignalWriter(tmp_path, "coding.plus0", {"z": 600_000, "a": 10}) as writer:
        writer.write(Signal("z", starts, starts + 3, values))
        writer.write(Signal("a", np.array([7]), np.array([10]), np.array([0.5])))
    with pyBigWig.open(str(tmp_path / "coding.plus0.bw")) as file:
        np.testing.assert_allclose(
            file.intervals("z"), np.column_stack([starts, starts + 3, values]), atol=6e-4
        )
        assert file.intervals("a") == ((7, 10, 0.5),)


def test_tracks_with_no_features_are_valid_and_empty(tmp_path):
    write(tmp_path, bgzip=True)
    with SignalWriter(tmp_path, "signal", LENGTHS):
        pass
    assert bigbed_rows(tmp_path / "exons.bb") == []
    with pyBigWig.open(str(tmp_path / "signal.bw")) as file:
        assert not file.intervals("chr2")
        assert file.header()["nBasesCovered"] == 0
    assert pysam.TabixFile(str(tmp_path / "exons.bed.gz")).contigs == []


def test_the_name_index_holds_70000_contigs(tmp_path):
    # Entries on all of them take pybigtools 15 seconds, so benchmarks/formats.py checks that.
    lengths = {f"contig{i}": 100 + i for i in range(70_000)}
    write_bbi(tmp_path / "many.bw", [[(f"contig{i}", 1, 5, float(i)) for i in range(300)]], lengths)
    with pyBigWig.open(str(tmp_path / "many.bw")) as file:
        assert file.chroms() == lengths
        for i in (0, 9, 10, 256, 299):
            assert file.intervals(f"contig{i}") == ((1, 5, i),)


@pytest.mark.parametrize(("length", "index"), [(1000, "tbi"), (2**30, "csi")])
def test_bgzip_indexes_sequences_of_any_length(tmp_path, length, index):
    shift = length - 1000
    records = replace(
        part(RECORDS, slice(4)), starts=RECORDS.starts[:4] + shift, ends=RECORDS.ends[:4] + shift
    )
    plain = write(tmp_path / "plain", records, lengths={"chr2": length})
    packed = write(tmp_path / "packed", records, lengths={"chr2": length}, bgzip=True)
    for name in ("exons.bed", "exons.gff3"):
        assert not (packed / name).exists()
        assert gzip.decompress((packed / f"{name}.gz").read_bytes()) == (plain / name).read_bytes()
        with pysam.TabixFile(f"{packed}/{name}.gz", index=f"{packed}/{name}.gz.{index}") as file:
            assert len(list(file.fetch("chr2", shift + 9, shift + 10))) == 1
            assert len(list(file.fetch("chr2", shift + 30, shift + 31))) == 3


def test_a_sequence_too_long_for_bigbed_is_refused_before_any_work(tmp_path):
    with pytest.raises(AnnotError, match="--format bed,gff3"):
        TrackWriter(tmp_path, TRACK, {"lungfish": 2**32}, FORMATS)
    assert not any(tmp_path.iterdir())


def test_a_failure_in_pybigtools_is_an_error_and_leaves_no_file(tmp_path):
    with pytest.raises(AnnotError, match="not written to its end"):
        write_bbi(tmp_path / "x.bw", [[("a", 5, 9, 1.0), ("a", 0, 3, 1.0)]], {"a": 10})
    assert not any(tmp_path.iterdir())


def test_running_out_of_space_is_an_error_and_leaves_no_file(tmp_path):
    entries = [("a", 2 * i, 2 * i + 1, i / 7) for i in range(400_000)]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(AnnotError, match="free space"):
            write_bbi(tmp_path / "x.bw", [entries], {"a": 10**6})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not any(tmp_path.iterdir())


def test_ctrl_c_inside_pybigtools_is_not_swallowed(tmp_path):
    def batches():
        yield [("a", 0, 3, 1.0), ("a", 3, 4, 1.0)]
        signal.raise_signal(signal.SIGINT)
        yield [("a", 5, 9, 1.0)]

    with pytest.raises(KeyboardInterrupt):
        write_bbi(tmp_path / "x.bw", batches(), {"a": 10})
    assert not any(tmp_path.iterdir())
