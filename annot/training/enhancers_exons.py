"""The annotated exons that both enhancer models learn from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.io.genes import GeneModels, Parts
from annot.io.genome import Genome
from annot.io.records import Span
from annot.io.stranded import Loci, read_stranded
from annot.splicing.windows import Exons

MOST_EXONS = 60_000  # a larger annotation is sampled by gene, which bounds time and memory
FEWEST_INTERNAL_EXONS = 50

IsHeldOut = Callable[[str, int], bool]


class AnnotatedExons(NamedTuple):
    """Distinct exons of spliced or coding transcripts; row i of each field is the same exon."""

    names: list[str]  # of the sequences that `loci` refers to
    loci: Loci
    exons: Exons
    genes: Array
    is_coding: Array  # It belongs to a coding transcript.

    def held_out(self, loci: Loci, is_held_out: IsHeldOut) -> Array:
        places = zip(loci.sequences.tolist(), loci.starts.tolist(), strict=True)
        return np.array([is_held_out(self.names[sequence], start) for sequence, start in places], bool)


def whole_sequences(genome: Genome) -> list[Span]:
    return [Span(name, 0, length) for name, length in genome.lengths.items()]


def loci_of(parts: Parts) -> Loci:
    """For parts that were asked for by `whole_sequences`."""
    return Loci(parts.pieces, parts.starts, parts.ends, parts.strands)


def annotated_exons(genome: Genome, genes: GeneModels) -> AnnotatedExons:
    names, parts = list(genome.lengths), genes.parts("exon", whole_sequences(genome))
    _, gene_numbers = np.unique(parts.genes.astype(str), return_inverse=True)
    is_sampled = np.random.default_rng(0).random(len(gene_numbers))[gene_numbers] * len(gene_numbers)
    rows = np.flatnonzero(is_sampled < MOST_EXONS)
    rows = rows[np.unique(np.column_stack(loci_of(parts).take(rows)), axis=0, return_index=True)[1]]
    loci = loci_of(parts).take(rows)
    exons = Exons(*read_stranded(genome, names, loci), parts.has_acceptor[rows], parts.has_donor[rows])
    if (internal := np.count_nonzero(exons.site_counts == 2)) < FEWEST_INTERNAL_EXONS:
        raise AnnotError(
            f"The genes have {internal} internal exons and enhancer models need {FEWEST_INTERNAL_EXONS}: "
            "give more spliced genes."
        )
    spans = [Span(names[i], start, end) for i, start, end, _ in np.column_stack(loci).tolist()]
    coding = {
        (transcript.sequence, start, end, transcript.strand)
        for transcript in genes.transcripts(spans)
        if len(transcript.cds) and not transcript.oddity
        for start, end in transcript.exons.tolist()
    }
    is_coding = [(*span, strand) in coding for span, strand in zip(spans, loci.strands.tolist(), strict=True)]
    return AnnotatedExons(names, loci, exons, parts.genes[rows], np.array(is_coding))
