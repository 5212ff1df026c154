import numpy as np
import pytest
from sequences import random_text, write_rows

import annot
from annot import dna
from annot.io.assay import Assay, read_assay
from annot.splicing.calls import Profile
from annot.splicing.motifs import RESCUE_ESE
from annot.splicing.octamers import body_logits
from annot.splicing.structure import unpaired_fractions
from annot.splicing.windows import Exons, SiteMatrices
from annot.training.activity import MEDIAN_INCLUSION, octamer_design, train_activity
from annot.training.activity_examples import exon_examples
from annot.training.activity_fits import Task, fit_filters
from annot.training.enhancers import threshold_covering, train_enhancers
from annot.training.enhancers_exons import annotated_exons
from annot.training.enhancers_windows import motif_windows, weak_exons


@pytest.fixture(scope="module")
def genes(example):
    return annot.GeneModels(example[1], annot.Genome(example[0]))


@pytest.fixture(scope="module")
def annotated(genes):
    return annotated_exons(genes.genome, genes)


@pytest.fixture(scope="module")
def examples(genes, annotated):
    return exon_examples(genes, annotated, SiteMatrices.count(annotated.exons), lambda _, at: at % 5 == 0)


def invented_assay(count):
    """Exons that are included if, and only if, they hold CTCTC."""
    exons = [random_text(60, seed) for seed in range(count)]
    exons[::2] = [text[: 10 + i % 30] + "CTCTC" + text[15 + i % 30 :] for i, text in enumerate(exons[::2])]
    return Assay(exons, np.array(["CTCTC" in text for text in exons], float))


def distances(annotated, locus):
    """Each exon that holds the hexamer, with the bases before and after it."""
    _, start, end, strand = locus
    for i, (_, first, last, own) in enumerate(np.column_stack(annotated.loci)):
        if own == strand and first <= start and end <= last:
            yield i, *(start - first, last - end)[::strand]


def test_windows_follow_the_papers_rules(genes, annotated):
    data, exons, is_weak = motif_windows(annotated, 25, 15), annotated.exons, weak_exons(annotated)
    assert data.labels.tolist() == [True] * 25 + [False] * 15 and len(set(data.loci.keys)) == 40
    fractions = unpaired_fractions(data.windows[:, 67:133])
    assert fractions[:25].min() > 0.6 and fractions[25:].max() < 0.3
    for window, label, locus in zip(data.windows, data.labels, np.column_stack(data.loci), strict=True):
        there = genes.genome.bases(annotated.names[0], int(locus[1]) - 97, int(locus[2]) + 97)
        assert np.array_equal(window, there if locus[3] > 0 else dna.reverse_complement(there))
        assert dna.decode(window[97:103]) in RESCUE_ESE
        assert any(
            is_weak[i] and ((exons.has_acceptor[i] and before < 100) or (exons.has_donor[i] and after < 100))
            if label
            else annotated.is_coding[i] and min(before, after) >= 150
            for i, before, after in distances(annotated, locus)
        )


def test_the_controls_lift_one_rule_each(annotated):
    data = motif_windows(annotated, 10, 10, any_hexamer=True, negatives_near_sites=True)
    assert sum(dna.decode(window[97:103]) in RESCUE_ESE for window in data.windows) < 10
    for locus in np.column_stack(data.loci)[10:]:
        assert min(min(before, after) for _, before, after in distances(annotated, locus)) < 100


def test_either_site_in_the_lowest_quarter_makes_an_exon_weak(annotated):
    matrices = SiteMatrices.count(annotated.exons)
    assert dna.decode(matrices.donor.argmax(axis=0))[1:8] == "AGGTGAG"
    assert dna.decode(matrices.acceptor.argmax(axis=0))[17:20] == "CAG"
    assert 0.35 < weak_exons(annotated)[annotated.exons.site_counts == 2].mean() < 0.5


def test_the_genome_alone_gives_a_calibrated_activity_model(examples):
    model, figures = train_activity(examples, None)
    assert figures["activity_exon_auroc"] > 0.9
    real = examples.exons.take(examples.labels & ~examples.is_held_out)
    assert np.median(model.inclusion(real)) == pytest.approx(MEDIAN_INCLUSION, abs=0.005)
    profile = Profile(model, real)
    starts = profile.hexamers.positions[profile.called(threshold_covering(profile, 0.2, 1), 1)]
    assert len(np.unique(starts[:, None] + np.arange(6))) / (real.ends - real.starts).sum() == pytest.approx(
        0.2, abs=0.005
    )


def test_an_assay_teaches_what_the_genome_does_not(examples):
    pair = Exons.join([random_text(30) + word + random_text(30, 1) for word in ("CTCTC", "CTATC")])
    alone, taught = (
        -np.diff(train_activity(examples, assay)[0].logits(pair)) for assay in (None, invented_assay(600))
    )
    assert taught > alone + 0.3


def test_filters_find_a_planted_motif():
    assay = invented_assay(1200)
    exons, is_fitted = Exons.join(assay.exons), np.arange(1200) < 1000
    task = Task(octamer_design(exons.take(is_fitted)), assay.inclusion[is_fitted], np.zeros(1000))
    (table,) = fit_filters([task], seed=0, iterations=30)
    assert (
        np.corrcoef(body_logits(table.astype(np.float32), exons)[1000:], assay.inclusion[1000:])[0, 1] > 0.75
    )


def test_training_and_scoring_share_their_features(model, annotated):
    octamers = model.enhancers.activity.octamers
    np.testing.assert_allclose(
        octamer_design(annotated.exons) @ octamers, body_logits(octamers, annotated.exons), atol=1e-4
    )


def test_too_few_genes_are_refused(genes, tmp_path):
    rows = [(next(iter(genes.genome.lengths)), ".", "exon", 1000, 2000, ".", "+", ".", "Parent=t")]
    few = annot.GeneModels(write_rows(tmp_path / "genes.gff3", rows), genes.genome)
    with pytest.raises(annot.AnnotError, match="0 internal exons"):
        train_enhancers(genes.genome, few, lambda *_: False, None, 1)


def test_an_assay_is_read_by_its_column_names(tmp_path):
    assay = invented_assay(500)
    rows = [(psi, "note", f'"{exon}"') for exon, psi in zip(*assay, strict=True)]
    read = read_assay(write_rows(tmp_path / "assay.tsv", [("PSI ", "id", "Exon"), (), *rows]))
    assert read.exons == assay.exons and np.array_equal(read.inclusion, assay.inclusion)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "tab-separated header"),
        ([("exon,psi",)], "tab-separated header"),
        ([("exon", "psi"), ("ACGT" * 9, 85)], "line 2: psi is '85'"),
        ([("exon", "psi"), ("ACGT" * 9, "nan")], "line 2: psi is 'nan'"),
        ([("exon", "psi"), ("ACGT" * 9,)], "line 2: psi is ''"),
        ([("exon", "psi"), ("MKLV" * 9, 1)], "line 2: the exon"),
        ([("exon", "psi"), ("ACGT" * 9, 1)], "500 or more"),
        ([("exon", "psi"), *[("ACGT" * 9, 1)] * 500], "nothing to learn"),
    ],
)
def test_a_bad_assay_is_named(tmp_path, rows, cause):
    with pytest.raises(annot.AnnotError, match=cause):
        read_assay(write_rows(tmp_path / "assay.tsv", rows))
