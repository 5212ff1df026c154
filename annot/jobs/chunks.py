"""Cut regions into chunks of work, and lay each chunk's sequence out as one array."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.io.genome import Genome
from annot.io.records import Span

CHUNK_SIZE = 2_000_000


def plan_chunks(
    regions: Iterable[Span], size: int = CHUNK_SIZE, overhead: int = dna.MARGIN
) -> Iterator[list[Span]]:
    """Group short spans and cut long ones into about `size` bases, each span costing `overhead` more."""
    spans: list[Span] = []
    filled = 0
    for sequence, first, last in regions:
        for start in range(first, last, size):
            span = Span(sequence, start, min(start + size, last))
            if spans and filled + span.end - span.start > size:
                yield spans
                spans, filled = [], 0
            spans.append(span)
            filled += span.end - span.start + overhead
    if spans:
        yield spans


class Chunk:
    """Spans of a genome laid end to end, with dna.MARGIN unknown bases around each.

    One pass of the models then serves a thousand tiny contigs. A *position* is an index into `bases`,
    a *coordinate* is on a sequence of the genome, and a *piece* is an index into `spans`.
    """

    def __init__(self, genome: Genome, spans: Sequence[Span], *, skip_masked: bool = False) -> None:
        self.spans = spans
        self._starts = np.array([span.start for span in spans], np.int64)
        lengths = np.array([span.end - span.start for span in spans], np.int64)
        self.offsets = np.cumsum(lengths + dna.MARGIN) - lengths
        spacer = "N" * dna.MARGIN
        text = spacer.join(["", *(genome.text(*span) for span in spans), ""])
        self.bases = dna.encode(text, skip_masked=skip_masked)

    @cached_property
    def mirrored(self) -> Bases:
        return dna.reverse_complement(self.bases)

    def strand(self, strand: int) -> Bases:
        return self.bases if strand > 0 else self.mirrored

    def orient(self, strand: int, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Convert intervals of `bases` to intervals of `strand(strand)`, or back."""
        return (starts, ends) if strand > 0 else dna.mirror(starts, ends, len(self.bases))

    def positions(self, pieces: Array, coordinates: Array) -> Array:
        return np.asarray(coordinates - self._starts[pieces] + self.offsets[pieces])

    def pieces(self, positions: Array) -> Array:
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def coordinates(self, pieces: Array, positions: Array) -> Array:
        return np.asarray(positions - self.offsets[pieces] + self._starts[pieces])
