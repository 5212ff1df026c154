"""Judge and repair the transcripts of one strand of a chunk."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, sigmoid
from annot.dna import UNKNOWN
from annot.exons import repair
from annot.exons.candidates import INITIAL, TERMINAL, Pieces
from annot.exons.judge import Hypotheses, Judge, hypotheses
from annot.exons.model import Scored
from annot.io.genes import Transcript
from annot.jobs.pieces import GenePieces
from annot.splicing.sites import has_consensus
from annot.strand import Strand

_EDGE = 8  # a site cannot be scored if an unknown base is this near


class Change(NamedTuple):
    """An edit, as indexes into the hypotheses; -1 where there is no old piece, or no new one."""

    old: int
    new: int


class Known(NamedTuple):
    """The starts and ends of what any transcript of the input has on this strand."""

    cds: tuple[Array, Array]
    introns: tuple[Array, Array]


class Judged(NamedTuple):
    hypotheses: Hypotheses
    pieces: Pieces
    probabilities: Array
    notes: Array  # why a given piece is not judged, or ""
    is_news: Array  # an alternative that no transcript of the input has, in an intron that is judged
    changes: list[Change]


def judge_strand(
    judge: Judge,
    strand: Strand,
    scored: Scored,
    given: GenePieces,
    transcripts: Sequence[Transcript],
    known: Known,
    *,
    may_edit: bool,
) -> Judged:
    bases = strand.bases
    found = hypotheses(scored, given.pieces, given.transcripts)
    pieces, probabilities = scored.pieces.take(found.rows), sigmoid(judge.network(found.evidence))
    notes = _reasons_not_to_judge(strand, given, transcripts)
    count = len(notes)

    # The piece before each alternative. An alternative is no news where it would touch what is not judged.
    places = (given.transcripts << 36) + given.pieces.starts
    before = np.searchsorted(places, (found.transcripts << 36) + pieces.starts, side="right") - 1
    after = np.minimum(before + 1, count - 1)
    is_odd = np.isin(notes, ("", "partial end"), invert=True)
    is_news = ~(is_odd[before] | is_odd[after])
    is_news &= ~np.isin((pieces.starts << 24) + pieces.ends, (known.cds[0] << 24) + known.cds[1])
    is_news[:count] = False
    for row in np.flatnonzero(found.fit & is_news).tolist():
        start, end, phase = pieces.starts[row], pieces.ends[row], pieces.phases[row]
        upstream_end, downstream_start = pieces.ends[before[row]], pieces.starts[after[row]]
        is_news[row] = min(start - upstream_end, downstream_start - end) >= repair.SHORTEST_INTRON and not (
            repair.splices_to_stop(bases, upstream_end, start, phase)
            or repair.splices_to_stop(bases, end, downstream_start, pieces.phases[after[row]])
        )

    changes = []
    if may_edit:
        worths = probabilities - np.where(
            np.arange(len(probabilities)) < count, repair.REMOVE_BELOW, repair.INSERT_ABOVE
        )
        worths[:count][(notes != "") | _are_alternative(given.pieces, *known.introns)] = repair.LOCKED
        usable = np.flatnonzero(
            (np.arange(len(worths)) < count) | (is_news & (probabilities > repair.CONSIDER_ABOVE))
        )
        usable = usable[np.argsort(found.transcripts[usable], kind="stable")]
        for rows in np.split(usable, np.flatnonzero(np.diff(found.transcripts[usable])) + 1) if count else []:
            is_own = rows < count
            could_gain = (worths[rows] * np.where(is_own, -1, 1) > 0).any()
            transcript = transcripts[found.transcripts[rows[0]]]
            if could_gain and not transcript.frame_inferred and not transcript.oddity:
                ranks = np.where(is_own, rows - rows[0], -1)
                chain = rows[repair.best_chain(bases, pieces.take(rows), worths[rows], ranks)]
                changes += _differences(pieces, rows[is_own].tolist(), chain.tolist())
    return Judged(found, pieces, probabilities, notes, is_news, changes)


def _reasons_not_to_judge(strand: Strand, given: GenePieces, transcripts: Sequence[Transcript]) -> Array:
    bases, (starts, ends, phases, kinds) = strand.bases, given.pieces
    has_next = np.diff(given.transcripts, append=-1) == 0
    is_odd_intron = has_next & ~(
        has_consensus(bases, ends, "donor") & np.roll(has_consensus(bases, starts, "acceptor"), -1)
    )
    is_minor = (
        is_odd_intron
        & (bases[ends] == 0)
        & (bases[ends + 1] == 3)
        & np.roll((bases[starts - 2] == 0) & (bases[starts - 1] == 1), -1)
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


def _are_alternative(pieces: Pieces, starts: Array, ends: Array) -> Array:
    """Whether one of the introns holds some of the piece. The input then knows it to be optional,
    and optional exons are weak by nature."""
    order = np.argsort(starts)
    furthest = np.maximum.accumulate(np.append(-1, ends[order]))
    return np.asarray(furthest[np.searchsorted(starts[order], pieces.ends)] > pieces.starts)


def _differences(pieces: Pieces, old: list[int], new: list[int]) -> list[Change]:
    """A new piece that overlaps a dropped one is a shift of it."""
    dropped, changes = [row for row in old if row not in new], []
    for row in (row for row in new if row not in old):
        overlapped = [
            o for o in dropped if pieces.starts[o] < pieces.ends[row] and pieces.starts[row] < pieces.ends[o]
        ]
        changes.append(Change(overlapped[0] if overlapped else -1, row))
        dropped = [o for o in dropped if o not in overlapped[:1]]
    return changes + [Change(row, -1) for row in dropped]
