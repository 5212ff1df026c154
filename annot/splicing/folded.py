"""An oligo-kernel SVM folded into one table: a look-up per position and oligo length, at any size of SVM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array, Bases, require, require_array
from annot.compiled import inlined, kernel
from annot.dna import UNKNOWN
from annot.splicing.oligo import LONGEST_OLIGO, gaussians, inverse_norms

_BLOCK = 2048  # table rows smoothed at once, to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class FoldedSvm:
    """The decision function Σ αᵢyᵢ k(sᵢ, s) + b of the normalised combined oligo kernel."""

    lengths: Array  # of the oligos
    sigmas: Array
    support: Bases  # the support vectors, one window a row
    weights: Array  # αᵢyᵢ / (κ √k(sᵢ, sᵢ)), by support vector and oligo length
    bias: float

    def __post_init__(self) -> None:
        require_array("lengths", self.lengths, np.int64, None)
        require_array("sigmas", self.sigmas, np.float64, len(self.lengths))
        require_array("support", self.support, np.uint8, None, None)
        require_array("weights", self.weights, np.float32, len(self.support), len(self.lengths))
        require(
            len(self.lengths) and np.array_equal(self.lengths, np.intersect1d(self.lengths, _ALLOWED)),
            f"oligo lengths must rise within 1 to {LONGEST_OLIGO}",
        )
        require((self.sigmas > 0).all() and np.isfinite(self.bias), "σ must be positive and the bias finite")

    @property
    def width(self) -> int:
        return int(self.support.shape[1])

    @cached_property
    def table(self) -> Array:
        """What each oligo adds at the position where it ends. Rows are laid out by `first_rows`."""
        rows = first_rows(self.lengths)
        table = empty_table(self.lengths, self.width)
        _tally(table, np.ascontiguousarray(self.support.T), self.weights, self.lengths, rows)
        for first, last, smoothing in zip(rows, rows[1:], smoothers(self.sigmas, self.width), strict=False):
            for start in range(first, last, _BLOCK):
                block = table[start : min(start + _BLOCK, last)]
                block[:] = block @ smoothing
        return table

    def score(self, windows: Bases) -> Array:
        require_array("windows", windows, np.uint8, None, self.width)
        windows = np.ascontiguousarray(windows)
        scales = inverse_norms(windows, self.lengths, gaussians(self.sigmas, self.width))
        return _score(self.table, windows, scales, self.lengths, first_rows(self.lengths)) + self.bias

    def weight_functions(self, length: int) -> Array:
        """Equation 5 for one oligo length: a row per oligo, a column per position at which it starts."""
        chosen = np.flatnonzero(self.lengths == length)
        lengths = self.lengths[chosen]
        tallies = np.zeros((4**length, self.width), np.float32)
        weights = np.ascontiguousarray(self.weights[:, chosen])
        _tally(tallies, np.ascontiguousarray(self.support.T), weights, lengths, first_rows(lengths))
        # Equation 1's Gaussians are narrower by √2 than those of their products in equation 2.
        (smoothing,) = smoothers(self.sigmas[chosen] / np.sqrt(2), self.width - length + 1)
        return np.asarray(tallies[:, length - 1 :] @ smoothing)


_ALLOWED = np.arange(1, LONGEST_OLIGO + 1)


def first_rows(lengths: Array) -> Array:
    """The table row of each length's first oligo, then the row of zeros for unknown oligos."""
    return np.concatenate([[0], np.cumsum(4**lengths)])


def empty_table(lengths: Array, width: int) -> Array:
    return np.zeros((first_rows(lengths)[-1] + 1, width), np.float32)


def smoothers(sigmas: Array, width: int) -> Array:
    """Equation 2's Gaussian between every two positions, for each σ."""
    positions = np.arange(width)
    by_lag = gaussians(sigmas, width).astype(np.float32)
    return np.ascontiguousarray(by_lag[:, np.abs(positions[:, None] - positions)])


