import numpy as np
import pytest
from sequences import random_text, read_fasta, read_rows, reverse_complement, write_fasta, write_rows

import annot
from annot.cli import main


@pytest.fixture(scope="module")
def pieces(example):
    """In-frame BED rows of the example's CDS, without any stop codon."""
    rows = {
        (r[0], int(r[3]) - 1, int(r[4]), r[6]) for r in read_rows(example[1]) if r[2] == "CDS" and r[7] == "0"
    }
    return [
        [name, s + 3 * (sign == "-"), e - 3 * (sign == "+"), ".", 0, sign]
        for name, s, e, sign in sorted(rows)
        if e - s > 90
    ]


@pytest.fixture(scope="module")
def exon(example, pieces):
    _, start, end, *_ = max(
        (row for row in pieces if row[5] == "+" and row[2] - row[1] < 400), key=lambda row: row[2] - row[1]
    )
    return read_fasta(example[0])[1][start : end - (end - start) % 3].upper()


def scores(tmp_path, **records):
    return {row.id: row for row in annot.score(write_fasta(tmp_path / "in.fa", **records))}


def test_real_exons_are_coding_in_their_frame(example, pieces, tmp_path):
    rows = list(annot.score(example[0], bed=write_rows(tmp_path / "in.bed", pieces)))
    assert [row.length for row in rows] == [end - start for _, start, end, *_ in pieces]
    assert np.mean([row.coding > 0.5 and row.best_frame == 1 for row in rows]) > 0.8


def test_the_best_frame_follows_the_sequence(exon, tmp_path):
    rows = scores(tmp_path, a=exon, b="C" + exon, c="CC" + exon, d=reverse_complement("C" + exon))
    assert [row.best_frame for row in rows.values()] == [1, 2, 3, -2]
    assert {row.best_coding for row in rows.values()} == {rows["a"].coding}


def test_only_a_closing_stop_is_allowed(exon, tmp_path):
    rows = scores(
        tmp_path,
        inside=exon[:60] + "TAA" + exon[60:],
        open="ATG" + exon,
        gene=f"ATG{exon}TAA",
        last=f"GCC{exon}TAA",
    )
    assert rows["inside"].coding == 0
    assert rows["gene"].coding == rows["open"].coding > rows["last"].coding > 0


def test_every_length_from_21_has_a_probability(exon, tmp_path):
    rows = scores(tmp_path, **{f"n{length}": (exon * 9)[:length] for length in [*range(1, 260), 1500]})
    assert all((row.coding is None) if row.length < 21 else 0 < row.coding <= 1 for row in rows.values())


def test_a_score_does_not_depend_on_its_batch(tmp_path):
    records = {f"r{seed}": random_text(30 + seed, seed, gc=0.7) for seed in range(40)}
    assert scores(tmp_path, **records)["r17"] == scores(tmp_path, r17=records["r17"].lower())["r17"]


def test_the_table_leaves_unknown_bases_unscored(exon, tmp_path, capsys):
    assert main(["score", str(write_fasta(tmp_path / "in.fa", **{"=a": exon, "b": exon + "N"}))]) == 0
    captured = capsys.readouterr()
    header, first, second = (line.split("\t") for line in captured.out.splitlines())
    assert header == ["id", "length", "coding", "best_frame", "best_coding"]
    assert (first[0], first[3], second) == ("'=a", "1", ["b", str(len(exon) + 1), "", "", ""])
    assert "1 have no score" in captured.err


def test_a_late_error_leaves_no_half_table(exon, tmp_path, refusal):
    records = {f"r{number}": exon for number in range(6000)}
    assert (
        "protein"
        in refusal(
            "score", write_fasta(tmp_path / "in.fa", **records, last="MEEPQSDPSVEPPLSQETFSDLWKLLPEN")
        ).lower()
    )
