"""Mersch et al.'s motif-oriented data: windows around hexamers, labelled by three heuristics."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from annot import dna
from annot.arrays import Array, Bases, expand
from annot.io.stranded import Loci
from annot.progress import progress
from annot.splicing.motifs import HEXAMER, is_rescue_ese
from annot.splicing.structure import fold_contexts, unpaired_fractions
from annot.splicing.windows import SiteMatrices, windows_at
from annot.training.enhancers_exons import AnnotatedExons

PAPER_POSITIVES, PAPER_NEGATIVES = 1835, 3000
NEAR = 100  # Positives lie closer than this to a splice site,
FAR = 150  # and negatives at least this far from both ends of their exon.
WEAK_SHARE = 0.25
UNPAIRED, PAIRED = 0.6, 0.3

_FOLDS_PER_TASK = 100
_TASKS_PER_WORKER = 4


class MotifWindows(NamedTuple):
    """Row i of each field is the same window. Positives come first, and each class is in random order."""

    windows: Bases
    labels: Array  # True for positives
    genes: Array
    loci: Loci  # of the middle hexamers

    def take(self, chosen: Array) -> "MotifWindows":
        return MotifWindows(
            self.windows[chosen], self.labels[chosen], self.genes[chosen], self.loci.take(chosen)
        )


def motif_windows(
    annotated: AnnotatedExons,
    positives: int = PAPER_POSITIVES,
    negatives: int = PAPER_NEGATIVES,
    *,
    any_hexamer: bool = False,
    negatives_near_sites: bool = False,
    threads: int = 1,
    seed: int = 0,
) -> MotifWindows:
    """Draw up to so many windows of each class, from distinct hexamers.

    The paper's two controls are `any_hexamer`, which lifts the restriction to RESCUE-ESE, and
    `negatives_near_sites`, which draws paired hexamers within 100 nt of a site in exons that are not weak.
    """
    exons, rng = annotated.exons, np.random.default_rng(seed)
    codes = dna.kmer_codes(exons.bases, HEXAMER)
    starts = np.flatnonzero(codes < 4**HEXAMER if any_hexamer else is_rescue_ese()[codes])
    owners, found = expand(
        np.searchsorted(starts, exons.starts), np.searchsorted(starts, exons.ends - HEXAMER, "right")
    )
    starts = starts[found]
    before, after = starts - exons.starts[owners], exons.ends[owners] - starts - HEXAMER
    loci = annotated.loci.take(owners).inner(before, before + HEXAMER)
    keys = loci.keys

    is_near = (exons.has_acceptor[owners] & (before < NEAR)) | (exons.has_donor[owners] & (after < NEAR))
    may_enhance = is_near & weak_exons(annotated)[owners]
    may_not = annotated.is_coding[owners] & (
        is_near if negatives_near_sites else np.minimum(before, after) >= FAR
    )
    # Through another isoform, one hexamer can meet both rules.
    may_not &= ~np.isin(keys, keys[may_enhance])

    def draw(is_eligible: Array, count: int, accepts: Callable[[Array], Array], label: str) -> Array:
        rows = np.flatnonzero(is_eligible)
        rows = rng.permutation(rows[np.unique(keys[rows], return_index=True)[1]])
        return rows[_first_accepted(exons.bases, starts[rows], count, accepts, threads, label)]

    chosen = (
        draw(may_enhance, positives, lambda ef: ef > UNPAIRED, "Folding positives"),
        draw(may_not, negatives, lambda ef: ef < PAIRED, "Folding negatives"),
    )
    rows = np.concatenate(chosen)
    labels = np.arange(len(rows)) < len(chosen[0])
    return MotifWindows(
        windows_at(exons.bases, starts[rows]), labels, annotated.genes[owners[rows]], loci.take(rows)
    )


def weak_exons(annotated: AnnotatedExons) -> Array:
    """Whether either splice site of each exon scores in the lowest quarter of its kind."""
    exons, matrices = annotated.exons, SiteMatrices.count(annotated.exons)
    is_weak = np.zeros(len(exons.starts), bool)
    for has_site, scores in (
        (exons.has_acceptor, matrices.acceptor_scores(exons.bases, exons.starts)),
        (exons.has_donor, matrices.donor_scores(exons.bases, exons.ends)),
    ):
        is_scored = has_site & np.isfinite(scores)
        if is_scored.any():
            is_weak |= is_scored & (scores <= np.quantile(scores[is_scored], WEAK_SHARE))
    return is_weak


def _first_accepted(
    bases: Bases, starts: Array, count: int, accepts: Callable[[Array], Array], threads: int, label: str
) -> Array:
    """Indexes of the first `count` starts whose EF passes. Folding is slow, so it stops at that point."""

    def accepted() -> Iterator[int]:
        size = _FOLDS_PER_TASK * min(_TASKS_PER_WORKER * effective_n_jobs(threads or -1), count // 50 + 1)
        for first in range(0, len(starts), size):
            contexts = fold_contexts(bases, starts[first : first + size])
            tasks = np.array_split(contexts, size // _FOLDS_PER_TASK)
            # ViennaRNA holds the GIL, so these are processes.
            fractions = Parallel(threads or -1, "loky")(map(delayed(unpaired_fractions), tasks))
            yield from (first + np.flatnonzero(accepts(np.concatenate(fractions)))).tolist()

    return np.fromiter(progress(islice(accepted(), count), label, count), np.int64)
