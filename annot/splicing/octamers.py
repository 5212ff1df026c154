"""The activity model's loops over the octamers inside exons.

They read a *stretch* of an exon: some of its bases, starting `offset` bases into it.
"""

import math

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.compiled import inlined, kernel
from annot.dna import UNKNOWN
from annot.splicing.edits import Edits
from annot.splicing.motifs import HEXAMER
from annot.splicing.windows import Exons

OLIGO = 8
OLIGOS = 4**OLIGO
HALF_WEIGHT_DISTANCE = 100.0

_NEAR = 150
_CONTEXT = HEXAMER - 1 + OLIGO - 1  # the bases on each side that decide which hexamers a change affects

Shape = tuple[int, bool, bool]  # an exon's length, and whether it has an acceptor and a donor


@inlined
def _shape(exons: Exons, i: int, growth: int) -> Shape:
    return exons.ends[i] - exons.starts[i] + growth, exons.has_acceptor[i], exons.has_donor[i]


@inlined
def _distance(start: int, width: int, shape: Shape) -> int:
    """From a word to the nearer splice site. Without any, the exon's two ends stand in for them."""
    length, has_acceptor, has_donor = shape
    distance = start if has_acceptor or not has_donor else length
    if has_donor or not has_acceptor:
        distance = min(distance, length - width - start)
    return distance


@inlined
def _weight(start: int, shape: Shape) -> float:
    """wₚ of the octamer at `start`."""
    return HALF_WEIGHT_DISTANCE / (HALF_WEIGHT_DISTANCE + _distance(start, OLIGO, shape))


@inlined
def _norm(shape: Shape) -> float:
    total = 0.0
    for start in range(shape[0] - OLIGO + 1):
        total += _weight(start, shape)
    return math.sqrt(max(total, 1.0))


@kernel
def weight_norms(exons: Exons) -> Array:
    return np.array([_norm(_shape(exons, i, 0)) for i in range(len(exons.starts))], np.float64)


@kernel
def weighted_octamers(exons: Exons) -> tuple[Array, Array, Array]:
    """The body's features as a sparse matrix's values, columns and row bounds."""
    bounds = np.zeros(len(exons.starts) + 1, np.int32)
    bounds[1:] = np.cumsum(np.maximum(exons.ends - exons.starts - OLIGO + 1, 0))
    weights, codes = np.empty(bounds[-1], np.float32), np.empty(bounds[-1], np.int32)
    for i in range(len(exons.starts)):
        shape = _shape(exons, i, 0)
        norm, octamers = _norm(shape), dna.kmer_codes(exons.bases[exons.starts[i] : exons.ends[i]], OLIGO)
        for start in range(bounds[i + 1] - bounds[i]):
            weights[bounds[i] + start] = _weight(start, shape) / norm
            codes[bounds[i] + start] = octamers[start]
    return weights, codes, bounds


@kernel
def _weighted_sum(octamers: Array, stretch: Bases, offset: int, shape: Shape) -> float:
    total, code, known = 0.0, 0, 0
    for i, base in enumerate(stretch):
        code = ((code << 2) | (base & 3)) & (OLIGOS - 1)
        known = known + 1 if base < UNKNOWN else 0
        if known >= OLIGO:
            total += _weight(offset + i + 1 - OLIGO, shape) * octamers[np.uint64(code)]
    return total


@kernel
def body_logits(octamers: Array, exons: Exons) -> Array:
    logits = np.empty(len(exons.starts))
    for i in range(len(logits)):
        shape = _shape(exons, i, 0)
        exon = exons.bases[exons.starts[i] : exons.ends[i]]
        logits[i] = _weighted_sum(octamers, exon, 0, shape) / _norm(shape)
    return logits


@kernel
def _losses(octamers: Array, stretch: Bases, offset: int, shape: Shape, logit: float, norm: float) -> Array:
    """`ActivityModel.losses` of a stretch. XOR with 1, 2 and 3 turns a base into the other three."""
    shifts = np.zeros((len(stretch), 3), np.float32)
    code = known = 0
    for i, base in enumerate(stretch):
        code = ((code << 2) | (base & 3)) & (OLIGOS - 1)
        known = known + 1 if base < UNKNOWN else 0
        if known >= OLIGO:
            weight, own = np.float32(_weight(offset + i + 1 - OLIGO, shape)), octamers[np.uint64(code)]
            for back in range(OLIGO):
                for other in range(3):
                    mutant = np.uint64(code ^ ((other + 1) << (2 * back)))
                    shifts[np.uint64(i - back), other] += weight * (octamers[mutant] - own)
    losses = np.empty(len(stretch))
    odds, scale = math.exp(-min(max(logit, -50.0), 50.0)), np.float32(-1 / norm)
    for i, base in enumerate(stretch):
        mutated = 0.0
        for other in range(3):
            mutated += 1 / (1 + odds * math.exp(scale * shifts[i, other]))
        losses[i] = 1 / (1 + odds) - mutated / 3 if base < UNKNOWN else np.nan
    return losses


