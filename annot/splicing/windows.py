"""Exons on their own strand, and the paper's windows and splice-site matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases, require_array
from annot.dna import UNKNOWN, join
from annot.splicing.motifs import HEXAMER, matrix_scores

WINDOW = 200
MOTIF_START = (WINDOW - HEXAMER) // 2

# The bases of each splice site, counted from the exon's start and from its end.
ACCEPTOR = range(-20, 3)
DONOR = range(-3, 6)


class Exons(NamedTuple):
    """Intervals of `bases` that read 5′ to 3′, each with dna.MARGIN bases, known or not, on both sides."""

    bases: Bases
    starts: Array
    ends: Array
    has_acceptor: Array
    has_donor: Array

    @classmethod
    def join(cls, sequences: Sequence[str]) -> "Exons":
        """Plain sequences as internal exons whose flanks are unknown."""
        internal = np.ones(len(sequences), bool)
        return cls(*join(sequences), internal, internal)

    def take(self, chosen: Array) -> "Exons":
        return Exons(self.bases, *(column[chosen] for column in self[1:]))

    @property
    def site_counts(self) -> Array:
        return np.asarray(self.has_acceptor.astype(np.int64) + self.has_donor)


def windows_at(bases: Bases, starts: Array) -> Bases:
    """The SVM's window around the hexamer at each start."""
    return np.asarray(np.lib.stride_tricks.sliding_window_view(bases, WINDOW)[starts - MOTIF_START])


@dataclass(frozen=True, eq=False)
class SiteMatrices:
    """The paper's position weight matrices: log₂ odds against equal bases, in rows A, C, G and T."""

    acceptor: Array
    donor: Array

    def __post_init__(self) -> None:
        require_array("the acceptor matrix", self.acceptor, np.float64, 4, len(ACCEPTOR))
        require_array("the donor matrix", self.donor, np.float64, 4, len(DONOR))

    @classmethod
    def count(cls, exons: Exons) -> "SiteMatrices":
        def matrix(edges: Array, offsets: range) -> Array:
            columns = exons.bases[edges[:, None] + np.array(offsets)]
            counts = np.array([(columns == base).sum(axis=0) for base in range(UNKNOWN)]) + 1
            return np.asarray(np.log2(4 * counts / counts.sum(axis=0)))

        return cls(
            matrix(exons.starts[exons.has_acceptor], ACCEPTOR), matrix(exons.ends[exons.has_donor], DONOR)
        )

    def acceptor_scores(self, bases: Bases, exon_starts: Array) -> Array:
        return matrix_scores(self.acceptor, bases, exon_starts + ACCEPTOR.start)

    def donor_scores(self, bases: Bases, exon_ends: Array) -> Array:
        return matrix_scores(self.donor, bases, exon_ends + DONOR.start)
