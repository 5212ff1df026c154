"""Gene models' CDS pieces, placed on a chunk's strands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.exons.candidates import INITIAL, TERMINAL, Pieces
from annot.io.genes import Transcript
from annot.jobs.chunks import Chunk


class GenePieces(NamedTuple):
    """One strand's pieces, transcript by transcript and 5′ to 3′."""

    pieces: Pieces
    transcripts: Array  # indexes into the list that was placed
    ranks: Array  # the piece's row in Transcript.cds
    are_whole: Array  # False at the open end of a partial gene


def gene_pieces(
    chunk: Chunk, transcripts: Sequence[Transcript], homes: Sequence[int] | None = None
) -> dict[int, GenePieces]:
    """Place each transcript on the span that `homes` names, or else on every span that holds a piece whole."""
    spans_of: dict[str, list[int]] = {}
    for index, span in enumerate(chunk.spans):
        spans_of.setdefault(span.sequence, []).append(index)
    rows: dict[int, list[tuple[int, ...]]] = {1: [], -1: []}
    for number, transcript in enumerate(transcripts):
        last = len(transcript.cds) - 1
        along = list(enumerate(zip(transcript.cds.tolist(), transcript.phases.tolist(), strict=True)))[
            :: transcript.strand
        ]
        for home in spans_of[transcript.sequence] if homes is None else [homes[number]]:
            span = chunk.spans[home]
            for order, (rank, ((start, end), phase)) in enumerate(along):
                if span.start <= start and end <= span.end:
                    kind = INITIAL * (order == 0 and transcript.has_start) + TERMINAL * (
                        order == last and transcript.has_stop
                    )
                    is_whole = (order > 0 or transcript.has_start) and (order < last or transcript.has_stop)
                    rows[transcript.strand].append((home, start, end, phase, kind, number, rank, is_whole))
    placed = {}
    for sign, found in rows.items():
        spans, starts, ends, phases, kinds, numbers, ranks, whole = (
            np.array(found, np.int64).reshape(-1, 8).T.copy()
        )
        starts, ends = chunk.orient(sign, chunk.positions(spans, starts), chunk.positions(spans, ends))
        placed[sign] = GenePieces(Pieces(starts, ends, phases, kinds), numbers, ranks, whole > 0)
    return placed
