"""Decide which edits the judged transcripts of one strand get."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Bases, count_overlaps
from annot.exons.candidates import Pieces
from annot.exons.repair import best_chain
from annot.io.genes import Transcript
from annot.jobs.judging import Judged, Known
from annot.jobs.pieces import GenePieces

# Alone, a piece goes below the first probability and comes in above the second. An input that gives a gene
# several isoforms has evidence of alternative splicing, where real exons are weak, so it gets more credit.
ONE_ISOFORM, SEVERAL_ISOFORMS = (0.3, 0.5), (0.05, 0.9)
CONSIDER_ABOVE = 0.1  # a weaker piece does not come in even to keep the frame for another edit
_LOCKED = 1e4  # the worth of a piece that must stay


class Change(NamedTuple):
    """An edit, as rows of the hypotheses; -1 where there is no old piece, or no new one."""

    old: int
    new: int


def choose_changes(
    bases: Bases, judged: Judged, given: GenePieces, transcripts: Sequence[Transcript], known: Known
) -> list[Change]:
    found, pieces, count = judged.hypotheses, judged.pieces, len(judged.notes)
    is_own = np.arange(len(judged.probabilities)) < count
    # Only a frame's share of a piece's probability speaks for keeping it in that frame.
    shares = np.exp(found.frame_odds)
    is_locked = np.zeros_like(is_own)
    is_locked[:count] = (judged.notes != "") | (count_overlaps(*known.introns, *given.pieces[:2]) > 0)
    usable = np.flatnonzero(is_own | (judged.is_open & (judged.probabilities > CONSIDER_ABOVE)))
    usable = usable[np.argsort(found.transcripts[usable], kind="stable")]
    sizes = np.unique(given.transcripts, return_counts=True)[1]
    have_isoforms = count_overlaps(*known.introns, *given.extents) >= sizes

    changes = []
    groups = np.split(usable, np.flatnonzero(np.diff(found.transcripts[usable], prepend=-1)))[1:]
    for rows, has_isoforms in zip(groups, have_isoforms, strict=True):
        transcript, own = transcripts[found.transcripts[rows[0]]], is_own[rows]
        worths = judged.probabilities[rows] - np.where(
            own, *(SEVERAL_ISOFORMS if has_isoforms else ONE_ISOFORM)
        )
        worths = np.where(is_locked[rows], _LOCKED, np.minimum(worths, worths * shares[rows]))
        if ((worths < 0) == own).any() and not transcript.frame_inferred and not transcript.oddity:
            chain = rows[best_chain(bases, pieces.take(rows), worths, np.where(own, rows - rows[0], -1))]
            changes += _differences(pieces, rows[own].tolist(), chain.tolist())
    return changes


def _differences(pieces: Pieces, old: list[int], new: list[int]) -> list[Change]:
    """A new piece that overlaps a dropped one is a shift of it. A new frame just follows from the edits."""
    before, after = (
        {(int(pieces.starts[row]), int(pieces.ends[row])): row for row in rows} for rows in (old, new)
    )
    dropped, changes = {ends: row for ends, row in before.items() if ends not in after}, []
    for (start, end), row in after.items():
        if (start, end) not in before:
            overlapped = next((ends for ends in dropped if ends[0] < end and start < ends[1]), (0, 0))
            changes.append(Change(dropped.pop(overlapped, -1), row))
    return changes + [Change(row, -1) for row in dropped.values()]
