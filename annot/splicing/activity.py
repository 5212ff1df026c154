"""The activity model: an exon's inclusion from its splice sites and its own sequence.

    logit(inclusion) = intercept + acceptor + donor + length + Σₚ wₚ · octamers[octamer at p] / √(Σₚ wₚ)

wₚ falls with the octamer's distance from the nearer splice site. Every table is centred on real exons, so
a missing site or an unknown base counts as a typical one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, require, require_array, sigmoid
from annot.dna import UNKNOWN
from annot.splicing.edits import Edits, distinct
from annot.splicing.motifs import HEXAMER
from annot.splicing.octamers import (
    OLIGOS,
    base_losses,
    body_logits,
    body_shifts,
    count_turnover,
    loss_moments,
    weight_norms,
)
from annot.splicing.windows import Exons

FULL_LENGTH = 120  # Internal exons are the weaker the further they fall short of this.
LEVELLING = 0.9  # At 1, an exon's strength would have no say in how much of it is called.

SITE_OLIGO = 4
# Where the sites' tetramers start, from the exon's start and end. They reach three bases into the exon.
ACCEPTOR_TETRAMERS = range(-44, 0)
DONOR_TETRAMERS = range(-3, 25)


@dataclass(frozen=True, eq=False)
class ActivityModel:
    octamers: Array  # the last entry of each table is for an unknown word
    acceptor: Array
    donor: Array
    length_weight: float
    intercept: float

    def __post_init__(self) -> None:
        words = 4**SITE_OLIGO + 1
        require_array("the octamer table", self.octamers, np.float32, OLIGOS + 1)
        require_array("the acceptor table", self.acceptor, np.float32, len(ACCEPTOR_TETRAMERS), words)
        require_array("the donor table", self.donor, np.float32, len(DONOR_TETRAMERS), words)
        require(np.isfinite(self.length_weight + self.intercept), "an activity weight is not finite")

    def site_logits(self, exons: Exons) -> Array:
        """All of the logit that the inside of the exon does not decide."""
        logits = np.full(len(exons.starts), self.intercept, float)
        for table, codes in zip((self.acceptor, self.donor), site_tetramers(exons), strict=True):
            for row, column in zip(table, codes.T, strict=True):
                logits += row[column]
        return logits

    def logits(self, exons: Exons) -> Array:
        inside = body_logits(self.octamers, exons) + self.length_weight * shortfalls(exons)
        return np.asarray(self.site_logits(exons) + inside)

    def inclusion(self, exons: Exons) -> Array:
        return sigmoid(self.logits(exons))

    def losses(self, exons: Exons) -> Array:
        """For each base, exon after exon: the mean fall in inclusion over its three substitutions.

        An unknown base has NaN. At a splice site this is only the part that acts through enhancers.
        """
        return base_losses(self.octamers, exons, self.logits(exons), weight_norms(exons))

    def deltas(self, exons: Exons, edits: Edits) -> Array:
        """The change in inclusion from each edit, which lies in its exon and clear of the splice sites."""
        shifts = body_shifts(
            self.octamers, exons, body_logits(self.octamers, exons), weight_norms(exons), edits
        )
        indels = np.flatnonzero(edits.growths)
        before = exons.take(edits.owners[indels])
        after = before._replace(ends=before.ends + edits.growths[indels])
        shifts[indels] += self.length_weight * (shortfalls(after) - shortfalls(before))
        logits = self.logits(exons)[edits.owners]
        return np.asarray(sigmoid(logits + shifts) - sigmoid(logits))

    def turnover(self, exons: Exons, edits: Edits, threshold: float) -> Array:
        """How many hexamers with a prominence of `threshold` or more each edit destroys, and creates.

        Both are judged at the unedited exon's strength: otherwise any harm would seem to create enhancers.
        """
        used, owners = distinct(edits.owners)
        exons, edits = exons.take(used), edits._replace(owners=owners)
        logits, norms = self.logits(exons), weight_norms(exons)
        losses = base_losses(self.octamers, exons, logits, norms)
        bars = Baseline.of(losses, exons).bars(threshold)
        return count_turnover(self.octamers, exons, logits, norms, losses, bars, edits)


class Baseline(NamedTuple):
    """What each exon's hexamers are measured against. Elements are called by prominence, not by activity,
    which would blanket weak exons and leave strong ones bare."""

    means: Array
    units: Array

    @classmethod
    def of(cls, losses: Array, exons: Exons) -> "Baseline":
        means, deviations = loss_moments(losses, exons)
        return cls(means, np.maximum(deviations, 1e-9) ** LEVELLING)

    def prominences(self, activities: Array, owners: Array) -> Array:
        return np.asarray((activities - self.means[owners]) / self.units[owners])

    def bars(self, prominence: float, sign: int = 1) -> Array:
        """Each exon's activity at this prominence, times `sign`. An enhancer's is never negative."""
        return np.asarray(np.maximum(sign * (self.means + prominence * self.units), 0))


def shortfalls(exons: Exons) -> Array:
    """The log of an internal exon's share of FULL_LENGTH; 0 for longer and for terminal exons."""
    shares = np.clip(exons.ends - exons.starts, 1, FULL_LENGTH) / FULL_LENGTH
    return np.asarray(np.log(shares) * (exons.site_counts == 2))


def hexamer_activities(losses: Array, lengths: Array) -> Array:
    """The mean of six bases' losses, at the first of them; NaN where the hexamer leaves its exon."""
    activities = losses / HEXAMER
    for offset in range(1, HEXAMER):
        activities[:-offset] += losses[offset:] / HEXAMER
    for overhang in range(1, HEXAMER):
        activities[(np.cumsum(lengths) - overhang)[lengths >= overhang]] = np.nan
    return np.asarray(activities)


def site_tetramers(exons: Exons) -> tuple[Array, Array]:
    """The codes that index the acceptor and donor tables; unknown where the exon lacks that site."""

    def codes(edges: Array, has_site: Array, offsets: range) -> Array:
        window = exons.bases[edges[:, None] + np.arange(offsets.start, offsets.stop + SITE_OLIGO - 1)]
        window[~has_site] = UNKNOWN
        return dna.kmer_codes(window.ravel(), SITE_OLIGO).reshape(window.shape)[:, : len(offsets)]

    return (
        codes(exons.starts, exons.has_acceptor, ACCEPTOR_TETRAMERS),
        codes(exons.ends, exons.has_donor, DONOR_TETRAMERS),
    )
