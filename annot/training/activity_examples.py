"""Real internal exons, and the pseudo-exons beside them that the cell passes over."""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array, expand
from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.records import Span
from annot.io.stranded import Loci, read_stranded
from annot.splicing.sites import consensus_edges, has_consensus
from annot.splicing.windows import Exons, SiteMatrices
from annot.training.enhancers_exons import AnnotatedExons, IsHeldOut, loci_of, whole_sequences

SHORTEST, LONGEST = 30, 300
MOST_REAL = 25_000
PSEUDO_PER_REAL = 5
_MOST_INTRONS = 20_000
_INTRON_END = 2000  # Pseudo-exons come from this near to real ones, so that the two share their isochore.
_CLEARANCE = 20  # between a pseudo-exon and any annotated exon
_WEAKEST_SITES = 0.03  # Both classes leave out sites that are weaker than this share of the real ones.
_PREFERENCE = 0.35  # log odds of drawing a pseudo-exon, per bit of its sites' scores


class Examples(NamedTuple):
    exons: Exons
    labels: Array  # True for real exons
    offsets: Array  # log odds that undo the preference for pseudo-exons with strong sites
    is_held_out: Array

    def take(self, chosen: Array) -> "Examples":
        return Examples(self.exons.take(chosen), *(column[chosen] for column in self[1:]))


def exon_examples(
    genes: GeneModels, annotated: AnnotatedExons, matrices: SiteMatrices, is_held_out: IsHeldOut
) -> Examples:
    rng, exons = np.random.default_rng(0), annotated.exons
    acceptors = matrices.acceptor_scores(exons.bases, exons.starts)
    donors = matrices.donor_scores(exons.bases, exons.ends)
    is_usable = (
        (exons.site_counts == 2)
        & np.isin(exons.ends - exons.starts, range(SHORTEST, LONGEST + 1))
        & has_consensus(exons.bases, exons.starts, "acceptor")
        & has_consensus(exons.bases, exons.ends, "donor")
        & np.isfinite(acceptors + donors)
    )
    _require_some(int(is_usable.sum()), f"AG…GT internal exons of {SHORTEST} to {LONGEST} nt")
    floors = [np.quantile(scores[is_usable], _WEAKEST_SITES) for scores in (acceptors, donors)]
    real = np.flatnonzero(is_usable & (acceptors >= floors[0]) & (donors >= floors[1]))
    real = np.sort(rng.permutation(real)[:MOST_REAL])
    typical = np.median((acceptors + donors)[real])

    pseudo, strengths = _pseudo_exons(genes, matrices, floors, rng)
    odds = np.exp(_PREFERENCE * np.minimum(strengths, typical))
    pseudo = pseudo.take(rng.random(len(odds)) * odds.sum() < odds * PSEUDO_PER_REAL * len(real))
    pseudo = pseudo.take(_is_clear_of_exons(genes, annotated.names, pseudo))
    _require_some(len(pseudo.starts), "stretches of intron that resemble exons")

    loci = Loci(*map(np.concatenate, zip(annotated.loci.take(real), pseudo, strict=True)))
    bases, starts, ends = read_stranded(genes.genome, annotated.names, loci)
    strengths = matrices.acceptor_scores(bases, starts) + matrices.donor_scores(bases, ends)
    internal = np.ones(len(starts), bool)
    return Examples(
        Exons(bases, starts, ends, internal, internal),
        np.arange(len(starts)) < len(real),
        _PREFERENCE * (typical - np.minimum(strengths, typical)),
        annotated.held_out(loci, is_held_out),
    )


def _require_some(count: int, what: str) -> None:
    if count < 30:
        raise AnnotError(
            f"The genes have only {count} {what}, too few to learn from: give more spliced genes."
        )


def _pseudo_exons(
    genes: GeneModels, matrices: SiteMatrices, floors: list[float], rng: np.random.Generator
) -> tuple[Loci, Array]:
    """Distinct AG…GT intervals with plausible sites in the ends of introns, and their sites' scores."""
    introns = loci_of(genes.parts("intron", whole_sequences(genes.genome)))
    introns = introns.take(rng.permutation(len(introns.starts))[:_MOST_INTRONS])
    lengths = introns.ends - introns.starts
    reach = np.minimum(lengths, _INTRON_END)
    both_ends = (introns.inner(np.zeros_like(reach), reach), introns.inner(lengths - reach, lengths))
    regions = Loci(*np.unique(np.vstack([np.column_stack(end) for end in both_ends]), axis=0).T)
    bases, firsts, lasts = read_stranded(genes.genome, list(genes.genome.lengths), regions)

    starts, ends = consensus_edges(bases, "acceptor"), consensus_edges(bases, "donor")
    acceptors, donors = matrices.acceptor_scores(bases, starts), matrices.donor_scores(bases, ends)
    starts, acceptors = starts[acceptors >= floors[0]], acceptors[acceptors >= floors[0]]
    ends, donors = ends[donors >= floors[1]], donors[donors >= floors[1]]
    owners, opening = expand(np.searchsorted(starts, firsts), np.searchsorted(starts, lasts))
    latest = np.minimum(starts[opening] + LONGEST, lasts[owners])
    pairs, closing = expand(
        np.searchsorted(ends, starts[opening] + SHORTEST), np.searchsorted(ends, latest, "right")
    )
    owners, opening = owners[pairs], opening[pairs]
    loci = regions.take(owners).inner(starts[opening] - firsts[owners], ends[closing] - firsts[owners])
    distinct = np.lexsort((loci.ends, loci.keys))
    distinct = distinct[
        (np.diff(loci.keys[distinct], prepend=-1) | np.diff(loci.ends[distinct], prepend=-1)) != 0
    ]
    return loci.take(distinct), (acceptors[opening] + donors[closing])[distinct]


def _is_clear_of_exons(genes: GeneModels, names: list[str], loci: Loci) -> Array:
    rows = np.column_stack(loci).tolist()
    near = genes.parts(
        "exon", [Span(names[i], start - _CLEARANCE, end + _CLEARANCE) for i, start, end, _ in rows]
    )
    is_clear = np.ones(len(rows), bool)
    is_clear[near.pieces[near.strands == loci.strands[near.pieces]]] = False
    return is_clear
