import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from sequences import (
    attributes,
    contents,
    random_text,
    read_fasta,
    read_rows,
    read_table,
    write_fasta,
    write_rows,
)

import annot
from annot import dna
from annot.cli import main


@pytest.fixture(scope="module")
def genome(example):
    return annot.Genome(example[0])


@pytest.fixture(scope="module")
def checked(example, tmp_path_factory):
    return annot.check(example[0], example[2], tmp_path_factory.mktemp("check"))


@pytest.fixture(scope="module")
def mains(example, genome):
    """The longest complete transcript of each gene with many exons."""
    transcripts = [
        t
        for t in annot.GeneModels(example[1], genome).transcripts()
        if t.has_start and t.has_stop and len(t.cds) > 6
    ]
    return list({t.gene: t for t in sorted(transcripts, key=lambda t: np.diff(t.cds).sum())}.values())


def gene_rows(transcript, cds):
    sequence, strand, name = transcript.sequence, "+" if transcript.strand > 0 else "-", transcript.id
    rows = [[sequence, "test", "mRNA", cds[0][0] + 1, cds[-1][1], ".", strand, ".", f"ID={name};Note=kept"]]
    return rows + [
        [sequence, "test", kind, s + 1, e, ".", strand, ".", f"Parent={name}"]
        for s, e in cds
        for kind in ("exon", "CDS")
    ]


def by_id(path, genome):
    return {transcript.id: transcript for transcript in annot.GeneModels(path, genome).transcripts()}


def test_every_piece_gets_a_verdict_and_keeps_its_attributes(checked, example):
    given = [row for row in read_rows(example[2]) if row[2] == "CDS"]
    ours = [row for row in read_rows(checked.folder / "checked.gff3") if row[2] == "CDS"]
    table = read_table(checked.folder / "exons.tsv")
    assert sorted(row[:8] for row in ours) == sorted(row[:8] for row in given)
    assert list(table[0])[:4] == ["chrom", "start", "end", "strand"]
    stated = {
        (int(row[3]) - 1, attributes(row)["transcript_id"]): attributes(row).get("probability", "")
        for row in ours
    }
    assert stated == {(int(row["start"]), row["transcript"]): row["probability"] for row in table}
    assert {row["position"] for row in table} >= {"first", "internal", "last"}
    assert Counter(row["verdict"] for row in table)["supported"] == checked.counts["supported"] > 100


def test_wrong_pieces_score_lower_than_right_ones(checked, example):
    right = {(int(row[3]) - 1, int(row[4])) for row in read_rows(example[1]) if row[2] == "CDS"}
    scores = {True: [], False: []}
    for row in read_table(checked.folder / "exons.tsv"):
        if row["probability"]:
            scores[(int(row["start"]), int(row["end"])) in right].append(float(row["probability"]))
    assert np.greater.outer(scores[True], scores[False]).mean() > 0.8


def test_repairs_keep_the_frame_and_the_ends(checked, example, genome):
    before, after = by_id(example[2], genome), by_id(checked.folder / "repaired.gff3", genome)
    changed = [name for name in before if before[name].cds.tolist() != after[name].cds.tolist()]
    assert changed and set(before) == set(after)
    for old, new in ((before[name], after[name]) for name in changed):
        bases = np.concatenate([genome.bases(new.sequence, *piece) for piece in new.cds.tolist()])
        bases = (bases if new.strand > 0 else dna.reverse_complement(bases))[new.phases[:: new.strand][0] :]
        assert not dna.stop_codons(bases)[:-3:3].any()
        assert (np.diff(new.cds).sum() - np.diff(old.cds).sum()) % 3 == 0
        assert (new.cds[0, 0], new.cds[-1, 1], new.has_stop) == (old.cds[0, 0], old.cds[-1, 1], old.has_stop)


def test_removed_exons_are_found_and_put_back(mains, genome, tmp_path):
    rows, removed = [], {}
    for transcript in mains:
        cds = transcript.cds.tolist()
        if symmetric := [
            piece for piece in cds[1:-1] if (piece[1] - piece[0]) % 3 == 0 and piece[1] - piece[0] <= 192
        ]:
            removed[transcript.id] = symmetric[0]
            rows += gene_rows(transcript, [piece for piece in cds if piece != symmetric[0]])
    annot.check(genome, write_rows(tmp_path / "holed.gff3", rows), tmp_path / "out")
    missed = [[int(row[1]), int(row[2])] for row in read_rows(tmp_path / "out" / "missed.bed")]
    repaired = by_id(tmp_path / "out" / "repaired.gff3", genome)
    restored = [name for name, piece in removed.items() if piece in repaired[name].cds.tolist()]
    assert len(restored) > len(removed) / 2 > 3
    assert all(
        removed[name] in missed and removed[name] in repaired[name].exons.tolist() for name in restored
    )


