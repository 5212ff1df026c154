"""Splice sites and start codons, scored from an oligo machine's folded table of tetramers by position."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases, require, require_array
from annot.compiled import kernel
from annot.dna import A, C, G, T
from annot.strand import Strand

TETRAMERS = 4**4  # also the code of one that is unknown


class Layout(NamedTuple):
    """Where a site's tetramers start, counted from the edge of the exon."""

    gate: range  # the few that decide whether the site is plausible at all
    parts: tuple[int, ...]  # the bounds of the parts that are scored apart

    @property
    def window(self) -> range:
        return range(self.parts[0], self.parts[-1])


LAYOUTS = {
    "acceptor": Layout(range(-20, 4, 4), (-50, -20, -6, 2)),  # branch point, pyrimidine tract, junction
    "donor": Layout(range(-4, 8, 4), (-6, -1, 5, 24)),  # exon's end, intron's start, the rest
    "start": Layout(range(-4, 4, 4), (-30, -6, 0, 6)),
}


@dataclass(frozen=True)
class SiteModel:
    kind: str
    gate: Array
    gate_threshold: float
    table: Array  # log likelihood ratios against any position of the genome

    def __post_init__(self) -> None:
        require(self.kind in LAYOUTS, f"{self.kind!r} is no kind of site")
        require_array("a site's gate", self.gate, np.float32, len(self.layout.gate), TETRAMERS + 1)
        require_array("a site's table", self.table, np.float32, len(self.layout.window), TETRAMERS + 1)

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.kind]

    def plausible(self, strand: Strand) -> Array:
        edges = consensus_edges(strand.bases, self.kind)
        return edges[self.gate_scores(strand, edges) >= self.gate_threshold]

    def gate_scores(self, strand: Strand, edges: Array) -> Array:
        return _sum_table(strand.hexamers, edges, self.gate, self.layout.gate.start, self.layout.gate.step)

    def scores(self, strand: Strand, edges: Array) -> Array:
        return _sum_table(strand.hexamers, edges, self.table, self.layout.window.start, 1)

    def part_scores(self, strand: Strand, edges: Array) -> Array:
        bounds = self.layout.parts
        tables = np.split(self.table, np.subtract(bounds[1:-1], bounds[0]))
        return np.column_stack(
            [
                _sum_table(strand.hexamers, edges, t, first, 1)
                for t, first in zip(tables, bounds, strict=False)
            ]
        )


def has_consensus(bases: Bases, edges: Array, kind: str) -> Array:
    """Whether each exon edge follows AG, or comes before GT or GC, or before ATG."""
    return _consensus(lambda offset: bases[edges + offset], kind)


def consensus_edges(bases: Bases, kind: str) -> Array:
    return np.flatnonzero(_consensus(lambda offset: bases[2 + offset : len(bases) - 2 + offset], kind)) + 2


def _consensus(at: Callable[[int], Bases], kind: str) -> Array:
    if kind == "acceptor":
        return np.asarray((at(-2) == A) & (at(-1) == G))
    if kind == "donor":
        return np.asarray((at(0) == G) & ((at(1) == T) | (at(1) == C)))
    return np.asarray((at(0) == A) & (at(1) == T) & (at(2) == G))


def tetramers_at(strand: Strand, edges: Array, offsets: range) -> Array:
    return np.asarray(strand.hexamers[edges[:, None] + np.array(offsets)] >> 4, np.uint16)


@kernel
def _sum_table(hexamers: Array, edges: Array, table: Array, first: int, step: int) -> Array:
    """Σ_i table[i, tetramer at edge + first + i·step]."""
    sums = np.empty(len(edges), np.float32)
    for site in range(len(edges)):
        position, total = np.uint64(edges[site] + first), np.float32(0)
        for row in range(len(table)):
            total += table[row, np.uint64(hexamers[position] >> 4)]
            position += np.uint64(step)
        sums[site] = total
    return sums
