"""KPLS scores of every stop-free window, at a few table rows per window."""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases
from annot.coding.machine import Machine, decay
from annot.coding.zcurve import ZCurve, codon_row, word_count
from annot.compiled import summing_kernel

WINDOW = 96
_CODONS = WINDOW // 3
_UNIT = 2.0**-20  # of the integer dot products


class Windows(NamedTuple):
    """Stop-free stretches of one strand, and the scores of their windows, one per codon."""

    starts: Array
    ends: Array
    firsts: Array  # stretch i has scores[firsts[i] : firsts[i + 1]]
    scores: Array


class SlidingScorer:
    def __init__(self, machine: Machine, zcurve: ZCurve) -> None:
        self._machine = machine
        scales = machine.scales / np.array([word_count.py_func(WINDOW, *shape) for shape in zcurve.shapes.T])
        # Whole numbers, so a running sum is exact and a score cannot depend on where the sliding began.
        per_count = np.rint(2 * machine.centres * scales / _UNIT).astype(np.float64)
        self._dots = (zcurve.table @ per_count.T).astype(np.int32)
        padding = -len(scales) % 32  # to whole vectors
        self._scales = np.pad(scales, (0, padding))
        self._counts = np.pad(zcurve.table, ((0, 0), (0, padding)))

    def __call__(self, bases: Bases, starts: Array, ends: Array) -> Windows:
        """Score each in-frame window of the stretches, which are whole codons and at least WINDOW long."""
        firsts = np.concatenate([[0], np.cumsum((ends - starts - WINDOW) // 3 + 1)])
        machine = self._machine
        sums = _slide(
            bases,
            starts,
            ends,
            firsts,
            self._counts,
            self._scales,
            self._dots,
            machine.centre_norms,
            machine.weights,
        )
        return Windows(starts, ends, firsts, sums + np.float32(machine.intercept))


@summing_kernel
def _slide(
    bases: Bases,
    starts: Array,
    ends: Array,
    firsts: Array,
    count_table: Array,
    scales: Array,
    dot_table: Array,
    centre_norms: Array,
    weights: Array,
) -> Array:
    """Σ_j weights[j]·exp(-(‖x‖² + ‖c_j‖² - 2x·c_j)) for the features x of each window.

    `counts` and `dots` hold all but a window's last codon, whose words the window's edge cuts short.
    """
    sums = np.empty(firsts[-1], np.float32)
    counts, dots = np.empty(len(scales), np.int8), np.empty(len(weights), np.int32)
    for stretch in range(len(starts)):
        start, end = starts[stretch], ends[stretch]
        counts[:], dots[:] = 0, 0
        for codon in range(start, start + WINDOW - 3, 3):
            entering = codon_row(bases, codon, end)
            for i in range(len(counts)):
                counts[i] += count_table[entering, i]
            for j in range(len(dots)):
                dots[j] += dot_table[entering, j]
        for window in range(firsts[stretch], firsts[stretch + 1]):
            last = start + WINDOW - 3
            edge, entering = codon_row(bases, last, last + 3), codon_row(bases, last, end)
            leaving = codon_row(bases, start, end)
            norm = total = np.float32(0)
            for i in range(len(counts)):
                x = np.float32(np.int8(counts[i] + count_table[edge, i])) * scales[i]
                norm += x * x
                counts[i] += count_table[entering, i] - count_table[leaving, i]
            for j in range(len(dots)):
                closeness = np.float32(np.int32(dots[j] + dot_table[edge, j])) * np.float32(_UNIT)
                total += weights[j] * decay(norm + centre_norms[j] - closeness)
                dots[j] += dot_table[entering, j] - dot_table[leaving, j]
            sums[window] = total
            start += 3
    return sums
