"""Gene models' CDS pieces, placed on a chunk's strands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.exons.candidates import INITIAL, TERMINAL, Pieces
from annot.io.genes import GeneModels, Transcript
from annot.io.records import Span
from annot.jobs.chunks import Chunk


class GenePieces(NamedTuple):
    """One strand's pieces, transcript by transcript and 5′ to 3′."""

    pieces: Pieces
    transcripts: Array  # indexes into the list that was placed
    ranks: Array  # the piece's row in Transcript.cds
    are_whole: Array  # False at the open end of a partial gene

    @property
    def extents(self) -> tuple[Array, Array]:
        """The start and end of each transcript's CDS."""
        owners = self.transcripts
        return self.pieces.starts[np.diff(owners, prepend=-1) != 0], self.pieces.ends[
            np.diff(owners, append=-1) != 0
        ]

    @property
    def introns(self) -> Array:
        """A row of start and end for each intron between two pieces."""
        return np.asarray(
            np.column_stack([self.pieces.ends[:-1], self.pieces.starts[1:]])[np.diff(self.transcripts) == 0]
        )


def transcripts_by_span(genes: GeneModels, spans: Sequence[Span]) -> tuple[list[Transcript], list[int]]:
    """The transcripts whose CDS overlaps each span, and that span's index."""
    homes, indexes = genes.overlapping(spans)
    pairs = [
        (transcript, home)
        for transcript, home in zip(genes.transcripts_at(indexes), homes.tolist(), strict=True)
        if len(transcript.cds)
        and transcript.cds[0, 0] < spans[home].end
        and transcript.cds[-1, 1] > spans[home].start
    ]
    return [transcript for transcript, _ in pairs], [home for _, home in pairs]


def gene_pieces(
    chunk: Chunk, transcripts: Sequence[Transcript], homes: Sequence[int]
) -> dict[int, GenePieces]:
    """Place each transcript on the chunk's span that `homes` names; pieces outside that span are left out."""
    rows: dict[int, list[tuple[int, ...]]] = {1: [], -1: []}
    for number, (transcript, home) in enumerate(zip(transcripts, homes, strict=True)):
        span, last = chunk.spans[home], len(transcript.cds) - 1
        pieces = list(enumerate(zip(transcript.cds.tolist(), transcript.phases.tolist(), strict=True)))
        for order, (rank, ((start, end), phase)) in enumerate(pieces[:: transcript.strand]):
            if span.start <= start and end <= span.end:
                starts_gene, ends_gene = (
                    order == 0 and transcript.has_start,
                    order == last and transcript.has_stop,
                )
                is_whole = (order > 0 or starts_gene) and (order < last or ends_gene)
                kind = INITIAL * starts_gene + TERMINAL * ends_gene
                rows[transcript.strand].append((home, start, end, phase, kind, number, rank, is_whole))
    placed = {}
    for sign, found in rows.items():
        spans, starts, ends, phases, kinds, numbers, ranks, whole = (
            np.array(found, np.int64).reshape(-1, 8).T.copy()
        )
        starts, ends = chunk.orient(sign, chunk.positions(spans, starts), chunk.positions(spans, ends))
        placed[sign] = GenePieces(Pieces(starts, ends, phases, kinds), numbers, ranks, whole > 0)
    return placed
