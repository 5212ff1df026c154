"""The training genome, cut into folds of whole regions, with the truth on each strand."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.exons.candidates import Pieces
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.records import Span
from annot.jobs.chunks import Chunk, plan_tasks
from annot.jobs.pieces import GenePieces, gene_pieces, transcripts_by_span
from annot.strand import Duplex, Strand

FOLDS = 5
HELD_OUT = 0  # the fold that sets calibration and thresholds, and gives the card's figures
MOST_BASES = 250_000_000  # a larger genome is sampled, which bounds time and memory
FEWEST_EXONS = 150


class Folds:
    """Deals out whole short sequences, and long ones in blocks, by a hash of their names."""

    def __init__(self, genome: Genome) -> None:
        self._lengths = genome.lengths
        self._total = sum(genome.lengths.values())
        self._block = int(np.clip(self._total // 40, 20_000, 1_000_000))

    def of(self, sequence: str, coordinate: int) -> int:
        return (zlib.crc32(sequence.encode()) + coordinate // self._block) % FOLDS

    def is_held_out(self, sequence: str, coordinate: int) -> bool:
        return self.of(sequence, coordinate) == HELD_OUT

    def blocks(self) -> list[Span]:
        spans = [
            Span(name, start, min(start + self._block, length))
            for name, length in self._lengths.items()
            for start in range(0, length, self._block)
        ]
        chosen = np.random.default_rng(0).random(len(spans)) < MOST_BASES / self._total
        return [span for span, is_chosen in zip(spans, chosen, strict=True) if is_chosen]


@dataclass
class Sample:
    """Blocks of one fold, laid end to end."""

    chunk: Chunk
    fold: int
    genes: dict[int, GenePieces]
    truth: dict[int, Pieces]  # distinct CDS pieces
    weights: Array  # of each block, set by `weigh_for_prevalence`

    def duplex(self) -> Duplex:
        """Made anew each time, since its indexes are ten times the size of the bases."""
        return Duplex(self.chunk.bases, self.chunk.offsets)

    def weights_at(self, sign: int, starts: Array) -> Array:
        return self.weights[self.chunk.pieces(self.chunk.orient(sign, starts, starts + 1)[0])]

    def coding_frames(self, sign: int) -> Array:
        """Bit f of each position is set where it codes in frame f."""
        frames = np.zeros(len(self.chunk.bases), np.uint8)
        for start, end, phase in zip(
            *(column.tolist() for column in self.genes[sign].pieces[:3]), strict=True
        ):
            frames[start:end] |= 1 << (start + phase) % 3
        return frames

    def short_exons(self, sign: int) -> Pieces:
        return self.truth[sign].take(self.truth[sign].are_short_internal)


class Side(NamedTuple):
    sample: Sample
    sign: int
    strand: Strand


def sides(samples: Sequence[Sample]) -> Iterator[Side]:
    for sample in samples:
        for sign, strand in sample.duplex().strands.items():
            yield Side(sample, sign, strand)


def known_bases(samples: Sequence[Sample]) -> int:
    return sum(int(np.count_nonzero(sample.chunk.bases < 4)) for sample in samples)


def load_samples(genome: Genome, genes: GeneModels, folds: Folds) -> list[Sample]:
    samples = []
    blocks = folds.blocks()
    for fold in range(FOLDS):
        for spans, _ in plan_tasks(
            (block for block in blocks if folds.of(block.sequence, block.start) == fold), genome.lengths
        ):
            chunk = Chunk(genome, spans)
            usable = [
                (t, home)
                for t, home in zip(*transcripts_by_span(genes, spans), strict=True)
                if not t.oddity and not t.frame_inferred
            ]
            found = gene_pieces(chunk, [t for t, _ in usable], [home for _, home in usable])
            truth = {sign: one.pieces.take(one.are_whole).distinct() for sign, one in found.items()}
            samples.append(Sample(chunk, fold, found, truth, np.ones(len(spans))))
    counts = np.bincount([s.fold for s in samples], [_exons_per_block(s).sum() for s in samples], FOLDS)
    if counts.sum() < FEWEST_EXONS or counts.min() < 5:
        raise AnnotError(
            f"The genes have {counts.sum():.0f} internal coding exons of up to 192 nt, {counts.min():.0f} in the "
            f"poorest fifth of the genome. Training needs {FEWEST_EXONS}, spread out: give more genes with CDS rows."
        )
    return samples


def _exons_per_block(sample: Sample) -> Array:
    starts = [sample.chunk.orient(sign, *sample.short_exons(sign)[:2])[0] for sign in (1, -1)]
    return np.bincount(sample.chunk.pieces(np.concatenate(starts)), minlength=len(sample.chunk.spans))


class Prevalence(NamedTuple):
    """Short internal exons per Mb."""

    training: float
    calibrated: float
    odds_shift: float  # what weighting the blocks could not do


def weigh_for_prevalence(samples: Sequence[Sample], wanted: float | None) -> Prevalence:
    """Weight gene-poor blocks up, or down, until the training set has the wanted density of exons.

    Shifting every candidate's odds instead would leave gene-rich regions underconfident.
    """
    exons = np.concatenate([_exons_per_block(sample) for sample in samples])
    megabases = (
        np.concatenate([np.add.reduceat(s.chunk.bases < 4, s.chunk.offsets, dtype=np.int64) for s in samples])
        / 1e6
    )
    own = exons.sum() / megabases.sum()
    wanted = wanted or own
    richness = (exons + 0.02 * own) / (megabases + 0.02) / own + 0.2
    tilts = np.power(richness, np.linspace(-1, 1, 201)[:, None])
    densities = (tilts @ exons) / (tilts @ megabases)
    best = np.argmin(np.abs(densities - wanted))
    weights = tilts[best] * exons.sum() / (tilts[best] @ exons)
    for sample, block_weights in zip(
        samples, np.split(weights, np.cumsum([len(s.weights) for s in samples])), strict=False
    ):
        sample.weights = block_weights
    return Prevalence(float(own), float(wanted), float(np.log(wanted / densities[best])))
