import json
import shutil
import subprocess
from itertools import pairwise

import pytest
from sequences import (
    attributes,
    contents,
    random_text,
    read_fasta,
    read_rows,
    reverse_complement,
    write_fasta,
    write_rows,
)

import annot
from annot.cli import main

ALL = "coding,exons,ese,ess"


@pytest.fixture(scope="module")
def scanned(example, tmp_path_factory):
    return annot.scan(example[0], tmp_path_factory.mktemp("scan"), genes=example[1], tracks=ALL)


@pytest.fixture(scope="module")
def unannotated(example, tmp_path_factory):
    return annot.scan(example[0], tmp_path_factory.mktemp("scan"), tracks=ALL)


def test_most_calls_on_the_example_are_annotated_exons(scanned):
    counts = scanned.counts
    assert counts["exons_annotated"] > 0.75 * counts["exons"] > 100
    assert counts["exons"] == counts["exons_annotated"] + counts["exons_intronic"] + counts["exons_elsewhere"]
    for track in ALL.split(","):
        assert len(read_rows(scanned.folder / f"{track}.bed")) == counts[track] > 0


def test_records_are_what_they_claim(scanned, example):
    _, text = read_fasta(example[0])

    def read(row, flank=0):
        bases = text[int(row[3]) - 1 - flank : int(row[4]) + flank].upper()
        return bases if row[6] == "+" else reverse_complement(bases)

    def is_open(bases):
        return not {bases[i : i + 3] for i in range(0, len(bases), 3)} & {"TAA", "TAG", "TGA"}

    for row in read_rows(scanned.folder / "coding.gff3"):
        assert len(read(row)) % 3 == 0 and is_open(read(row))
        assert int(attributes(row)["frame"]) == int(row[3]) % 3
    rows = read_rows(scanned.folder / "exons.gff3")
    for row, bed in zip(rows, read_rows(scanned.folder / "exons.bed"), strict=True):
        assert read(row, 2)[:2] == "AG" and read(row, 2)[-2:] in ("GT", "GC")
        assert len(read(row)) <= 192 and is_open(read(row)[int(row[7]) :])
        assert abs(int(bed[4]) - 1000 * float(attributes(row)["probability"])) <= 1
        assert ("coding" in attributes(row)) == (attributes(row)["basis"] != "sites and context only")


def test_the_annotation_never_changes_a_score(scanned, unannotated):
    for name in ("coding.bed", "exons.bed"):
        assert (scanned.folder / name).read_bytes() == (unannotated.folder / name).read_bytes()


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize(("threads", "chunk_size"), [(2, 100_003), (1, 333_334)])
def test_threads_and_chunks_change_no_byte(
    scanned, unannotated, example, tmp_path, annotated, threads, chunk_size
):
    whole, genes = (scanned, example[1]) if annotated else (unannotated, None)
    again = annot.scan(example[0], tmp_path, genes=genes, tracks=ALL, threads=threads, chunk_size=chunk_size)
    assert contents(tmp_path) == contents(whole.folder)
    assert json.dumps(again.summary | {"run": None}) == json.dumps(whole.summary | {"run": None})


@pytest.mark.parametrize("change", [str.upper, str.lower, lambda text: text.replace("T", "U")])
def test_letter_case_changes_no_byte(scanned, example, tmp_path, change):
    name, text = read_fasta(example[0])
    annot.scan(
        write_fasta(tmp_path / "g.fa", **{name: change(text)}), tmp_path / "out", genes=example[1], tracks=ALL
    )
    assert contents(tmp_path / "out") == contents(scanned.folder)


@pytest.mark.parametrize("annotated", [True, False])
def test_the_reverse_complement_mirrors_every_track(scanned, unannotated, example, tmp_path, annotated):
    name, text = read_fasta(example[0])
    size, flip = len(text), {"+": "-", "-": "+"}
    rows = [
        [*r[:3], size - int(r[4]) + 1, size - int(r[3]) + 1, r[5], flip[r[6]], *r[7:]]
        for r in read_rows(example[1])
    ]
    genes = write_rows(tmp_path / "genes.gff3", rows) if annotated else None
    annot.scan(
        write_fasta(tmp_path / "g.fa", **{name: reverse_complement(text)}),
        tmp_path / "out",
        genes=genes,
        tracks=ALL,
    )
    for track in ALL.split(","):
        forward = read_rows((scanned if annotated else unannotated).folder / f"{track}.bed")
        mirrored = [
            (size - int(r[2]), size - int(r[1]), r[4], flip[r[5]])
            for r in read_rows(tmp_path / "out" / f"{track}.bed")
        ]
        assert sorted(mirrored) == sorted((int(r[1]), int(r[2]), r[4], r[5]) for r in forward)


def test_regions_add_up_to_the_whole(scanned, example, tmp_path):
    name, text = read_fasta(example[0])
    # Cut through records, and interleave the two runs' regions.
    cuts = [0, *(int(row[1]) + 2 for row in read_rows(scanned.folder / "exons.bed")[::20]), len(text)]
    regions = [f"{name}:{start + 1}-{end}" for start, end in pairwise(cuts)]
    halves = [
        annot.scan(example[0], tmp_path / str(i), genes=example[1], tracks=ALL, regions=regions[i::2])
        for i in (0, 1)
    ]
    for track in ALL.split(","):
        rows = [row for half in halves for row in read_rows(half.folder / f"{track}.bed")]
        assert sorted(rows) == sorted(read_rows(scanned.folder / f"{track}.bed"))
    assert sum(half.counts["bases"] for half in halves) == len(text)


