"""The best chain of pieces through a transcript, given the probabilities of its own and of the alternatives."""

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import kernel
from annot.dna import UNKNOWN, is_stop, stop_codons
from annot.exons.candidates import Pieces

# An edit must be confident: alone, a piece goes below the first of these and comes in above the second.
REMOVE_BELOW, INSERT_ABOVE = 0.15, 0.6
CONSIDER_ABOVE = 0.25  # a weaker piece does not come in even to keep the frame for another edit
SHORTEST_INTRON = 30
LOCKED = 1e4  # the worth of a piece that must stay


def best_chain(bases: Bases, pieces: Pieces, worths: Array, ranks: Array) -> Array:
    """The rows, 5′ to 3′, of the frame-consistent chain of greatest worth with the same outer ends.

    `ranks` numbers the transcript's own pieces from 0, and is -1 for the alternatives.
    """
    own = np.flatnonzero(ranks >= 0)
    order = np.argsort(pieces.starts, kind="stable")
    ordered = pieces.take(order)
    chain = order[
        _viterbi(bases, *ordered[:3], ordered.next_phases, worths[order], ranks[order], pieces.ends[own[-1]])
    ]
    # A codon can span three pieces, which the junction test does not see.
    cds = np.concatenate([bases[pieces.starts[row] : pieces.ends[row]] for row in chain])[
        pieces.phases[chain[0]] :
    ]
    return own if stop_codons(cds)[:-3:3].any() else chain


@kernel
def splices_to_stop(bases: Bases, end: int, start: int, phase: int) -> bool:
    """Whether the codon split between a piece's end and the next one's start is a stop, or unknown."""
    if phase == 0:
        return False
    first = bases[end - 3 + phase]
    second, third = (bases[end - 1], bases[start]) if phase == 1 else (bases[start], bases[start + 1])
    return bool(is_stop(first, second, third) or max(first, second, third) == UNKNOWN)


@kernel
def _viterbi(
    bases: Bases,
    starts: Array,
    ends: Array,
    phases: Array,
    next_phases: Array,
    worths: Array,
    ranks: Array,
    last_end: int,
) -> Array:
    totals, sources = np.full(len(starts), -np.inf), np.full(len(starts), -1)
    best = -1
    for right in range(len(starts)):
        if starts[right] == starts[0]:
            totals[right] = worths[right]
        for left in range(right):
            was_joined = ranks[left] >= 0 and ranks[right] == ranks[left] + 1
            if totals[left] + worths[right] > totals[right] and (
                was_joined
                or (
                    starts[right] - ends[left] >= SHORTEST_INTRON
                    and next_phases[left] == phases[right]
                    and not splices_to_stop(bases, ends[left], starts[right], phases[right])
                )
            ):
                totals[right], sources[right] = totals[left] + worths[right], left
        if ends[right] == last_end and (best < 0 or totals[right] > totals[best]):
            best = right
    chain = [best]
    while sources[chain[-1]] >= 0:
        chain.append(sources[chain[-1]])
    return np.array(chain[::-1])
