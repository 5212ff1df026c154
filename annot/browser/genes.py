"""The user's genes as igv.js draws and finds them."""

from functools import cached_property
from typing import Any

from annot.io.genes import GeneModels, Transcript
from annot.io.records import Span


class GeneTrack:
    def __init__(self, genes: GeneModels) -> None:
        self._genes = genes

    def overlapping(self, span: Span) -> list[dict[str, Any]]:
        return list(map(_drawing, self._genes.transcripts([span])))

    def locate(self, name: str) -> Span | None:
        """Where the gene of this name lies, in any case of letters."""
        return self._spans.get(name.upper())

    @cached_property
    def _spans(self) -> dict[str, Span]:
        sequences = [Span(name, 0, length) for name, length in self._genes.genome.lengths.items()]
        exons = self._genes.parts("exon", sequences)
        spans: dict[str, Span] = {}
        columns = exons.genes, exons.pieces.tolist(), exons.starts.tolist(), exons.ends.tolist()
        for gene, piece, start, end in zip(*columns, strict=True):
            sequence = sequences[piece].sequence
            known = spans.setdefault(gene.upper(), Span(sequence, start, end))
            if known.sequence == sequence and end > known.end:
                spans[gene.upper()] = known._replace(end=end)
        return spans


def _drawing(transcript: Transcript) -> dict[str, Any]:
    exons, cds = transcript.exons.tolist(), transcript.cds.tolist()
    coding = (cds[0][0], cds[-1][1]) if cds else (0, 0)
    return {
        "sequence": transcript.sequence,
        "start": exons[0][0],
        "end": exons[-1][1],
        "strand": "+" if transcript.strand > 0 else "-",
        "fields": {"gene": transcript.gene, "transcript": transcript.id},
        "exons": [_exon_drawing(start, end, *coding) for start, end in exons],
    }


def _exon_drawing(start: int, end: int, coding_start: int, coding_end: int) -> dict[str, int]:
    exon = {"start": start, "end": end, "utr": end <= coding_start or start >= coding_end}
    for key, edge in (("cdStart", coding_start), ("cdEnd", coding_end)):
        if start < edge < end:
            exon[key] = edge
    return exon
