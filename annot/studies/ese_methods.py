"""The classifiers that Mersch et al. compare. Inputs are windows of bases."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.compiled import summing_kernel
from annot.splicing.motifs import HEXAMER, sr_proteins
from annot.splicing.oligo_svm import PAPER_LENGTHS, OligoSVC
from annot.splicing.windows import MOTIF_START, WINDOW
from annot.studies.coding_methods import svm_scores
from annot.studies.markov import log_odds
from annot.studies.protocol import Examples, Method, Settings, fixed

_PENALTIES = (0.5, 1.5, 5)
_MOST_FOR_ALIGNMENT = 300


def oligo_svm(
    training: Examples,
    inputs: Bases,
    penalties: Sequence[float],
    lengths: Sequence[int],
    sigma: float | Array,
) -> Array:
    sigmas = np.broadcast_to(sigma, len(lengths)).tolist()
    fits = (OligoSVC(lengths, sigmas, penalty).fit(training.inputs, training.labels) for penalty in penalties)
    return np.array([fitted.decision_function(inputs) for fitted in fits])


def _by_alignment(training: Examples) -> list[Settings]:
    few = training.sample(_MOST_FOR_ALIGNMENT)
    return [{"sigma": OligoSVC().fit(few.inputs, few.labels).sigmas_}]


def oligo_method(lengths: Sequence[int], sigmas: Sequence[float]) -> Method:
    grid = fixed(*({"sigma": sigma} for sigma in sigmas))
    return Method(partial(oligo_svm, lengths=lengths), "C", _PENALTIES, grid)


def locality_kernel(left: Bases, right: Bases, reach: int, degree: int) -> Array:
    """Equation 8, with l = `reach` and d = `degree`, scaled so that a window matches itself by 1."""
    weights = (0.5 - 0.4 * np.abs(np.arange(-reach, reach + 1)) / reach).astype(np.float32)
    whole = np.zeros((1, left.shape[1]), np.uint8)
    return np.asarray(_local_sums(left, right, weights, degree) / _local_sums(whole, whole, weights, degree))


@summing_kernel
def _local_sums(left: Bases, right: Bases, weights: Array, degree: int) -> Array:
    """Σ_p (Σ_t v_t·match_t)^d for each pair of windows."""
    width, reach = left.shape[1], len(weights) // 2
    sums = np.empty((len(left), len(right)))
    matches = np.zeros(width + 2 * reach, np.float32)
    local, power = np.empty(width, np.float32), np.empty(width, np.float32)
    inside = matches[reach : reach + width]
    for i in range(len(left)):
        for j in range(len(right)):
            for p in range(width):
                inside[p] = (left[i, p] == right[j, p]) & (left[i, p] < dna.UNKNOWN)
                local[p], power[p] = 0, 1
            for shift in range(len(weights)):
                weight = weights[shift]
                for p in range(width):
                    local[p] += weight * matches[np.uint64(p + shift)]
            for _ in range(degree):
                for p in range(width):
                    power[p] *= local[p]
            total = np.float32(0)
            for p in range(width):
                total += power[p]
            sums[i, j] = total
    return sums


def locality_svm(
    training: Examples, inputs: Bases, penalties: Sequence[float], reach: int, degree: int
) -> Array:
    gram, cross = (
        locality_kernel(rows, training.inputs, reach, degree) for rows in (training.inputs, inputs)
    )
    return svm_scores(gram, training.labels, cross, penalties)


def middle_motif(training: Examples, inputs: Bases, _: Sequence[float]) -> Array:
    """How much more often the middle hexamer is that of a positive than of a negative."""
    seen, asked = (
        dna.kmer_codes(rows.ravel(), HEXAMER)[MOTIF_START::WINDOW] for rows in (training.inputs, inputs)
    )
    return np.array([np.bincount(seen, 2.0 * training.labels - 1, 4**HEXAMER + 1)[asked]])


def esefinder(_: Examples, inputs: Bases, __: Sequence[float]) -> Array:
    """Positive where a hit of one of ESEfinder's matrices covers the middle hexamer. Nothing is trained."""
    starts = MOTIF_START + WINDOW * np.arange(len(inputs))
    return np.array([np.where(sr_proteins(inputs.ravel(), starts, starts + HEXAMER) != "", 1.0, -1.0)])


METHODS = {
    "combined-oligo": Method(partial(oligo_svm, lengths=PAPER_LENGTHS), "C", _PENALTIES, _by_alignment),
    **{f"oligo-{k}": oligo_method([k], (64, 16, 4)) for k in (3, 4, 5, 6)},
    "locality": Method(
        locality_svm,
        "C",
        (1, 4, 16),
        fixed(*({"reach": reach, "degree": degree} for reach in (1, 4) for degree in (1, 3, 6))),
    ),
    "markov": Method(
        partial(log_odds, periods=(WINDOW, WINDOW)),
        "pseudocount",
        (2, 1, 0.2),
        fixed(*({"order": order} for order in range(6))),
    ),
    "motif": Method(middle_motif),
    "esefinder": Method(esefinder),
}
