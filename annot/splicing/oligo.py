"""The normalised combined oligo kernel (Mersch et al. 2008, equations 2 to 4).

Windows are the rows of a uint8 array. A k-mer that holds an unknown base matches nothing.
"""

from collections.abc import Sequence

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import inlined, kernel
from annot.dna import UNKNOWN

LONGEST_OLIGO = 8
# Of the 64 bases in a machine word, this many can start an oligo that ends in the same word.
_STRIDE = 64 - LONGEST_OLIGO


def gaussians(sigmas: Sequence[float] | Array, width: int) -> Array:
    """What a match adds to equation 2, by oligo length and by the lag between its two positions."""
    closeness = np.exp(-(np.arange(width) ** 2) / (4 * np.asarray(sigmas, float)[:, None] ** 2))
    # Products of the far tails would be denormal numbers, which are slow.
    return np.where(closeness > 1e-9, closeness, 0.0)


def combined_kernel(left: Bases, right: Bases, lengths: Sequence[int], sigmas: Sequence[float]) -> Array:
    """Equation 4 between each window of `left` and each of `right`."""
    ks, by_lag = np.array(lengths, np.int64), gaussians(sigmas, left.shape[1])
    kernels = lag_sums(left, right, ks, by_lag)
    scales = (inverse_norms(windows, ks, by_lag) for windows in (left, right))
    return np.asarray(np.einsum("ijk,ik,jk->ij", kernels, *scales) / len(ks))


def inverse_norms(windows: Bases, lengths: Array, by_lag: Array) -> Array:
    """1 / √k(s, s) for each window and oligo length; 0 where the window has no such oligo."""
    norms = np.sqrt(self_sums(windows, lengths, by_lag))
    return np.asarray(np.divide(1.0, norms, out=np.zeros_like(norms), where=norms > 0))


@inlined
def _bit_count(word: np.uint64) -> np.uint64:
    """LLVM turns this idiom into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@inlined
def _fill_planes(window: Bases, planes: Array) -> None:
    """For the 64 bases from each position on: their low bits, their high bits, and which are known."""
    low = high = known = np.uint64(0)
    one = np.uint64(1)
    for i in range(len(window) - 1, -1, -1):
        position = np.uint64(i)
        base = window[position]
        low = (low << one) | np.uint64(base & 1)
        high = (high << one) | np.uint64((base >> 1) & 1)
        known = (known << one) | np.uint64(base < UNKNOWN)
        planes[0, position], planes[1, position], planes[2, position] = low, high, known


@inlined
def _count_matches(first: Array, second: Array, counts: Array, runs: Array) -> None:
    """Add to counts[k - 1, lag] the k-mers of `first` that recur `lag` bases later in `second`."""
    width = first.shape[1]
    owned = np.uint64(2**_STRIDE - 1)
    for start in range(0, width, _STRIDE):
        low, high, known = first[0, start], first[1, start], first[2, start]
        lags, shift = np.uint64(width - start), np.uint64(start)
        for lag in range(lags):
            differ = (low ^ second[0, shift + lag]) | (high ^ second[1, shift + lag])
            runs[lag] = ~differ & known & second[2, shift + lag]
        for k in range(LONGEST_OLIGO):
            for lag in range(lags):
                counts[k, lag] += _bit_count(runs[lag] & owned)
                runs[lag] &= runs[lag] >> np.uint64(1)


@inlined
def _weigh(counts: Array, by_lag: Array, k: int, row: int) -> float:
    """Four running sums, so that each addition need not wait for the one before."""
    a = b = c = d = 0.0
    width = counts.shape[1]
    for quarter in range(width // 4):
        lag = 4 * quarter
        a += np.int64(counts[k - 1, lag]) * by_lag[row, lag]
        b += np.int64(counts[k - 1, lag + 1]) * by_lag[row, lag + 1]
        c += np.int64(counts[k - 1, lag + 2]) * by_lag[row, lag + 2]
        d += np.int64(counts[k - 1, lag + 3]) * by_lag[row, lag + 3]
    for lag in range(width - width % 4, width):
        a += np.int64(counts[k - 1, lag]) * by_lag[row, lag]
    return a + b + c + d


@kernel
def self_sums(windows: Bases, lengths: Array, by_lag: Array) -> Array:
    """Equation 2 of each window with itself; row i of `by_lag` weighs the oligos of lengths[i]."""
    width = windows.shape[1]
    sums = np.empty((len(windows), len(lengths)))
    planes, runs = np.empty((3, width), np.uint64), np.empty(width, np.uint64)
    counts = np.empty((LONGEST_OLIGO, width), np.uint64)
    for i in range(len(windows)):
        _fill_planes(windows[i], planes)
        counts.fill(0)
        _count_matches(planes, planes, counts, runs)
        for row, k in enumerate(lengths):
            sums[i, row] = 2 * _weigh(counts, by_lag, k, row) - counts[k - 1, 0] * by_lag[row, 0]
    return sums


@kernel
def lag_sums(left: Bases, right: Bases, lengths: Array, by_lag: Array) -> Array:
    """Equation 2 between each pair of windows; row i of `by_lag` weighs the oligos of lengths[i]."""
    width = left.shape[1]
    sums = np.empty((len(left), len(right), len(lengths)))
    planes, runs = np.empty((3, width), np.uint64), np.empty(width, np.uint64)
    counts = np.empty((LONGEST_OLIGO, width), np.uint64)
    others = np.empty((len(right), 3, width), np.uint64)
    for j in range(len(right)):
        _fill_planes(right[j], others[j])
    for i in range(len(left)):
        _fill_planes(left[i], planes)
        for j in range(len(right)):
            counts.fill(0)
            _count_matches(planes, others[j], counts, runs)
            for k in range(LONGEST_OLIGO):
                counts[k, 0] = 0  # the other direction counts lag 0 again
            _count_matches(others[j], planes, counts, runs)
            for row, k in enumerate(lengths):
                sums[i, j, row] = _weigh(counts, by_lag, k, row)
    return sums