def test_a_curated_annotation_is_left_nearly_alone(example, tmp_path):
    counts = annot.check(example[0], example[1], tmp_path).counts
    assert counts["insertions"] + counts["removals"] + counts["shifts"] < 0.01 * counts["pieces"]
    assert len(read_rows(tmp_path / "repaired.gff3")) >= len(read_rows(example[1])) - 2 * counts["removals"]


def test_threads_and_chunks_change_no_byte(checked, example, tmp_path):
    again = annot.check(example[0], example[2], tmp_path, threads=2, chunk_size=70_001)
    assert contents(tmp_path) == contents(checked.folder)
    assert again.counts == checked.counts


def test_regions_add_up_to_the_whole(checked, example, genome, tmp_path):
    ((name, length),) = genome.lengths.items()
    cut = int(read_table(checked.folder / "exons.tsv")[60]["start"]) + 5
    for half, region in enumerate((f"{name}:1-{cut}", f"{name}:{cut + 1}-{length}")):
        annot.check(genome, example[2], tmp_path / str(half), regions=region)
    assert read_table(tmp_path / "0/exons.tsv") + read_table(tmp_path / "1/exons.tsv") == read_table(
        checked.folder / "exons.tsv"
    )
    for file in ("missed.bed", "hints.gff"):
        assert read_rows(tmp_path / "0" / file) + read_rows(tmp_path / "1" / file) == read_rows(
            checked.folder / file
        )


def test_the_finders_own_scores_are_not_read(checked, example, tmp_path):
    blind = write_rows(tmp_path / "blind.gff", [[*row[:5], ".", *row[6:]] for row in read_rows(example[2])])
    annot.check(example[0], blind, tmp_path / "out")
    assert (tmp_path / "out/exons.tsv").read_bytes() == (checked.folder / "exons.tsv").read_bytes()


def test_what_the_model_cannot_know_is_not_judged_or_edited(mains, example, tmp_path):
    name, text = read_fasta(example[0])
    letters = list(text)
    minor, seleno, partial = [transcript for transcript in mains if transcript.strand > 0][:3]
    letters[minor.cds[1, 1] : minor.cds[1, 1] + 2], letters[minor.cds[2, 0] - 2 : minor.cds[2, 0]] = (
        "AT",
        "AC",
    )
    codon = seleno.cds[2, 0] + seleno.phases[2] + 9
    letters[codon : codon + 3] = "TGA"
    rows = (
        gene_rows(minor, minor.cds.tolist())
        + gene_rows(seleno, seleno.cds.tolist())
        + gene_rows(partial, partial.cds[:4].tolist())
    )
    genome = write_fasta(tmp_path / "g.fa", **{name: "".join(letters)})
    annot.check(genome, write_rows(tmp_path / "g.gff3", rows), tmp_path / "out")
    table = {(row["transcript"], int(row["start"])): row for row in read_table(tmp_path / "out/exons.tsv")}
    for transcript, rank, note in (
        (minor, 1, "AT-AC"),
        (minor, 2, "AT-AC"),
        (seleno, 2, "selenocysteine"),
        (partial, 3, "partial"),
    ):
        row = table[transcript.id, transcript.cds[rank, 0]]
        assert (row["verdict"], row["probability"], row["edit"]) == ("not judged", "", "")
        assert note in row["note"]
    assert table[minor.id, minor.cds[4, 0]]["probability"]


def test_organelle_genes_are_not_judged(mains, example, tmp_path):
    rows = [["chrM", *row[1:]] for row in gene_rows(mains[0], mains[0].cds.tolist())]
    annot.check(
        write_fasta(tmp_path / "g.fa", chrM=read_fasta(example[0])[1]),
        write_rows(tmp_path / "g.gff3", rows),
        tmp_path / "out",
    )
    assert {row["note"] for row in read_table(tmp_path / "out/exons.tsv")} == {"organelle"}


def test_a_misfit_species_is_named_and_not_edited(tmp_path, capsys):
    """Introns that start and end right, but have none of the rest of a human splice site."""
    exons = (
        ["ATG"]
        + [random_text(90, seed).replace("TA", "CA").replace("TGA", "TGC") for seed in range(40)]
        + ["TAA"]
    )
    text, rows = "", []
    for seed, exon in enumerate(exons):
        text += "GT" + random_text(80, 100 + seed) + "AG"
        rows.append(["a", "test", "CDS", len(text) + 1, len(text) + len(exon), ".", "+", 0, "Parent=t"])
        text += exon
    genome, genes = write_fasta(tmp_path / "g.fa", a=text + "C" * 50), write_rows(tmp_path / "g.gff3", rows)
    for command in (["check", genome, genes], ["scan", genome, "-a", genes]):
        assert main([*map(str, command), "-o", str(tmp_path / command[0])]) == 0
        assert capsys.readouterr().err.count("annot train") == 1
    assert [row[3:5] for row in read_rows(tmp_path / "check/repaired.gff3") if row[2] == "CDS"] == [
        list(map(str, row[3:5])) for row in rows
    ]


