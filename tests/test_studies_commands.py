"""`annot compare` and `annot explain` on the example."""

import json
from functools import partial

import numpy as np
import pytest
from sequences import read_fasta, read_rows, read_table, reverse_complement, write_fasta

import annot
from annot.cli import main
from annot.io.records import Span
from annot.studies import ese, model_plots
from annot.studies.exon_plot import ExonView
from annot.training import enhancers_windows

SEQUENCE = "chr20_43803000_44793000"
EXON = Span(SEQUENCE, 245_775, 245_863)  # of PIGT, on the plus strand in phase 0
AROUND_EXON = f"{SEQUENCE}:245770-245870"


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def test_compare_coding_tries_every_method_and_lists_what_it_skips(example, tmp_path, capsys):
    run("compare", "coding", *example[:2], "-o", tmp_path, "--lengths", "21,192", "--partitions", 3)
    rows = {row["method"]: row for row in read_table(tmp_path / "results.tsv")}
    assert list(rows) == ["fda", "ls", "ridge", "pls", "kfda", "kpls", "svm", "gp", "markov"]
    assert {row["length"] for row in rows.values()} == {"192"}
    assert all(float(rows[name]["accuracy"]) > 80 for name in ("ridge", "pls", "kfda", "kpls", "svm", "gp"))
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert list(summary["skipped"]) == ["exons at 21 nt"]
    assert summary["files"] == ["accuracy.png", "results.tsv"]
    assert "Skipped exons at 21 nt" in capsys.readouterr().err


def test_full_widens_what_is_not_chosen_and_threads_change_nothing(example, tmp_path):
    one, two = (
        annot.compare(
            "coding", *example[:2], tmp_path, full=True, methods="pls", lengths=[87], threads=n
        ).rows
        for n in (1, 2)
    )
    assert [(row["data"], row["features"], row["partitions"]) for row in one] == [
        (data, features, 10) for data in ("starts", "exons") for features in ("69", "93", "93p", "189", "252")
    ]
    assert [row | {"seconds": 0} for row in one] == [row | {"seconds": 0} for row in two]


def test_compare_ese_with_a_control_then_a_run_that_leaves_nothing_stale(example, tmp_path, monkeypatch):
    # Fewer examples, and A content in place of RNA folding, keep this quick.
    monkeypatch.setattr(ese, "_NEUTRAL_COUNT", 80)
    monkeypatch.setattr(
        enhancers_windows, "unpaired_fractions", lambda rows: (rows[:, 30:36] == 0).mean(axis=1)
    )
    draw = ese.motif_windows
    monkeypatch.setattr(ese, "motif_windows", lambda exons, *_, **options: draw(exons, 60, 60, **options))
    compare = partial(annot.compare, "ese", *example[:2], tmp_path, partitions=2)
    rows = compare(data="motifs,any-hexamer", methods="oligo-3,markov,esefinder").rows
    assert [(row["data"], row["method"]) for row in rows] == [
        *(("motifs", method) for method in ("oligo-3", "markov", "esefinder")),
        ("any-hexamer", "combined-oligo"),
    ]
    assert rows[0]["accuracy"] > 70
    assert (tmp_path / "roc.png").is_file()
    rows = compare(data="neutralised").rows
    assert [row["data"] for row in rows][:3] == [
        "coding/neutralised",
        "coding/shuffled",
        "non-coding/neutralised",
    ]
    assert not (tmp_path / "roc.png").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["coding", "--methods", "locality"], "--methods takes some of fda"),
        (["coding", "--lengths", "50"], "--lengths takes some of 21"),
        (["coding", "--partitions", "11"], "from 2 to 10"),
        (["ese", "--lengths", "42"], "belong to `annot compare coding`"),
        (["coding", "-r", f"{SEQUENCE}:1-100"], "too few examples"),
        (["ese", "-r", f"{SEQUENCE}:1-100"], "too few examples"),
        (["exons"], "coding"),
    ],
)
def test_compare_refuses_in_one_line_and_writes_nothing(example, tmp_path, refusal, arguments, complaint):
    assert complaint in refusal("compare", arguments[0], *example[:2], *arguments[1:], "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_explain_draws_the_model_and_drops_an_earlier_exon(example, tmp_path):
    run("explain", example[0], "-r", AROUND_EXON, "-a", example[1], "-o", tmp_path)
    exon = json.loads((tmp_path / "summary.json").read_text())["exon"]
    assert (exon["gene"], exon["start"], exon["end"], exon["strand"]) == ("PIGT", *EXON[1:], 1)
    assert (tmp_path / "exon.png").is_file()
    run("explain", "-o", tmp_path)
    plots = {"pls_coefficients", "oligomer_ranking", "oligomer_weights", "splice_sites"}
    assert {path.stem for path in tmp_path.glob("*.png")} == plots
    features = read_table(tmp_path / "pls_coefficients.tsv")
    assert [sum(row["in_93p"] == kind for row in features) for kind in ("published", "chosen", "no")] == [
        43,
        50,
        159,
    ]


def test_oligomers_are_ranked_by_the_norm_of_their_own_weight_function(model):
    svm = model.enhancers.svm
    norms = np.linalg.norm(svm.weight_functions(3), axis=1)
    ranking = model_plots.rankings(svm)[3]
    codes = [int(name.translate(str.maketrans("ACGT", "0123")), 4) for name in ranking.oligomers]
    np.testing.assert_allclose(norms[codes], np.sort(norms)[::-1])


def test_a_predicted_exon_is_scans_and_is_drawn_alike_on_either_strand(example, model, tmp_path):
    annot.scan(example[0], tmp_path, regions=AROUND_EXON, tracks="exons", exon_threshold=0.1)
    (scanned,) = read_rows(tmp_path / "exons.bed")
    text = read_fasta(example[0])[1]
    mirrored = annot.Genome(write_fasta(tmp_path / "mirrored.fa", other=reverse_complement(text)))
    plus = ExonView(model, annot.Genome(example[0]), None, EXON)
    minus = ExonView(model, mirrored, None, Span("other", len(text) - EXON.end, len(text) - EXON.start))
    assert (plus.exon.span, plus.exon.strand, minus.exon.strand) == (EXON, 1, -1)
    assert round(1000 * plus.probability) == int(scanned[4])
    lines = [[line for axes in view.figure().axes for line in axes.lines] for view in (plus, minus)]
    drawn = [{line.get_label(): line.get_xydata() for line in some} for some in lines]
    for name in ("phase 0", "phase 2", "acceptor", "donor", "hexamer"):
        np.testing.assert_allclose(drawn[0][name], [len(text) + 1, 0] + [-1, 1] * drawn[1][name], atol=1e-5)
    assert EXON.start + 0.5 in drawn[0]["acceptor"][:, 0]
    assert EXON.end + 0.5 in drawn[0]["donor"][:, 0]


def test_explain_refuses_what_it_cannot_draw(example, tmp_path, refusal):
    explain, blank = (
        partial(refusal, "explain", "-o", tmp_path / "out"),
        write_fasta(tmp_path / "n.fa", n="N" * 99),
    )
    assert "both GENOME and -r" in explain("-r", AROUND_EXON)
    assert "up to 100,000 bases" in explain(example[0], "-r", SEQUENCE)
    assert "no exon in the region" in explain(example[0], "-r", f"{SEQUENCE}:1-50", "-a", example[1])
    assert "no candidate exon" in explain(blank, "-r", "n")
    assert not (tmp_path / "out").exists()
