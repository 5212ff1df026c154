"""`annot score`: the coding probability of whole sequences or intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, sigmoid
from annot.coding.fragments import SHORTEST, FragmentModel
from annot.io.genome import Genome, read_records
from annot.io.regions import read_bed
from annot.jobs.chunks import record_batches
from annot.jobs.elements import ElementOptions, SequenceElement, sequence_elements
from annot.jobs.inputs import GenomeLike, PathLike, open_genome
from annot.jobs.parallel import run_in_order
from annot.model import Model, ModelLike
from annot.splicing.sites import has_consensus
from annot.strand import Strand

_BATCH_BASES = 1_000_000
_FRAMES = (1, 2, 3, -1, -2, -3)
# One codon in about 450 is a stop in genes, and one in 21 elsewhere.
_CLOSING_STOP = np.log(21 / 450)


class Score(NamedTuple):
    """A probability is None where the sequence is too short, or holds an unknown base."""

    id: str
    length: int
    coding: float | None  # at even odds, when the first base starts a codon
    best_frame: int | None  # 1 to 3 by the first codon's start; negative on the reverse complement
    best_coding: float | None


def score(
    fasta: GenomeLike,
    *,
    bed: PathLike | None = None,
    model: ModelLike = "human",
    aliases: PathLike | None = None,
    threads: int = 1,
) -> Iterator[Score]:
    """Score each record of a FASTA file, or each interval of `bed` on it, in order."""
    fragments = Model.load(model).fragments
    for scores in run_in_order(
        lambda batch: _score_batch(fragments, batch),
        record_batches(_records(fasta, bed, aliases), _BATCH_BASES, 20),
        threads,
    ):
        yield from scores


def score_enhancers(
    fasta: GenomeLike,
    *,
    bed: PathLike | None = None,
    model: ModelLike = "human",
    aliases: PathLike | None = None,
    options: ElementOptions = ElementOptions(),  # noqa: B008 (frozen)
) -> Iterator[SequenceElement]:
    """List the enhancers of each record or interval, taken as one exon."""
    return sequence_elements(Model.load(model).enhancers, _records(fasta, bed, aliases), options)


def _records(fasta: GenomeLike, bed: PathLike | None, aliases: PathLike | None) -> Iterator[tuple[str, str]]:
    if bed is None:
        yield from read_records(fasta.path if isinstance(fasta, Genome) else fasta)
        return
    genome = open_genome(fasta)
    for span, name, strand in read_bed(bed, genome, aliases):
        text = genome.text(*span) if strand > 0 else dna.decode(dna.reverse_complement(genome.bases(*span)))
        yield name if name not in ("", ".") else f"{span.sequence}:{span.start + 1}-{span.end}", text


def _score_batch(model: FragmentModel, batch: list[tuple[str, str]]) -> list[Score]:
    bases, starts, ends = dna.join([text for _, text in batch], gap=8)
    unknown = np.flatnonzero(bases == dna.UNKNOWN)
    is_known = unknown[np.searchsorted(unknown, starts)] >= ends
    columns = []
    for strand, (firsts, lasts) in (
        (bases, (starts, ends)),
        (dna.reverse_complement(bases), dna.mirror(starts, ends, len(bases))),
    ):
        indexed = Strand(strand)
        columns += [_frame_logits(model, indexed, firsts + shift, lasts) for shift in range(3)]
    logits = np.where(is_known, columns, np.nan)
    best = np.nan_to_num(logits, nan=-np.inf, neginf=-np.inf).argmax(axis=0)
    probabilities = sigmoid(logits.astype(np.float64))
    rows = zip(
        batch,
        probabilities[0].tolist(),
        best.tolist(),
        probabilities[best, np.arange(len(best))].tolist(),
        strict=True,
    )
    return [
        Score(name, len(text), None, None, None)
        if np.isnan(first)
        else Score(name, len(text), first, _FRAMES[frame] if top else None, top)
        for (name, text), first, frame, top in rows
    ]


def _frame_logits(model: FragmentModel, strand: Strand, starts: Array, ends: Array) -> Array:
    """A stop rules a frame out, unless it is the last codon: that is how a gene ends."""
    bases, stops = strand.bases, strand.enclosing_barriers(starts)[1]
    is_closed, is_interrupted = stops + 3 == ends, stops + 3 < ends
    # Without its stop, a fragment keeps the shortest length that can be scored.
    sense_ends = np.where(is_closed & (stops - starts >= SHORTEST), stops, ends)
    logits = np.where(ends - starts >= SHORTEST, -np.inf, np.nan)
    rows = np.flatnonzero(~is_interrupted)
    logits[rows] = model.logits(bases, starts[rows], sense_ends[rows])
    return np.asarray(logits + _CLOSING_STOP * (is_closed & ~has_consensus(bases, starts, "start")))
