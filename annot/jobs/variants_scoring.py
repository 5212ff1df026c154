"""Match a batch of variants to exons, and give each allele one verdict per gene."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array
from annot.io.genes import GeneModels, Parts
from annot.io.genes.intervals import MASK, SHIFT, OverlapIndex, merge_keys
from annot.io.records import Span
from annot.io.stranded import Loci, read_stranded
from annot.io.vcf import Variants
from annot.splicing.edits import Alleles, Edits, place_edits
from annot.splicing.enhancers import EnhancerModel
from annot.splicing.windows import ACCEPTOR, DONOR, Exons

# An indel that is spelled this far from an exon can still slide along a repeat into its splice site.
_INDEL_REACH = dna.MARGIN - 6
_QUERY_GAP = 2_000  # Variants this close together ask for their exons at once.


class Verdict(IntEnum):
    """Of one allele in one exon. Where a gene's isoforms differ, the highest stands."""

    OUTSIDE = 0
    NOT_BASES = 1
    OVER_THE_END = 2
    SCORED = 3
    SPLICE_SITE = 4
    WRONG_REF = 5


class Entries(NamedTuple):
    """A row per allele and gene, sorted by both. The numbers mean something only where it was SCORED."""

    variants: Array
    genes: Array
    verdicts: Array
    deltas: Array
    turnover: Array  # hexamers lost and gained


def score_variants(
    model: EnhancerModel, genes: GeneModels, names: Sequence[str], sequences: Array, variants: Variants
) -> Entries:
    """`sequences` has each variant's index into `names`, or -1 to leave it out."""
    chosen, owners, loci, parts = _pair_with_exons(genes, names, sequences, variants)
    exons = Exons(*read_stranded(genes.genome, names, loci), parts.has_acceptor, parts.has_donor)
    own, alleles = loci.take(owners), variants.alleles.take(chosen)
    offsets = np.where(
        own.strands > 0, variants.starts[chosen] - own.starts, own.ends - variants.ends[chosen]
    )
    edits, agrees = place_edits(exons, owners, own.strands, offsets, alleles)
    verdicts = _verdicts(exons.take(owners), edits, agrees, _are_bases(alleles))

    deltas, is_scored = np.zeros(len(chosen)), verdicts == Verdict.SCORED
    deltas[is_scored] = model.activity.deltas(exons, edits.take(is_scored))
    gene_names, gene_numbers = np.unique(parts.genes, return_inverse=True)
    groups = chosen * len(gene_names) + gene_numbers[owners]
    ranks = 8 * verdicts + 2 * exons.site_counts[owners] + np.abs(deltas)
    order = np.lexsort((-ranks, groups))
    best = order[(np.diff(groups[order], prepend=-1) != 0) & (verdicts[order] != Verdict.OUTSIDE)]

    turnover = np.zeros((len(best), 2), np.int64)
    scored = edits.take(best[is_scored[best]])
    turnover[is_scored[best]] = model.activity.turnover(exons, scored, model.enhancer_prominence)
    return Entries(chosen[best], parts.genes[owners[best]], verdicts[best], deltas[best], turnover)


def _pair_with_exons(
    genes: GeneModels, names: Sequence[str], sequences: Array, variants: Variants
) -> tuple[Array, Array, Loci, Parts]:
    """The variant and the exon of each pair that may touch, and those exons."""
    rows, alleles = np.flatnonzero(sequences >= 0), variants.alleles
    is_indel = alleles.ref_ends - alleles.ref_starts != alleles.alt_ends - alleles.alt_starts
    reach = np.where(is_indel, _INDEL_REACH, -ACCEPTOR.start)

    def keys(coordinates: Array) -> Array:
        return np.asarray((sequences[rows] << SHIFT) + coordinates[rows].clip(0, MASK - 1))

    firsts, lasts = merge_keys(keys(variants.starts - _QUERY_GAP), keys(variants.ends + _QUERY_GAP))
    bounds = zip((firsts >> SHIFT).tolist(), (firsts & MASK).tolist(), (lasts & MASK).tolist(), strict=True)
    parts = genes.parts("exon", [Span(names[sequence], start, end) for sequence, start, end in bounds])
    # A long exon is listed for each span that it overlaps; keying by span pairs it once all the same.
    spans = (np.searchsorted(firsts, keys(variants.starts), "right") - 1) << SHIFT
    starts, ends = ((parts.pieces << SHIFT) + edges for edges in (parts.starts, parts.ends))
    lefts, rights = (
        spans + (keys(edges) & MASK) for edges in (variants.starts - reach, variants.ends + reach)
    )
    queries, found = OverlapIndex.of(starts, ends).overlaps(lefts, rights)
    used, owners = np.unique(found, return_inverse=True)
    parts = Parts(*(column[used] for column in parts))
    return rows[queries], owners, Loci(firsts[parts.pieces] >> SHIFT, *parts[1:4]), parts


def _are_bases(alleles: Alleles) -> Array:
    """False for symbolic, missing and empty alleles, and for those with an unknown base."""
    unknown = np.append(0, np.cumsum(alleles.letters == dna.UNKNOWN))
    refs, alts = (alleles.ref_starts, alleles.ref_ends), (alleles.alt_starts, alleles.alt_ends)
    return np.asarray(np.all([(unknown[a] == unknown[b]) & (a < b) for a, b in (refs, alts)], axis=0))


def _verdicts(exons: Exons, edits: Edits, agrees: Array, are_bases: Array) -> Array:
    """Row i of each argument is the same pair."""
    lengths = exons.ends - exons.starts

    def touches(first: Array | int, last: Array | int) -> Array:
        return np.asarray((edits.starts < last) & (edits.reaches > first))

    at_site = (exons.has_acceptor & touches(ACCEPTOR.start, ACCEPTOR.stop)) | (
        exons.has_donor & touches(lengths + DONOR.start, lengths + DONOR.stop)
    )
    rules = (
        (~(at_site | touches(0, lengths)), Verdict.OUTSIDE),
        (~agrees, Verdict.WRONG_REF),
        (~are_bases, Verdict.NOT_BASES),
        (at_site, Verdict.SPLICE_SITE),
        ((edits.starts < 0) | (edits.reaches > lengths), Verdict.OVER_THE_END),
    )
    return np.select(
        [holds for holds, _ in rules], [int(verdict) for _, verdict in rules], int(Verdict.SCORED)
    )
