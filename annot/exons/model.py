"""From both strands of a sequence to candidate exons and their probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, count_overlaps, require
from annot.coding.fragments import FragmentModel
from annot.compiled import kernel
from annot.composition import Repeats
from annot.dna import MARGIN
from annot.exons import context, evidence
from annot.exons.candidates import INTERNAL, LONGEST, Pieces, Proposer
from annot.exons.evidence import Witness
from annot.network import Network
from annot.strand import Duplex, Strand

ROUNDS = 3
# No base further than this from a candidate affects whether it is called, or its probability.
REACH = ROUNDS * context.REACH + LONGEST + MARGIN
HOPELESS = -8.0  # log odds from which no context has been seen to rescue a candidate
_TINY, _LENIENCY = 63, 4  # nt, and log odds below the proposer's threshold


class Probes(NamedTuple):
    """Pieces to score besides the candidates, and where to add the very short exons too weak for a scan."""

    pieces: Pieces
    starts: Array
    ends: Array


class Scored(NamedTuple):
    """One strand's candidates, followed by any probes: pieces that are scored but affect no other."""

    pieces: Pieces
    candidates: int
    evidence: Array
    local_logits: Array  # from the piece's own evidence
    logits: Array  # with rivals and neighbours


@dataclass(frozen=True)
class ExonModel:
    witness: Witness
    local: Network
    rounds: tuple[Network, ...]  # each weighs the context that the round before gives
    threshold: float

    def __post_init__(self) -> None:
        self.local.require_inputs(len(evidence.COLUMNS))
        require(len(self.rounds) == ROUNDS, f"there must be {ROUNDS} rounds of context")
        for network in self.rounds:
            network.require_inputs(len(evidence.COLUMNS) + len(context.COLUMNS))
        require(0 < self.threshold <= 1, "the exon threshold is no probability")

    def score(
        self,
        duplex: Duplex,
        fragments: FragmentModel,
        repeats: Repeats,
        probes: Mapping[int, Probes] | None = None,
    ) -> dict[int, Scored]:
        scored = {}
        for sign, strand in duplex.strands.items():
            pieces, candidates = _gather(self.witness.proposer, strand, probes[sign] if probes else None)
            rows = self.witness.evidence(strand, pieces, fragments, repeats)
            scored[sign] = without_hopeless(pieces, candidates, rows, self.local(rows))
        for network in self.rounds:
            inputs = round_inputs(duplex, scored)
            scored = {sign: one._replace(logits=network(inputs[sign])) for sign, one in scored.items()}
        return scored


def _gather(proposer: Proposer, strand: Strand, probes: Probes | None) -> tuple[Pieces, int]:
    """The candidates followed by the probes, and how many are candidates."""
    pieces, rough = proposer.propose(strand, _LENIENCY if probes else 0)
    if probes is None:
        return pieces, len(rough)
    candidates = pieces.take(rough.astype(np.float64) >= proposer.threshold)
    tiny = pieces.take((pieces.kinds == INTERNAL) & (pieces.ends - pieces.starts <= _TINY))
    tiny = tiny.take(count_overlaps(probes.starts, probes.ends, tiny.starts, tiny.ends) > 0)
    return candidates.extended(tiny).extended(probes.pieces), len(candidates.starts)


def without_hopeless(pieces: Pieces, candidates: int, rows: Array, logits: Array) -> Scored:
    kept = logits > HOPELESS
    kept[candidates:] = True
    return Scored(pieces.take(kept), int(kept[:candidates].sum()), rows[kept], logits[kept], logits[kept])


def round_inputs(duplex: Duplex, scored: Mapping[int, Scored]) -> dict[int, Array]:
    pieces = {sign: one.pieces for sign, one in scored.items()}
    logits = {sign: one.logits for sign, one in scored.items()}
    around = context.context(duplex, pieces, logits, {sign: one.candidates for sign, one in scored.items()})
    return {sign: np.hstack([one.evidence, around[sign]]) for sign, one in scored.items()}


def call_exons(pieces: Pieces, probabilities: Array, threshold: float) -> Array:
    """The rows of the short internal exons that reach the threshold and that no overlapping piece beats.

    The pieces are in order of start. Of equals, the first wins.
    """
    rows = np.flatnonzero(probabilities >= threshold)
    winners = unbeaten(pieces.starts[rows], pieces.ends[rows], probabilities[rows])
    return rows[winners & pieces.are_short_internal[rows]]


@kernel
def unbeaten(starts: Array, ends: Array, probabilities: Array) -> Array:
    winners = np.ones(len(starts), np.bool_)
    for left in range(len(starts)):
        right = left + 1
        while right < len(starts) and starts[right] < ends[left]:
            winners[left if probabilities[right] > probabilities[left] else right] = False
            right += 1
    return winners
