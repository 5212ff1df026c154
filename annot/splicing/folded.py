"""An oligo-kernel SVM folded into one table: a look-up per position and oligo length, at any size of SVM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array, Bases, require, require_array
from annot.compiled import inlined, kernel
from annot.dna import UNKNOWN
from annot.splicing.oligo import LONGEST_OLIGO, gaussians, inverse_norms

_BLOCK = 2048  # table rows or windows handled at once, to stay in the processor's cache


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
        table = np.zeros((rows[-1], self.width), np.float32)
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
    """The table row of each length's first oligo, then the number of rows."""
    return np.concatenate([[0], np.cumsum(4**lengths)])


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
def _window_score(table: Array, window: Bases, scales: Array, lengths: Array, rows: Array) -> float:
    score = 0.0
    for which, k in enumerate(lengths):
        total, code, known = np.float32(0), 0, 0
        mask, first = 4**k - 1, rows[which]
        for position in range(len(window)):
            base = window[position]
            code = ((code << 2) | (base & 3)) & mask
            known = known + 1 if base < UNKNOWN else 0
            if known >= k:
                total += table[np.uint64(first + code), position]
        score += total * scales[which]
    return score


@kernel
def _score(table: Array, windows: Bases, scales: Array, lengths: Array, rows: Array) -> Array:
    scores = np.empty(len(windows))
    for i in range(len(windows)):
        scores[i] = _window_score(table, windows[i], scales[i], lengths, rows)
    return scores


@inlined
def _add_window(
    table: Array, window: Bases, weights: Array, lengths: Array, rows: Array, smoothing: Array
) -> None:
    for which, k in enumerate(lengths):
        code = known = 0
        mask, weight = 4**k - 1, np.float32(weights[which])
        for position in range(len(window)):
            base = window[position]
            code = ((code << 2) | (base & 3)) & mask
            known = known + 1 if base < UNKNOWN else 0
            if known >= k:
                row = np.uint64(rows[which] + code)
                for other in range(len(window)):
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
    for i in order:
        gradient = signs[i] * (_window_score(table, windows[i], scales[i], lengths, rows) + bias) - 1
        blocked = alphas[i] <= 0 if gradient > 0 else alphas[i] >= penalty
        if blocked or abs(gradient) <= tolerance:
            continue
        worst = max(worst, abs(gradient))
        # k(s, s) is at most 1, and the constant feature adds 1.
        alpha = min(max(alphas[i] - gradient / 2, 0.0), penalty)
        step, alphas[i] = (alpha - alphas[i]) * signs[i], alpha
        bias += step
        _add_window(table, windows[i], scales[i] * (step / len(lengths)), lengths, rows, smoothing)
    return worst
