"""The best chain of pieces through a transcript, given the probabilities of its own and of the alternatives."""

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import kernel
from annot.dna import UNKNOWN, is_stop, stop_codons
from annot.exons.candidates import Pieces

SHORTEST_INTRON = 30
_LOOK_BACK = 2_000  # pieces that one intron may skip, which keeps the work linear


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
    if pieces.starts[chain[0]] != pieces.starts[own[0]]:
        return own
    # A codon can span three pieces, which the junction test does not see.
    cds = np.concatenate([bases[pieces.starts[row] : pieces.ends[row]] for row in chain])[
        pieces.phases[chain[0]] :
    ]
    return own if stop_codons(cds)[:-3:3].any() else chain


@kernel
def can_splice(bases: Bases, ends: Array, starts: Array, phases: Array) -> Array:
    return np.array([_can_splice(bases, ends[i], starts[i], phases[i]) for i in range(len(ends))], np.bool_)


@kernel
def _can_splice(bases: Bases, end: int, start: int, phase: int) -> bool:
    """Whether an intron is long enough, and the codon that it splits is known and no stop."""
    if start - end < SHORTEST_INTRON or phase == 0:
        return start - end >= SHORTEST_INTRON
    first = bases[end - 3 + phase]
    second, third = (bases[end - 1], bases[start]) if phase == 1 else (bases[start], bases[start + 1])
    return not is_stop(first, second, third) and max(first, second, third) < UNKNOWN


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
        for left in range(max(right - _LOOK_BACK, 0), right):
            was_joined = ranks[left] >= 0 and ranks[right] == ranks[left] + 1
            if totals[left] + worths[right] > totals[right] and (
                was_joined
                or (
                    next_phases[left] == phases[right]
                    and _can_splice(bases, ends[left], starts[right], phases[right])
                )
            ):
                totals[right], sources[right] = totals[left] + worths[right], left
        if ends[right] == last_end and (best < 0 or totals[right] > totals[best]):
            best = right
    chain = [best]
    while sources[chain[-1]] >= 0:
        chain.append(sources[chain[-1]])
    return np.array(chain[::-1])