def test_contigs_in_one_chunk_do_not_affect_each_other(example, tmp_path):
    _, text = read_fasta(example[0])
    contigs = {f"c{start}": text[start : start + 7000] for start in range(700_000, 910_000, 7000)}
    genome = write_fasta(tmp_path / "g.fa", tiny="ACG", gap="N" * 500, **contigs)
    together, apart = (
        annot.scan(genome, tmp_path / str(size), tracks=ALL, chunk_size=size) for size in (10**6, 7000)
    )
    assert contents(together.folder) == contents(apart.folder)
    assert together.counts["exons"] > 10
    assert together.summary["skipped"]["unknown bases"] == 500


def test_nothing_that_holds_an_unknown_base_is_scored(unannotated, example, tmp_path):
    name, text = read_fasta(example[0])
    middles = [(int(row[1]) + int(row[2])) // 2 for row in read_rows(unannotated.folder / "exons.bed")[::5]]
    letters = list(text)
    for middle in middles:
        letters[middle] = "R"
    annot.scan(write_fasta(tmp_path / "g.fa", **{name: "".join(letters)}), tmp_path / "out")
    for track in ("coding", "exons", "ese"):
        assert not any(
            int(r[1]) <= m < int(r[2]) for r in read_rows(tmp_path / "out" / f"{track}.bed") for m in middles
        )


def test_skip_masked_leaves_out_lower_case(example, tmp_path):
    name, text = read_fasta(example[0])
    genome = write_fasta(tmp_path / "g.fa", **{name: text[:500_000].lower() + text[500_000:].upper()})
    result = annot.scan(genome, tmp_path / "out", skip_masked=True)
    assert min(int(row[1]) for row in read_rows(result.folder / "exons.bed")) >= 500_000
    assert result.summary["skipped"]["unknown or soft-masked bases"] == 500_000


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools is not installed")
@pytest.mark.parametrize("track", ALL.split(","))
def test_genometools_accepts_the_gff3(scanned, track):
    subprocess.run(["gt", "gff3validator", "-typecheck", "so", scanned.folder / f"{track}.gff3"], check=True)


def test_finding_nothing_still_writes_every_file(tmp_path, capsys):
    genome, genes = (
        write_fasta(tmp_path / "g.fa", a=random_text(60)),
        write_rows(tmp_path / "g.gff3", [["##gff-version 3"]]),
    )
    assert main(["scan", str(genome), "-a", str(genes), "-o", str(tmp_path / "out")]) == 0
    assert set(contents(tmp_path / "out")) == {
        f"{t}.{f}" for t in ("coding", "exons", "ese") for f in ("bed", "gff3")
    }
    assert (
        f"0 short exons, 0 enhancers in 60 bases. Results are in {tmp_path / 'out'}"
        in capsys.readouterr().err
    )


def test_a_second_run_leaves_no_stale_track(example, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    annot.scan(example[0], tmp_path, bgzip=True)
    annot.scan(example[0], tmp_path, tracks="exons", formats="bed")
    assert set(contents(tmp_path)) == {"exons.bed", "notes.txt"}


def test_results_come_as_a_bedtool_even_on_a_contig_named_track(example, tmp_path):
    result = annot.scan(
        write_fasta(tmp_path / "g.fa", track1=read_fasta(example[0])[1]), tmp_path / "out", tracks="exons"
    )
    assert [interval.chrom for interval in result.bed("exons")] == ["track1"] * result.counts["exons"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tracks", "introns"], "coding,exons,ese,ess"),
        (["--format", "sam"], "bed,gff3"),
        (["--exon-threshold", "90"], "from 0 to 1"),
        (["--exon-threshold", "nan"], "from 0 to 1"),
        (["--threads", "-1"], "--threads"),
        (["--assembly", "hg38"], "--hub"),
        (["-m", "mouse"], "annot train"),
        (["-a", "absent.gff3"], "absent.gff3"),
        (["-r", "chr99"], "chr99"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_a_bad_option_gets_one_line_and_no_output(example, tmp_path, refusal, options, cause):
    assert cause in refusal("scan", example[0], "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_swapped_inputs_are_named(example, tmp_path, refusal):
    assert "FASTA" in refusal("scan", example[1], "-a", example[0], "-o", tmp_path / "out")


def test_a_region_file_is_never_overwritten(unannotated, example, tmp_path, refusal):
    regions = shutil.copy(unannotated.folder / "exons.bed", tmp_path)
    assert main(["scan", str(example[0]), "-r", str(regions), "-o", str(tmp_path)]) == 1
    assert contents(tmp_path) == {"exons.bed": (unannotated.folder / "exons.bed").read_bytes()}


def test_plots_never_replace_tracks(example, tmp_path, refusal):
    before = contents(annot.scan(example[0], tmp_path, tracks="exons").folder)
    assert "holds tracks" in refusal("explain", "-o", tmp_path)
    assert contents(tmp_path) == before


def test_an_overlong_exon_is_skipped_and_counted(tmp_path):
    genome = write_fasta(tmp_path / "g.fa", a=random_text(1_100_000))
    rows = [
        ["a", "x", "exon", 1, 1_050_000, ".", "+", ".", "Parent=t"],
        ["a", "x", "CDS", 1, 3, ".", "+", 0, "Parent=t"],
    ]
    result = annot.scan(
        genome,
        tmp_path / "out",
        genes=write_rows(tmp_path / "g.gff3", rows),
        tracks="ese",
        chunk_size=400_000,
    )
    assert (result.counts["ese"], result.summary["skipped"]) == (0, {"exons over 1 Mb": 1})
