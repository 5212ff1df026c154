"""Judge the transcripts of one strand of a chunk."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, sigmoid
from annot.dna import UNKNOWN, A, C, T
from annot.exons import repair
from annot.exons.candidates import INITIAL, TERMINAL, Pieces, interval_keys
from annot.exons.judge import Hypotheses, Judge, hypotheses
from annot.exons.model import Scored
from annot.io.genes import Transcript
from annot.jobs.pieces import GenePieces
from annot.splicing.sites import has_consensus
from annot.strand import Strand

_EDGE = 8  # a site cannot be scored if an unknown base is this near


class Known(NamedTuple):
    """The starts and ends of what any transcript of the input has on this strand."""

    cds: tuple[Array, Array]
    introns: tuple[Array, Array]


class Judged(NamedTuple):
    """Each array but `notes` has a row per hypothesis: the given pieces, then the alternatives."""

    hypotheses: Hypotheses
    pieces: Pieces
    probabilities: Array
    notes: Array  # why a given piece is not judged, or ""
    is_open: Array  # an alternative that may be proposed


def judge_strand(
    judge: Judge,
    strand: Strand,
    scored: Scored,
    given: GenePieces,
    transcripts: Sequence[Transcript],
    known: Known,
) -> Judged:
    found = hypotheses(scored, given.pieces, given.transcripts)
    pieces, probabilities = scored.pieces.take(found.rows), sigmoid(judge.network(found.evidence))
    notes = _reasons_not_to_judge(strand, given, transcripts)

    # An alternative is closed where it would touch what is not judged, or if another isoform has it already.
    places = (given.transcripts << 36) + given.pieces.starts
    before = np.searchsorted(places, (found.transcripts << 36) + pieces.starts, side="right") - 1
    after = np.minimum(before + 1, len(notes) - 1)
    is_odd = np.isin(notes, ("", "partial end"), invert=True)
    is_open = ~(is_odd[before] | is_odd[after]) & (
        found.is_reframed | ~np.isin(pieces.spans, interval_keys(*known.cds))
    )
    is_open[: len(notes)] = False
    rows = np.flatnonzero(found.fit & is_open)
    for left, right in ((before[rows], rows), (rows, after[rows])):
        is_open[rows] &= repair.can_splice(
            strand.bases, pieces.ends[left], pieces.starts[right], pieces.phases[right]
        )
    return Judged(found, pieces, probabilities, notes, is_open)


def _reasons_not_to_judge(strand: Strand, given: GenePieces, transcripts: Sequence[Transcript]) -> Array:
    bases, (starts, ends, phases, kinds) = strand.bases, given.pieces
    has_next = np.diff(given.transcripts, append=-1) == 0
    is_odd_intron = has_next & ~(
        has_consensus(bases, ends, "donor") & np.roll(has_consensus(bases, starts, "acceptor"), -1)
    )
    is_minor = (
        is_odd_intron
        & (bases[ends] == A)
        & (bases[ends + 1] == T)
        & np.roll((bases[starts - 2] == A) & (bases[starts - 1] == C), -1)
    )
    unknown = np.flatnonzero(bases == UNKNOWN)
    lows, highs = starts - _EDGE * (kinds & INITIAL == 0), ends + _EDGE * (kinds < TERMINAL)
    oddities = np.array([transcript.oddity for transcript in transcripts], object)[given.transcripts]
    reasons = {
        "partial end": ~given.are_whole,
        "in-frame stop or selenocysteine": strand.enclosing_barriers(starts + phases)[1] + 3
        <= given.pieces.sense_ends,
        "unknown bases": np.searchsorted(unknown, lows) < np.searchsorted(unknown, highs),
        "non-canonical intron": is_odd_intron | np.roll(is_odd_intron, 1),
        "AT-AC intron": is_minor | np.roll(is_minor, 1),
    }
    notes = np.full(len(starts), "", object)
    for reason, applies in reasons.items():
        notes[applies] = reason
    # A stop that nothing explains may be a gene finder's mistake, so the rest of that gene is still judged.
    return np.where(np.isin(oddities, ("", "internal stop")), notes, oddities)
