"""Draw coding and non-coding sequence from the annotated genes of some regions."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, Bases, expand
from annot.io.genes import GeneModels, Transcript
from annot.io.genes.intervals import spliced_slice
from annot.io.records import Span
from annot.io.stranded import Loci, read_stranded

_SHORTEST_INTRON = 201
_SHORTEST_CDS = 211


class Stretch(NamedTuple):
    """Sequence that reads 5′ to 3′ through its intervals, which are listed left to right."""

    sequence: str
    strand: int
    intervals: tuple[tuple[int, int], ...]
    gene: str

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self.intervals)

    @property
    def span(self) -> Span:
        return Span(self.sequence, self.intervals[0][0], self.intervals[-1][1])

    def cut(self, first: int, last: int) -> "Stretch":
        return self._replace(intervals=tuple(spliced_slice(self.intervals, self.strand, first, last)))


def distinct(stretches: Iterable[Stretch]) -> list[Stretch]:
    """What isoforms or genes share counts once."""
    return list({stretch[:3]: stretch for stretch in stretches}.values())


def some(stretches: Sequence[Stretch], count: int, random: np.random.Generator) -> list[Stretch]:
    return [stretches[index] for index in random.permutation(len(stretches))[:count]]


class Library:
    """The transcripts, exons and introns that overlap `spans`."""

    def __init__(self, genes: GeneModels, spans: Sequence[Span]) -> None:
        self.genes, self.spans = genes, spans

    @cached_property
    def coding_pieces(self) -> list[Stretch]:
        """Each transcript's CDS pieces, from the first whole codon on and without the stop codon."""
        pieces = []
        for transcript, cds in self._coding:
            sense = cds.cut(0, cds.length - 3 * transcript.has_stop).intervals[:: cds.strand]
            for interval, phase in zip(sense, transcript.phases[:: cds.strand].tolist(), strict=False):
                pieces.append(cds._replace(intervals=(interval,)).cut(phase, interval[1] - interval[0]))
        return pieces

    def coding_starts(self, length: int) -> list[Stretch]:
        """The first bases of each spliced CDS of over 210 nt, after the ATG, which would give the label away."""
        return [
            cds.cut(3, 3 + length) for t, cds in self._coding if t.has_start and cds.length >= _SHORTEST_CDS
        ]

    @cached_property
    def _coding(self) -> list[tuple[Transcript, Stretch]]:
        return [
            (t, Stretch(t.sequence, t.strand, tuple(map(tuple, t.cds.tolist())), t.gene))
            for t in self.genes.transcripts(self.spans)
            if len(t.cds) and not t.oddity and not t.frame_inferred
        ]

    def parts(self, kind: Literal["exon", "intron"]) -> list[Stretch]:
        columns = (column.tolist() for column in self.genes.parts(kind, self.spans)[:5])
        return distinct(
            Stretch(self.spans[piece].sequence, strand, ((start, end),), gene)
            for piece, start, end, strand, gene in zip(*columns, strict=True)
        )

    @cached_property
    def introns(self) -> list[Stretch]:
        return [intron for intron in self.parts("intron") if intron.length >= _SHORTEST_INTRON]

    def intron_fragments(self, lengths: Array, random: np.random.Generator) -> list[Stretch]:
        """One of each length from a random place in a random intron of over 200 nt, if it meets no exon."""
        return self.clear_of("exon", fragments_of(self.introns, lengths, random))

    def intergenic_fragments(self, lengths: Array, random: np.random.Generator) -> list[Stretch]:
        """The same outside all transcripts. Each stands for a gene of its own."""
        regions = [Stretch(name, 1, ((start, end),), "") for name, start, end in self.spans]
        drawn = fragments_of(regions, lengths, random, by_length=True)
        inside = set(self.genes.overlapping([one.span for one in drawn])[0].tolist())
        return [one._replace(gene=str(one.span)) for row, one in enumerate(drawn) if row not in inside]

    def clear_of(self, kind: Literal["exon", "cds"], stretches: Sequence[Stretch]) -> list[Stretch]:
        touching = set(self.genes.parts(kind, [stretch.span for stretch in stretches]).pieces.tolist())
        return [stretch for row, stretch in enumerate(stretches) if row not in touching]

    def read(self, stretches: Sequence[Stretch], width: int) -> tuple[Bases, Array]:
        """A row of bases for each that has no unknown base, padded to `width` with those, and its gene."""
        names = list(self.genes.genome.lengths)
        ranks = {name: rank for rank, name in enumerate(names)}
        table = [(ranks[s.sequence], *pair, s.strand) for s in stretches for pair in s.intervals[:: s.strand]]
        loci = Loci(*np.array(table, np.int64).reshape(-1, 4).T)
        bases, starts, ends = read_stranded(self.genes.genome, names, loci)
        is_filled = np.arange(width) < np.array([stretch.length for stretch in stretches])[:, None]
        rows = np.full(is_filled.shape, dna.UNKNOWN, np.uint8)
        rows[is_filled] = bases[expand(starts, ends)[1]]
        is_known = ((rows < dna.UNKNOWN) == is_filled).all(axis=1)
        return rows[is_known], np.array([stretch.gene for stretch in stretches], object)[is_known]


def fragments_of(
    stretches: Sequence[Stretch], lengths: Array, random: np.random.Generator, *, by_length: bool = False
) -> list[Stretch]:
    """A fragment of each length, where it fits in the stretch that is drawn for it."""
    if not stretches:
        return []
    sizes = np.array([stretch.length for stretch in stretches])
    homes = random.choice(len(sizes), len(lengths), p=sizes / sizes.sum() if by_length else None)
    fits = sizes[homes] >= lengths
    homes, lengths = homes[fits], lengths[fits]
    firsts = random.integers(sizes[homes] - lengths + 1)
    cuts = np.column_stack([homes, firsts, firsts + lengths]).tolist()
    return distinct(stretches[home].cut(first, last) for home, first, last in cuts)
