"""KPLS scores of every stop-free window, at three table rows per window.

A row holds what one codon adds to a window: its dot products with the centres, then its feature counts,
four to a 32-bit lane. Both are whole numbers, so a score cannot depend on where the sliding began.
"""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases, require
from annot.coding.machine import Machine, decay
from annot.coding.zcurve import ZCurve, codon_row, word_count
from annot.compiled import summing_kernel

WINDOW = 96
CENTRES = 32

_CODONS = WINDOW // 3
_LANES = 64  # four 512-bit vectors
_FEATURES = 96  # 93, padded
_BIAS = 128  # keeps a count, which is within ±96, inside its byte
_UNIT = 2.0**-20  # of the dot products
_BLOCK = 128


class Windows(NamedTuple):
    """Stop-free stretches of one strand, and the scores of their windows, one per codon."""

    starts: Array
    ends: Array
    firsts: Array  # stretch i has scores[firsts[i] : firsts[i + 1]]
    scores: Array


class SlidingScorer:
    def __init__(self, machine: Machine, zcurve: ZCurve) -> None:
        require(len(machine.centres) == CENTRES, f"the window machine must have {CENTRES} centres")
        self._machine = machine
        scales = machine.scales / np.array([word_count.py_func(WINDOW, *shape) for shape in zcurve.shapes.T])  # type: ignore[attr-defined]
        self._scales = np.pad(scales, (0, _FEATURES - len(scales)))
        padding = ((0, 0), (4 * CENTRES, 4 * (_LANES - CENTRES) - len(scales)))
        self._empty = np.repeat(np.array([0, _BIAS], np.uint8), (4 * CENTRES, 4 * (_LANES - CENTRES))).view(
            np.int32
        )
        biased = np.pad(zcurve.table, padding).view(np.uint8) + self._empty.view(np.uint8)
        self._table = _aligned(biased.view(np.int32) - self._empty)
        per_count = np.rint(2 * machine.centres * scales / _UNIT).astype(np.float64)
        self._table[:, :CENTRES] = zcurve.table @ per_count.T

    def __call__(self, bases: Bases, starts: Array, ends: Array) -> Windows:
        """Score each in-frame window of the stretches, which are whole codons and at least WINDOW long."""
        firsts = np.concatenate([[0], np.cumsum((ends - starts - WINDOW) // 3 + 1)])
        machine, block = self._machine, _aligned(np.zeros((_BLOCK + 1, _LANES), np.int32))
        sums = _slide(
            bases,
            starts,
            ends,
            firsts[-1],
            self._table,
            self._empty,
            block,
            self._scales,
            machine.centre_norms,
            machine.weights,
        )
        return Windows(starts, ends, firsts, sums + np.float32(machine.intercept))


def _aligned(rows: Array) -> Array:
    """A copy whose rows start on cache lines."""
    room = np.empty(rows.size + 16, rows.dtype)
    copy = room[-room.ctypes.data % 64 // rows.itemsize :][: rows.size].reshape(rows.shape)
    copy[:] = rows
    return copy


@summing_kernel
def _slide(
    bases: Bases,
    starts: Array,
    ends: Array,
    windows: int,
    table: Array,
    empty: Array,
    block: Array,
    scales: Array,
    centre_norms: Array,
    weights: Array,
) -> Array:
    """`running` sums all but a window's last codon, whose words the window's edge cuts short."""
    sums = np.empty(windows + _BLOCK, np.float32)
    running, rows = block[_BLOCK], np.empty(_CODONS, np.uint64)
    lanes, done, filled = len(empty), 0, 0
    for stretch in range(len(starts)):
        start, end = starts[stretch], ends[stretch]
        for codon in range(_CODONS - 1):
            rows[codon] = codon_row(bases, start + 3 * codon, start + 3 * codon + 5)
        for i in range(lanes):
            running[i] = empty[i] + table[rows[_CODONS - 2], i]
        for codon in range(0, _CODONS - 2, 3):
            first, second, third = rows[codon], rows[codon + 1], rows[codon + 2]
            for i in range(lanes):
                running[i] += table[first, i] + table[second, i] + table[third, i]
        for window in range((end - start - WINDOW) // 3 + 1):
            last = start + 3 * window + WINDOW - 3
            edge, entering = codon_row(bases, last, last + 3), codon_row(bases, last, last + 5)
            leaving, rows[(window + _CODONS - 1) % _CODONS] = rows[window % _CODONS], entering
            for i in range(lanes):
                block[np.uint64(filled), i] = running[i] + table[edge, i]
            for i in range(lanes):
                running[i] += table[entering, i] - table[leaving, i]
            filled += 1
            if filled == _BLOCK or done + filled == windows:
                _score_block(block, scales, centre_norms, weights, sums[done:])
                done, filled = done + filled, 0
    return sums[:windows]


@summing_kernel
def _score_block(block: Array, scales: Array, centre_norms: Array, weights: Array, sums: Array) -> None:
    """Σ_j weights[j]·exp(-(‖x‖² + ‖c_j‖² - 2x·c_j)) for each row.

    Each step runs over the whole block, since one window's steps would wait on each other.
    """
    counts, kernels = block.view(np.uint8), np.empty(_BLOCK * CENTRES, np.float32)
    for row in range(_BLOCK):
        norm = np.float32(0)
        for i in range(_FEATURES):
            x = np.float32(np.int32(counts[row, 4 * CENTRES + i]) - np.int32(_BIAS)) * scales[i]
            norm += x * x
        sums[row] = norm
    for row in range(_BLOCK):
        norm = sums[row]
        for j in range(len(weights)):
            kernels[np.uint64(row * CENTRES + j)] = (
                norm + centre_norms[j] - np.float32(block[row, j]) * np.float32(_UNIT)
            )
    for i in range(len(kernels)):
        kernels[i] = decay(kernels[i])
    for row in range(_BLOCK):
        total = np.float32(0)
        for j in range(len(weights)):
            total += weights[j] * kernels[np.uint64(row * CENTRES + j)]
        sums[row] = total
