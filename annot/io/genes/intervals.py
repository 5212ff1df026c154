"""Interval routines for gene models.

A *key* packs an owner (a sequence or a transcript) above a coordinate, so that one sorted array serves all.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, expand

Interval = tuple[int, int]

SHIFT = 33
MASK = (1 << SHIFT) - 1


def merge_keys(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Sorted, with those that overlap or touch joined."""
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    is_first = np.ones(len(starts), bool)
    is_first[1:] = starts[1:] > reach[:-1]
    return starts[is_first], reach[np.roll(is_first, -1)]


class OverlapIndex(NamedTuple):
    """Intervals in tiers of like length, so that one very long one does not widen every search."""

    ends: Array
    tier_order: Array
    tier_starts: Array
    tiers: Array  # Rows of (first, last, greatest length).

    @classmethod
    def of(cls, starts: Array, ends: Array) -> "OverlapIndex":
        """`starts` must be sorted."""
        bounds = 16 ** np.arange(2, 10)
        levels = np.searchsorted(bounds, ends - starts)
        order = np.argsort(levels, kind="stable")
        edges = np.searchsorted(levels[order], np.arange(len(bounds) + 1))
        tiers = np.column_stack([edges[:-1], edges[1:], bounds])
        return cls(ends, order, starts[order], tiers[edges[:-1] < edges[1:]])

    def overlaps(self, lefts: Array, rights: Array) -> tuple[Array, Array]:
        """Every (query, interval) that shares a base, sorted."""
        pairs = [np.empty((2, 0), np.int64)]
        for first, last, length in self.tiers.tolist():
            starts = self.tier_starts[first:last]
            queries, rows = expand(np.searchsorted(starts, lefts - length), np.searchsorted(starts, rights))
            found = self.tier_order[first + rows]
            pairs.append(
                np.array([queries, found])[:, (self.ends[found] > lefts[queries]) & (lefts < rights)[queries]]
            )
        queries, found = np.concatenate(pairs, axis=1)
        order = np.lexsort((found, queries))
        return queries[order], found[order]


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """`merge_keys` for one transcript, where arrays cost more than they save."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def spliced_slice(pieces: Sequence[Interval], strand: int, first: int, last: int) -> list[Interval]:
    """Where bases `first` to `last` of the joined pieces, counted 5′ to 3′, lie. Left to right."""
    found = []
    for start, end in pieces[::strand]:
        low, high = max(first, 0), min(last, end - start)
        if low < high:
            found.append((start + low, start + high) if strand > 0 else (end - high, end - low))
        first, last = first - (end - start), last - (end - start)
    return found[::strand]


def phases_along(pieces: Sequence[Interval], strand: int, first_phase: int) -> list[int]:
    """The GFF phase of each piece, left to right, given that of the 5′ one."""
    phases = []
    for start, end in pieces[::strand]:
        phases.append(first_phase)
        first_phase = (first_phase - (end - start)) % 3
    return phases[::strand]
