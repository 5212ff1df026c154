"""Markov chains as classifiers: three-periodic for codons, or inhomogeneous (Mersch et al., equation 9)."""

from collections.abc import Sequence

import numpy as np

from annot.arrays import Array, Bases
from annot.dna import kmer_codes
from annot.studies.protocol import Examples


def log_odds(
    training: Examples, inputs: Bases, pseudocounts: Sequence[float], order: int, periods: tuple[int, int]
) -> Array:
    """ln P⁺(s) − ln P⁻(s), where `periods` are those of the positives' chain and the negatives'."""
    positive, negative = (
        log_likelihoods(training.inputs[training.labels == label], inputs, pseudocounts, order, period)
        for label, period in zip((True, False), periods, strict=True)
    )
    return np.asarray(positive - negative)


def log_likelihoods(
    known: Bases, inputs: Bases, pseudocounts: Sequence[float], order: int, period: int
) -> Array:
    """A row per pseudocount. Positions a period apart share counts, and unknown words add nothing."""
    totals = np.zeros((len(pseudocounts), len(inputs)))
    for context in range(order + 1):
        missing = 4 ** (context + 1)
        seen, asked = _words(known, context + 1), _words(inputs, context + 1)
        if context < order:  # the lower orders serve the first bases only
            asked = asked[:, :1]
        counts = np.zeros((period, missing + 4))  # whole contexts, the last for unknown words
        np.add.at(counts, (np.arange(seen.shape[1]) % period, seen), 1)
        phases = np.arange(asked.shape[1]) % period
        words, contexts = counts[phases, asked], counts.reshape(period, -1, 4).sum(axis=2)[phases, asked // 4]
        for row, pseudocount in enumerate(pseudocounts):
            terms = np.log((words + pseudocount) / (contexts + 4 * pseudocount))
            totals[row] += terms.sum(axis=1, where=asked < missing)
    return totals


def _words(rows: Bases, k: int) -> Array:
    return kmer_codes(rows.ravel(), k).reshape(rows.shape)[:, : rows.shape[1] - k + 1]
