"""Cut regions into chunks of work, and lay each chunk's sequence out as one array."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.io.genome import Genome
from annot.io.records import Span
from annot.strand import Duplex

CHUNK_SIZE = 4_000_000


class Task(NamedTuple):
    """Regions to report on, and the cores that cover them. Regions close enough to share context share a core."""

    regions: list[Span]
    cores: list[Span]


def plan_tasks(
    regions: Iterable[Span], lengths: Mapping[str, int], reach: int = 0, size: int = CHUNK_SIZE
) -> Iterator[Task]:
    """Group short regions and cut long ones, so that each task reads about `size` bases besides its context."""
    task, filled = Task([], []), 0
    for sequence, first, last in regions:
        for start in range(first, last, size):
            region = Span(sequence, start, min(start + size, last))
            if task.cores and filled + region.end - start > size:
                yield task
                task, filled = Task([], []), 0
            task.regions.append(region)
            if task.cores and task.cores[-1].sequence == sequence and start - task.cores[-1].end < 2 * reach:
                filled += region.end - task.cores[-1].end
                task.cores[-1] = task.cores[-1]._replace(end=region.end)
            else:
                _, low, high = widen(region, reach, lengths)
                filled += high - low + dna.MARGIN
                task.cores.append(region)
    if task.cores:
        yield task


def record_batches(
    records: Iterable[tuple[str, str]], size: int, overhead: int
) -> Iterator[list[tuple[str, str]]]:
    """Group (name, text) records into about `size` bases, each record costing `overhead` more."""
    batch, filled = [], 0
    for record in records:
        batch.append(record)
        filled += len(record[1]) + overhead
        if filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def widen(span: Span, reach: int, lengths: Mapping[str, int]) -> Span:
    return Span(span.sequence, max(span.start - reach, 0), min(span.end + reach, lengths[span.sequence]))


def covering(spans: Sequence[Span], homes: Array, starts: Array, ends: Array) -> list[Span]:
    """The spans, each stretched over the intervals that have it as their home."""
    lows, highs = np.array([span[1:] for span in spans]).T
    np.minimum.at(lows, homes, starts)
    np.maximum.at(highs, homes, ends)
    return list(map(Span, (span.sequence for span in spans), lows.tolist(), highs.tolist()))


class Chunk:
    """Spans of a genome laid end to end, with dna.MARGIN unknown bases around each.

    One pass of the models then serves a thousand tiny contigs. A *position* is an index into `bases`,
    a *coordinate* is on a sequence of the genome, and a *piece* is an index into `spans`.
    """

    def __init__(self, genome: Genome, spans: Sequence[Span], *, skip_masked: bool = False) -> None:
        self.spans = spans
        self._starts = np.array([span.start for span in spans], np.int64)
        self.bases, self.offsets, _ = dna.join(
            [genome.text(*span) for span in spans], skip_masked=skip_masked
        )
        self.duplex = Duplex(self.bases, self.offsets)
        self.orient = self.duplex.orient

    def strand(self, strand: int) -> Bases:
        return self.duplex.strands[strand].bases

    def positions(self, pieces: Array, coordinates: Array) -> Array:
        return np.asarray(coordinates - self._starts[pieces] + self.offsets[pieces])

    def pieces(self, positions: Array) -> Array:
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def coordinates(self, pieces: Array, positions: Array) -> Array:
        return np.asarray(positions - self.offsets[pieces] + self._starts[pieces])

    def names(self, pieces: Array) -> list[str]:
        return [self.spans[piece].sequence for piece in pieces.tolist()]


class Territory:
    """A task's regions as positions of its chunk, whose spans hold the cores one for one."""

    def __init__(self, chunk: Chunk, task: Task) -> None:
        homes, home = [], 0
        for region in task.regions:
            while task.cores[home].sequence != region.sequence or task.cores[home].end < region.end:
                home += 1
            homes.append(home)
        bounds = np.array([region[1:] for region in task.regions])
        self.bounds = chunk.positions(np.array(homes)[:, None], bounds).ravel()

    def holds(self, positions: Array) -> Array:
        return np.asarray(np.searchsorted(self.bounds, positions, side="right") % 2 == 1)

    def count(self, flags: Array) -> int:
        return sum(
            int(np.count_nonzero(flags[start:end])) for start, end in self.bounds.reshape(-1, 2).tolist()
        )
