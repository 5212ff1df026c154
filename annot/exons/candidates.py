"""Stop-free intervals between plausible sites, thinned to the few in a thousand bases worth a closer look."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases, require, require_array
from annot.compiled import inlined, kernel
from annot.dna import is_stop
from annot.splicing.sites import SiteModel
from annot.strand import HEXAMERS, Strand

# A piece's kind. Scans report short internal exons; the other candidates are their rivals and neighbours.
INTERNAL, INITIAL, TERMINAL, SINGLE = range(4)
SHORTEST, SHORT, LONGEST = 3, 192, 3_000
MARKOV_UNIT = 1 / 256

# These two bound the work in repeats such as (AG)n(GT)n, where pairs of sites multiply.
_DONORS_TRIED = 48
_KEPT_PER_FRAME = 4
_MARKOV_WEIGHT = 0.5  # overlapping hexamers overstate their evidence


def interval_keys(starts: Array, ends: Array) -> Array:
    return np.asarray((starts << 24) + ends - starts)


class Pieces(NamedTuple):
    """CDS pieces of one strand. A terminal piece includes its stop codon."""

    starts: Array
    ends: Array
    phases: Array
    kinds: Array

    def take(self, rows: Array) -> "Pieces":
        return Pieces(*(column[rows] for column in self))

    def distinct(self) -> "Pieces":
        return self.take(np.unique(self.keys, return_index=True)[1])

    def extended(self, others: "Pieces") -> "Pieces":
        return Pieces(*map(np.concatenate, zip(self, others, strict=True)))

    @property
    def spans(self) -> Array:
        """One number per piece, equal for pieces with equal ends."""
        return interval_keys(self.starts, self.ends)

    @property
    def keys(self) -> Array:
        """One number per piece, equal for equal pieces."""
        return np.asarray((self.spans * 3 + self.phases) * 4 + self.kinds)

    @property
    def sense_ends(self) -> Array:
        """The ends without the stop codon, which would give the label away."""
        return np.asarray(np.maximum(self.ends - 3 * (self.kinds >= TERMINAL), self.starts))

    @property
    def next_phases(self) -> Array:
        return np.asarray((self.phases - (self.ends - self.starts)) % 3)

    @property
    def are_short_internal(self) -> Array:
        return np.asarray((self.kinds == INTERNAL) & (self.ends - self.starts <= SHORT))


@dataclass(frozen=True)
class Proposer:
    acceptor: SiteModel
    donor: SiteModel
    start: SiteModel
    markov: Array  # [codon position, hexamer]: a 5th-order chain's log ratio, in MARKOV_UNITs
    length_prior: Array  # [kind, length]: log density per base of the genome
    threshold: float

    def __post_init__(self) -> None:
        kinds = self.acceptor.kind, self.donor.kind, self.start.kind
        require(kinds == ("acceptor", "donor", "start"), "the site models are mixed up")
        require_array("markov", self.markov, np.int16, 3, HEXAMERS + 1)
        require_array("length_prior", self.length_prior, np.float32, 4, LONGEST + 1)

    def propose(self, strand: Strand, leniency: float = 0) -> tuple[Pieces, Array]:
        """The candidates in order of start, and their rough log odds."""
        acceptors, donors, codons = (
            site.plausible(strand) for site in (self.acceptor, self.donor, self.start)
        )
        lefts = np.concatenate([acceptors, codons])
        scores = np.concatenate([self.acceptor.scores(strand, acceptors), self.start.scores(strand, codons)])
        order = np.argsort(lefts, kind="stable")
        found, rough = _pair_sites(
            strand.bases, strand.barriers, lefts[order], scores[order], order >= len(acceptors),
            donors, self.donor.scores(strand, donors), _running_markov(strand.hexamers, self.markov),
            self.length_prior, self.threshold - leniency,
        )  # fmt: skip
        return Pieces(*np.ascontiguousarray(found.T)), rough


@kernel
def _running_markov(hexamers: Array, markov: Array) -> Array:
    """The chain's score of all earlier codons in each position's frame. It wraps; differences are exact."""
    running = np.zeros(len(hexamers), np.int32)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for position in range(len(hexamers) - 3):
        i = np.uint64(position)
        codon = markov[0, hexamers[i]] + markov[1, hexamers[i + one]] + markov[2, hexamers[i + two]]
        running[i + three] = running[i] + codon
    return running


@inlined
def _coding_score(running: Array, codon: int, end: int) -> float:
    """Over the codons whose hexamers lie, to within a base, before `end`."""
    last = codon + np.int64(np.uint64(max(end - codon - 4, 0)) // np.uint64(3)) * 3
    return float(np.int32(running[np.uint64(last)] - running[np.uint64(codon)])) * (
        _MARKOV_WEIGHT * MARKOV_UNIT
    )


@kernel
def _pair_sites(
    bases: Bases,
    barriers: tuple[Array, Array, Array],
    lefts: Array,
    left_scores: Array,
    are_starts: Array,
    donors: Array,
    donor_scores: Array,
    running: Array,
    length_prior: Array,
    threshold: float,
) -> tuple[Array, Array]:
    """Rough log odds = left site + right site + coding score + length prior, in each open frame."""
    found = np.empty((len(lefts) * 3 * _KEPT_PER_FRAME, 4), np.int64)
    rough = np.empty(len(found), np.float32)
    stops = np.empty((3, len(lefts)), np.int64)
    for frame in range(3):
        codons, index = barriers[frame], 0
        for left in range(len(lefts)):
            while codons[np.uint64(index)] < lefts[left]:
                index += 1
            stops[frame, left] = codons[np.uint64(index)]
    ends, scores = np.empty(_DONORS_TRIED + 1, np.int64), np.empty(_DONORS_TRIED + 1)
    count = first_donor = 0
    for left in range(len(lefts)):
        start, kind = lefts[left], INITIAL if are_starts[left] else INTERNAL
        while first_donor < len(donors) and donors[np.uint64(first_donor)] < start + SHORTEST:
            first_donor += 1
        for phase in range(1 if kind == INITIAL else 3):
            stop = stops[np.uint64(start + phase) % np.uint64(3), left]
            spliced = 0
            best = -np.inf
            for donor in range(first_donor, min(first_donor + _DONORS_TRIED, len(donors))):
                end = donors[np.uint64(donor)]
                if end > min(stop + 2, start + LONGEST):
                    break
                score = donor_scores[np.uint64(donor)] + length_prior[kind, np.uint64(end - start)]
                ends[spliced], scores[spliced] = end, score + _coding_score(running, start + phase, end)
                best = max(best, scores[spliced])
                spliced += 1
            ends[spliced], scores[spliced] = stop + 3, -np.inf
            if stop + 3 - start <= LONGEST and is_stop(bases[stop], bases[stop + 1], bases[stop + 2]):
                prior = length_prior[kind + TERMINAL, np.uint64(stop + 3 - start)]
                scores[spliced] = prior + _coding_score(running, start + phase, stop)
            if np.float32(left_scores[left] + max(best, scores[spliced])) < threshold:
                continue
            for _ in range(_KEPT_PER_FRAME):
                choice = 0
                for other in range(1, spliced + 1):
                    choice = other if scores[other] > scores[choice] else choice
                if np.float32(left_scores[left] + scores[choice]) < threshold:
                    break
                found[count, 0], found[count, 1], found[count, 2] = start, ends[choice], phase
                found[count, 3] = kind + TERMINAL * (choice == spliced)
                rough[count] = left_scores[left] + scores[choice]
                scores[choice] = -np.inf
                count += 1
    return found[:count], rough[:count]
