"""Train both enhancer models, and set the thresholds of the element tracks."""

from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold

from annot.arrays import Array, expand
from annot.errors import AnnotError
from annot.io.assay import Assay, read_assay
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.splicing.alignment import fit_sigmas
from annot.splicing.calls import ElementOptions, Profile, call_enhancers, hexamer_codes
from annot.splicing.enhancers import EnhancerModel, Percentiles
from annot.splicing.motifs import HEXAMER, is_rescue_ese
from annot.splicing.oligo_svm import PAPER_LENGTHS, OligoSVC
from annot.splicing.windows import Exons, SiteMatrices, windows_at
from annot.training.activity import assay_held_out, train_activity
from annot.training.activity_examples import exon_examples
from annot.training.enhancers_exons import AnnotatedExons, IsHeldOut, annotated_exons
from annot.training.enhancers_windows import PAPER_NEGATIVES, PAPER_POSITIVES, MotifWindows, motif_windows

ENHANCER_COVERAGE, SILENCER_COVERAGE = 0.2, 0.1  # of the bases of the training exons
PENALTIES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
MOST_POSITIVES = 11_000  # Folding, at about 12 hexamers per positive, is most of the training time.
FEWEST_WINDOWS = 10  # of each class
POSITIVE_SHARE = PAPER_POSITIVES / (PAPER_POSITIVES + PAPER_NEGATIVES)


def train_enhancers(
    genome: Genome, genes: GeneModels, is_held_out: IsHeldOut, assay: Path | None, threads: int
) -> tuple[EnhancerModel, dict[str, float]]:
    """The model, and its figures on the held-out regions and the held-out tenth of the assay."""
    measured = read_assay(assay) if assay else None
    annotated = annotated_exons(genome, genes)
    matrices = SiteMatrices.count(annotated.exons)
    examples = exon_examples(genes, annotated, matrices, is_held_out)
    svm, svm_figures = train_svm(annotated, is_held_out, threads)
    activity, figures = train_activity(examples, measured)

    real = examples.exons.take(examples.labels & ~examples.is_held_out)
    profile = Profile(activity, real)
    positions = profile.hexamers.positions
    motifs = positions[is_rescue_ese()[hexamer_codes(real.bases, positions)]]
    model = EnhancerModel(
        svm.folded_,
        matrices,
        activity,
        Percentiles.of(svm.decision_function(windows_at(real.bases, motifs))),
        Percentiles.of(profile.prominences),
        threshold_covering(profile, ENHANCER_COVERAGE, 1),
        threshold_covering(profile, SILENCER_COVERAGE, -1),
    )
    return model, svm_figures | figures | (assay_figures(model, measured, profile) if measured else {})


def threshold_covering(profile: Profile, share: float, sign: int) -> float:
    """By bisection, the prominence at which enhancers (sign +1) or silencers cover this share of bases."""
    wanted = share * (profile.exons.ends - profile.exons.starts).sum()
    low, high = 0.0, float(np.abs(profile.prominences).max())
    for _ in range(16):
        middle = (low + high) / 2
        positions = profile.hexamers.positions[profile.called(sign * middle, sign)]
        covered = np.minimum(np.diff(positions, prepend=-HEXAMER), HEXAMER).sum()
        low, high = (middle, high) if covered > wanted else (low, middle)
    return sign * low


def train_svm(
    annotated: AnnotatedExons, is_held_out: IsHeldOut, threads: int
) -> tuple[OligoSVC, dict[str, float]]:
    """Choose σ and C, and measure, without the held-out windows. The SVM is then refitted with them."""
    positives = int(np.clip(0.7 * np.count_nonzero(annotated.exons.site_counts == 2), 300, MOST_POSITIVES))
    data = motif_windows(
        annotated, positives, positives * PAPER_NEGATIVES // PAPER_POSITIVES, threads=threads
    )
    negatives = np.count_nonzero(~data.labels)
    # Genes without UTRs can run out of negatives; the classes keep the paper's ratio all the same.
    data = data.take(
        ~data.labels | (np.arange(len(data.labels)) < max(negatives * PAPER_POSITIVES / PAPER_NEGATIVES, 30))
    )
    held_out = annotated.held_out(data.loci, is_held_out)
    training, test = data.take(~held_out), data.take(held_out)
    if (counts := np.bincount(training.labels, minlength=2)).min() < FEWEST_WINDOWS:
        raise AnnotError(
            f"The genes give the enhancer SVM {counts[1]} positive and {counts[0]} negative windows, "
            f"and it needs {FEWEST_WINDOWS} of each: give more coding genes, with exons over 300 nt."
        )
    svm = tuned_svm(training)
    figures = {"svm_windows": float(len(data.labels)), "svm_c": float(svm.C)}
    if len(set(test.labels)) == 2:
        figures["svm_accuracy"] = paper_accuracy(test.labels, svm.predict(test.windows))
    return svm.fit(data.windows, data.labels), figures


def tuned_svm(data: MotifWindows) -> OligoSVC:
    """Fit each σ by alignment, then choose C by cross-validation that keeps genes apart."""
    svm = OligoSVC(tol=0.2)
    size = min(svm.alignment_size, max(len(data.labels) // 3, 2 * FEWEST_WINDOWS))
    sample = data.take(np.random.default_rng(0).permutation(len(data.labels))[:size])
    sigmas = fit_sigmas(sample.windows, 2.0 * sample.labels - 1, np.array(PAPER_LENGTHS), svm.centring)
    has_genes = all(len(set(data.genes[data.labels == label])) >= FEWEST_WINDOWS for label in (False, True))
    groups = data.genes if has_genes else np.arange(len(data.labels))
    search = GridSearchCV(svm.set_params(sigmas=tuple(sigmas)), {"C": PENALTIES}, cv=StratifiedGroupKFold(3))
    best: OligoSVC = search.fit(data.windows, data.labels, groups=groups).best_estimator_
    return best


def paper_accuracy(labels: Array, called: Array) -> float:
    """Accuracy at the paper's ratio of 1,835 positives to 3,000 negatives."""
    return float(POSITIVE_SHARE * called[labels].mean() + (1 - POSITIVE_SHARE) * (~called[~labels]).mean())


def assay_figures(model: EnhancerModel, assay: Assay, profile: Profile) -> dict[str, float]:
    """How predicted inclusion, and each rule's calls in `profile`, agree with the assay's held-out exons.

    A rule's gain is the excess inclusion of assayed exons that hold a hexamer, averaged over its calls.
    """
    held_out = assay_held_out(assay)
    exons, inclusion = Exons.join(assay.exons).take(held_out), assay.inclusion[held_out]
    if np.ptp(inclusion) == 0:
        return {}
    owners, starts = expand(exons.starts, exons.ends - HEXAMER + 1)
    words, size = hexamer_codes(exons.bases, starts), 4**HEXAMER + 1
    excess = np.bincount(words, (inclusion - inclusion.mean())[owners], size)
    gains = excess / np.maximum(np.bincount(words, minlength=size), 1)

    figures = {"assay_spearman": float(spearmanr(model.activity.logits(exons), inclusion)[0])}
    for name, options in {
        "activity_rule": ElementOptions(merge=False),
        "paper_rule": ElementOptions("paper", merge=False),
        "rescue_ese": ElementOptions("paper", merge=False, threshold=0),
    }.items():
        called = hexamer_codes(profile.exons.bases, call_enhancers(model, profile, options).peaks)
        figures[f"assay_gain_{name}"] = float(gains[called].sum() / max(len(called), 1))
    return {name: figure for name, figure in figures.items() if np.isfinite(figure)}