@kernel
def base_losses(octamers: Array, exons: Exons, logits: Array, norms: Array) -> Array:
    losses, filled = np.empty((exons.ends - exons.starts).sum()), 0
    for i in range(len(logits)):
        exon = exons.bases[exons.starts[i] : exons.ends[i]]
        for loss in _losses(octamers, exon, 0, _shape(exons, i, 0), logits[i], norms[i]):
            losses[filled] = loss
            filled += 1
    return losses


@kernel
def loss_moments(losses: Array, exons: Exons) -> tuple[Array, Array]:
    """Each exon's mean and standard deviation of `base_losses`, within _NEAR bases of its splice sites."""
    means, deviations, read = np.empty(len(exons.starts)), np.empty(len(exons.starts)), 0
    for i in range(len(means)):
        shape, count, total, squares = _shape(exons, i, 0), 0, 0.0, 0.0
        for position, loss in enumerate(losses[read : read + shape[0]]):
            if _distance(position, 1, shape) < _NEAR and not np.isnan(loss):
                count, total, squares = count + 1, total + loss, squares + loss * loss
        means[i] = total / max(count, 1)
        deviations[i] = math.sqrt(max(squares / count - means[i] ** 2, 0.0)) if count else 1.0
        read += shape[0]
    return means, deviations


@kernel
def _before_and_after(exons: Exons, edits: Edits, i: int, reach: int) -> tuple[Bases, Bases, int]:
    """The stretch within `reach` of an edit, the same once edited, and their offset."""
    exon = exons.bases[exons.starts[edits.owners[i]] : exons.ends[edits.owners[i]]]
    first, last = max(edits.starts[i] - reach, 0), edits.ends[i] + reach
    allele = edits.alleles[edits.allele_starts[i] : edits.allele_ends[i]]
    edited = np.concatenate((exon[first : edits.starts[i]], allele, exon[edits.ends[i] : last]))
    return exon[first:last], edited, first


@kernel
def body_shifts(octamers: Array, exons: Exons, bodies: Array, norms: Array, edits: Edits) -> Array:
    shifts = np.empty(len(edits.owners))
    for i, owner in enumerate(edits.owners):
        growth = edits.allele_ends[i] - edits.allele_starts[i] - (edits.ends[i] - edits.starts[i])
        shape = _shape(exons, owner, growth)
        if growth:  # Distances change all along the exon.
            _, after, _ = _before_and_after(exons, edits, i, shape[0])
            shifts[i] = _weighted_sum(octamers, after, 0, shape) / _norm(shape) - bodies[owner]
        else:
            before, after, offset = _before_and_after(exons, edits, i, OLIGO - 1)
            gain = _weighted_sum(octamers, after, offset, shape)
            shifts[i] = (gain - _weighted_sum(octamers, before, offset, shape)) / norms[owner]
    return shifts


@kernel
def _enhancers(stretch: Bases, losses: Array, first: int, last: int, threshold: float) -> Array:
    """The codes of the active hexamers that overlap stretch[first:last]."""
    codes, count = np.empty(last - first + HEXAMER, np.int64), 0
    for start in range(max(first - HEXAMER + 1, 0), min(last, len(stretch) - HEXAMER + 1)):
        activity, code = 0.0, 0
        for position in range(start, start + HEXAMER):
            activity += losses[position] / HEXAMER
            code = (code << 2) | (stretch[position] & 3)
        codes[count] = code
        count += activity >= threshold
    return codes[:count]


@kernel
def count_turnover(
    octamers: Array, exons: Exons, logits: Array, norms: Array, edits: Edits, thresholds: Array
) -> Array:
    counts, unmatched = np.zeros((len(edits.owners), 2), np.int64), np.zeros(4**HEXAMER, np.int64)
    for i, owner in enumerate(edits.owners):
        before, after, offset = _before_and_after(exons, edits, i, _CONTEXT)
        first, last, growth = edits.starts[i] - offset, edits.ends[i] - offset, len(after) - len(before)
        losses = _losses(octamers, before, offset, _shape(exons, owner, 0), logits[owner], norms[owner])
        old = _enhancers(before, losses, first, last, thresholds[owner])
        losses = _losses(octamers, after, offset, _shape(exons, owner, growth), logits[owner], norms[owner])
        new = _enhancers(after, losses, first, last + growth, thresholds[owner])
        # A word that only moves, as in a repeat, is neither lost nor gained.
        kept = 0
        for code in old:
            unmatched[code] += 1
        for code in new:
            kept += unmatched[code] > 0
            unmatched[code] = max(unmatched[code] - 1, 0)
        for code in old:
            unmatched[code] = 0
        counts[i, 0], counts[i, 1] = len(old) - kept, len(new) - kept
    return counts
