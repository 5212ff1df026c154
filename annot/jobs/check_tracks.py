"""What `annot check` reports on each piece, on the exons it misses, and as hints."""

from collections.abc import Sequence

import numpy as np

from annot.arrays import Array
from annot.exons.model import Scored, unbeaten
from annot.io.genes import Transcript
from annot.io.records import Field, Track
from annot.jobs.exon_track import EVIDENCE, PHASE, PROBABILITY, describe
from annot.jobs.judging import Judged
from annot.jobs.pieces import GenePieces
from annot.jobs.placing import Found
from annot.jobs.repairing import Change

DOUBTFUL_BELOW, SUPPORTED_FROM = 0.3, 0.8
NOT_JUDGED = "not judged"
VERDICT_NAMES = ("supported", "uncertain", "doubtful", NOT_JUDGED)
_WRONG_FRAME = -3  # log odds against the best frame

_OWNERS = (Field("transcript", "text", "The input's transcript"), Field("gene", "text", "Its gene"))
_EDIT = Field("edit", "text", "What repaired.gff3 does about it")
VERDICTS = Track(
    "verdicts",
    "coding_exon",
    "Checked exons",
    "Every CDS piece of the input, with its probability and verdict",
    (
        *_OWNERS,
        Field("position", "text", "first, internal, last or single"),
        PHASE,
        Field("length", "int", "Length in nt"),
        PROBABILITY,
        Field("verdict", "text", "supported, uncertain, doubtful or not judged"),
        Field("note", "text", "Why it is not judged, or that another frame is likelier"),
        _EDIT,
        *EVIDENCE,
    ),
)
MISSED = Track(
    "missed",
    "interior_coding_exon",
    "Missed exons",
    "Likely exons inside the input's introns that fit the reading frame",
    (PROBABILITY, PHASE, *_OWNERS, _EDIT, *EVIDENCE),
)


def verdicts(
    scored: Scored,
    judged: Judged,
    changes: Sequence[Change],
    given: GenePieces,
    transcripts: Sequence[Transcript],
) -> Found:
    rows = np.arange(len(judged.notes))
    found, is_judged = _describe(scored, judged, changes, rows, transcripts), judged.notes == ""
    # The verdict follows the probability as it is printed.
    probabilities = np.where(is_judged, found.values["probability"].astype(np.float64).round(3), np.nan)
    has_previous, has_next = (
        np.diff(given.transcripts, prepend=-1) == 0,
        np.diff(given.transcripts, append=-1) == 0,
    )
    is_misread = (probabilities >= DOUBTFUL_BELOW) & (judged.hypotheses.frame_odds[rows] < _WRONG_FRAME)
    grades = np.select(
        [(probabilities >= SUPPORTED_FROM) & ~is_misread, probabilities >= DOUBTFUL_BELOW, is_judged],
        [0, 1, 2],
        3,
    )
    values = {
        **found.values,
        **{
            f.name: np.where(is_judged, found.values[f.name], "" if f.kind == "text" else np.nan)
            for f in EVIDENCE
        },
        "probability": probabilities,
        "position": np.array(["single", "first", "last", "internal"], object)[2 * has_previous + has_next],
        "length": found.ends - found.starts,
        "verdict": np.array(VERDICT_NAMES, object)[grades],
        "note": np.where(is_misread, "likelier in another frame", judged.notes),
        "index": np.array([transcript.index for transcript in transcripts], np.int64)[given.transcripts],
        "rank": given.ranks,
    }
    return found._replace(values=values)


def missed(
    scored: Scored,
    judged: Judged,
    changes: Sequence[Change],
    transcripts: Sequence[Transcript],
    threshold: float,
) -> Found:
    """Each exon once, under the transcript that it suits best; of overlapping rivals, the likeliest."""
    inserted = np.isin(np.arange(len(judged.is_open)), [new for old, new in changes if old < 0])
    rows = np.flatnonzero(
        inserted | (judged.is_open & judged.hypotheses.fit & (judged.probabilities >= threshold))
    )
    merits = judged.probabilities[rows] + inserted[rows]
    order = np.lexsort((-merits, judged.pieces.keys[rows]))
    order = order[np.diff(judged.pieces.keys[rows][order], prepend=-1) != 0]
    rows = rows[order]
    return _describe(
        scored, judged, changes, rows[unbeaten(*judged.pieces.take(rows)[:2], merits[order])], transcripts
    )


def _describe(
    scored: Scored, judged: Judged, changes: Sequence[Change], rows: Array, transcripts: Sequence[Transcript]
) -> Found:
    edits = np.full(len(judged.probabilities), "", object)
    for old, new in changes:
        edits[old if old >= 0 else new] = "insert" if old < 0 else "remove" if new < 0 else "shift"
    found, owners = (
        describe(scored, judged.hypotheses.rows[rows], judged.probabilities[rows]),
        judged.hypotheses.transcripts[rows],
    )
    names = {
        "transcript": np.array([transcript.id for transcript in transcripts], object)[owners],
        "gene": np.array([transcript.gene for transcript in transcripts], object)[owners],
    }
    return found._replace(values={**found.values, **names, "edit": edits[rows]})
