"""Match a batch of variants to exons, and give each allele one verdict per gene."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from annot import dna
from annot.arrays import Array
from annot.io.genes import GeneModels, Parts
from annot.io.genes.intervals import MASK, SHIFT, OverlapIndex, merge_keys
from annot.io.records import Span
from annot.io.stranded import Loci, read_stranded
from annot.io.vcf_records import Entries, Variants
from annot.splicing.edits import Alleles, Edits, distinct, place_edits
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


def score_variants(
    model: EnhancerModel, genes: GeneModels, names: Sequence[str], sequences: Array, variants: Variants
) -> tuple[Entries, list[str], Array]:
    """The entries, the names of their genes, and each variant's verdict.

    `sequences` has each variant's index into `names`, or -1 to leave it out.
    """
    chosen, owners, loci, parts = _pair_with_exons(genes, names, sequences, variants)
    exons = Exons(*read_stranded(genes.genome, names, loci), parts.has_acceptor, parts.has_donor)
    own, alleles = loci.take(owners), variants.alleles.take(chosen)
    offsets = np.where(
        own.strands > 0, variants.starts[chosen] - own.starts, own.ends - variants.ends[chosen]
    )
    edits, agrees = place_edits(exons, owners, own.strands, offsets, alleles)
    verdicts = _verdicts(exons.take(owners), edits, agrees, _are_bases(variants.alleles)[chosen])

    deltas, scored = np.full(len(chosen), np.nan), np.flatnonzero(verdicts == Verdict.SCORED)
    deltas[scored] = model.activity.deltas(exons, edits.take(scored))
    gene_names, gene_numbers = np.unique(parts.genes, return_inverse=True)
    # Among a gene's exons: the highest verdict, then the most splice sites, then the largest change.
    ranks = 8 * verdicts + 2 * exons.site_counts[owners] + np.fmax(np.abs(deltas), 0)
    best = _best_of_each(chosen * len(gene_names) + gene_numbers[owners], ranks)
    best = best[(verdicts[best] >= Verdict.OVER_THE_END) & (verdicts[best] != Verdict.WRONG_REF)]

    turnover, scored = np.zeros((len(best), 2), np.int64), np.flatnonzero(verdicts[best] == Verdict.SCORED)
    turnover[scored] = model.activity.turnover(exons, edits.take(best[scored]), model.enhancer_prominence)
    by_variant = np.zeros(len(sequences), np.int64)
    np.maximum.at(by_variant, chosen, verdicts)
    return (
        Entries(chosen[best], gene_numbers[owners[best]], deltas[best], turnover),
        gene_names.tolist(),
        by_variant,
    )


def _best_of_each(groups: Array, ranks: Array) -> Array:
    """The row with the highest rank in each group, in the groups' order."""
    order = np.argsort(groups, kind="stable")
    is_first, ranks = np.diff(groups[order], prepend=-1) != 0, ranks[order]
    highest = np.maximum.reduceat(ranks, np.flatnonzero(is_first))
    winners = order[ranks == highest[np.cumsum(is_first) - 1]]
    return np.asarray(winners[np.diff(groups[winners], prepend=-1) != 0])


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
    used, owners = distinct(found)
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
        ((edits.starts == edits.ends) & (edits.growths == 0), Verdict.OUTSIDE),  # ALT is REF
        (at_site, Verdict.SPLICE_SITE),
        ((edits.starts < 0) | (edits.reaches > lengths), Verdict.OVER_THE_END),
    )
    return np.select(
        [holds for holds, _ in rules], [int(verdict) for _, verdict in rules], int(Verdict.SCORED)
    )