def test_names_stay_text_in_the_table(mains, example, tmp_path):
    rows = [
        [*row[:8], row[8].replace(mains[0].id, "%3Dcmd%09x")]
        for row in gene_rows(mains[0], mains[0].cds.tolist())
    ]
    annot.check(example[0], write_rows(tmp_path / "g.gff3", rows), tmp_path / "out")
    assert {row["transcript"] for row in read_table(tmp_path / "out/exons.tsv")} == {"'=cmd x"}


def test_hints_reach_beyond_the_genes_but_not_far(checked, mains, example, tmp_path):
    cds = mains[0].cds.tolist()
    annot.check(example[0], write_rows(tmp_path / "g.gff3", gene_rows(mains[0], cds)), tmp_path / "out")
    near = [
        row
        for row in read_rows(checked.folder / "hints.gff")
        if cds[0][0] - 200_000 < int(row[3]) <= cds[-1][1] + 200_000
    ]
    assert read_rows(tmp_path / "out/hints.gff") == near
    assert len(cds) < len(near) < checked.counts["hints"]


def test_no_genes_give_every_file(example, tmp_path):
    result = annot.check(example[0], write_rows(tmp_path / "g.gff3", [["##gff-version 3"]]), tmp_path / "out")
    assert set(contents(result.folder)) == {
        "checked.gff3",
        "repaired.gff3",
        "exons.tsv",
        "missed.bed",
        "missed.gff3",
        "hints.gff",
        "extrinsic.cfg",
    }
    assert set(result.counts.values()) == {0}


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools is not installed")
@pytest.mark.parametrize("name", ["checked.gff3", "repaired.gff3"])
def test_genometools_accepts_the_gene_models(checked, name):
    subprocess.run(["gt", "gff3validator", "-typecheck", "so", checked.folder / name], check=True)


@pytest.mark.skipif(not shutil.which("augustus"), reason="AUGUSTUS is not installed")
def test_augustus_follows_the_hints(checked, example, tmp_path):
    name, text = read_fasta(example[0])
    hints = [row for row in read_rows(checked.folder / "hints.gff") if float(row[5]) > 0.95]
    first = int(hints[20][3]) - 30_000
    command = [
        "augustus",
        "--species=human",
        f"--predictionStart={first}",
        f"--predictionEnd={first + 60_000}",
    ]
    command += [
        f"--hintsfile={checked.folder}/hints.gff",
        f"--extrinsicCfgFile={checked.folder}/extrinsic.cfg",
    ]
    output = subprocess.check_output([*command, write_fasta(tmp_path / "g.fa", **{name: text})], text=True)
    assert "ANNOT:" in output  # its tally of the hints that a transcript obeys
    assert f"\tCDS\t{hints[20][3]}\t{hints[20][4]}\t" in output


def test_an_exon_read_in_the_wrong_frame_is_flagged_and_kept(mains, genome, tmp_path):
    """Real exons that are also open in the next frame, each given that frame by a partial gene."""
    rows = []
    for transcript in (t for t in mains if t.strand > 0):
        for rank, (start, end) in enumerate(transcript.cds.tolist()[1:-1], 1):
            phase = (transcript.phases[rank] + 1) % 3
            if not dna.stop_codons(genome.bases(transcript.sequence, start - 3 + phase, end + 3))[::3].any():
                before, after = transcript.cds[rank - 1, 1], transcript.cds[rank + 1, 0]
                pieces = [(before - 3 + phase, before), (start, end), (after, after + 1)][not phase :]
                rows += [
                    [transcript.sequence, "x", "CDS", s + 1, e, ".", "+", 0, f"Parent=t{start}"]
                    for s, e in pieces
                ]
    result = annot.check(genome, write_rows(tmp_path / "g.gff3", rows), tmp_path / "out")
    misread = [
        row for row in read_table(result.folder / "exons.tsv") if row["note"] == "likelier in another frame"
    ]
    assert len(misread) > 2
    assert {(row["verdict"], row["edit"]) for row in misread} == {("uncertain", "")}


def test_an_overlong_gene_is_skipped_and_counted(example, tmp_path, monkeypatch):
    monkeypatch.setattr("annot.jobs.checker.LONGEST_GENE", 0)
    result = annot.check(example[0], example[2], tmp_path, chunk_size=100_000)
    genes = sum(row[2] == "transcript" for row in read_rows(example[2]))
    assert (result.counts["pieces"], list(result.summary["skipped"].values())) == (0, [genes])