@kernel
def _tally(table: Array, columns: Bases, weights: Array, lengths: Array, rows: Array) -> None:
    """Add each window's weight to its oligos. Going a position at a time keeps the writes in the cache."""
    for which, k in enumerate(lengths):
        codes, known = np.zeros(columns.shape[1], np.int64), np.zeros(columns.shape[1], np.int64)
        mask, first = 4**k - 1, rows[which]
        for position in range(len(columns)):
            for i in range(columns.shape[1]):
                base = columns[position, i]
                codes[i] = ((codes[i] << 2) | (base & 3)) & mask
                known[i] = known[i] + 1 if base < UNKNOWN else 0
                if known[i] >= k:
                    table[np.uint64(first + codes[i]), position] += weights[i, which]


@inlined
def _find_rows(window: Bases, lengths: Array, rows: Array, found: Array) -> None:
    """found[i, p] becomes the table row of the oligo of lengths[i] that ends at p. Two more rows are scratch.

    Finding all before reading any lets the processor wait for many cache misses at once.
    """
    codes, runs, code, known = len(lengths), len(lengths) + 1, 0, 0
    for position in range(len(window)):
        code = ((code << 2) | (window[position] & 3)) & (4**LONGEST_OLIGO - 1)
        known = known + 1 if window[position] < UNKNOWN else 0
        found[codes, position], found[runs, position] = code, known
    for which, k in enumerate(lengths):
        mask, first, missing = np.uint32(4**k - 1), np.uint32(rows[which]), np.uint32(rows[-1])
        for position in range(len(window)):
            row = first + (found[codes, position] & mask)
            found[which, position] = row if found[runs, position] >= k else missing


@inlined
def _window_score(table: Array, found: Array, scales: Array) -> float:
    score = 0.0
    for which in range(len(scales)):
        total = np.float32(0)
        for position in range(found.shape[1]):
            total += table[found[which, position], position]
        score += total * scales[which]
    return score


@kernel
def _score(table: Array, windows: Bases, scales: Array, lengths: Array, rows: Array) -> Array:
    scores, found = np.empty(len(windows)), np.empty((len(lengths) + 2, windows.shape[1]), np.uint32)
    for i in range(len(windows)):
        _find_rows(windows[i], lengths, rows, found)
        scores[i] = _window_score(table, found, scales[i])
    return scores


@inlined
def _add_window(table: Array, found: Array, weights: Array, smoothing: Array) -> None:
    for which in range(len(weights)):
        weight = np.float32(weights[which])
        for position in range(found.shape[1]):
            row = found[which, position]
            if row < len(table) - 1:
                for other in range(found.shape[1]):
                    table[row, other] += weight * smoothing[which, position, other]


@kernel
def descend(
    table: Array,
    alphas: Array,
    order: Array,
    windows: Bases,
    signs: Array,
    scales: Array,
    lengths: Array,
    rows: Array,
    smoothing: Array,
    penalty: float,
    tolerance: float,
) -> float:
    """One pass of dual coordinate descent (Hsieh et al. 2008), keeping `table` equal to the folded `alphas`.

    The bias is the weight of a constant feature. Returns the largest violation of optimality it met.
    """
    bias, worst = (alphas * signs).sum(), 0.0
    found = np.empty((len(lengths) + 2, windows.shape[1]), np.uint32)
    for i in order:
        _find_rows(windows[i], lengths, rows, found)
        gradient = signs[i] * (_window_score(table, found, scales[i]) + bias) - 1
        blocked = alphas[i] <= 0 if gradient > 0 else alphas[i] >= penalty
        if blocked or abs(gradient) <= tolerance:
            continue
        worst = max(worst, abs(gradient))
        # k(s, s) is at most 1, and the constant feature adds 1.
        alpha = min(max(alphas[i] - gradient / 2, 0.0), penalty)
        step, alphas[i] = (alpha - alphas[i]) * signs[i], alpha
        bias += step
        _add_window(table, found, scales[i] * (step / len(lengths)), smoothing)
    return worst
