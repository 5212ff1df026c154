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
Link = tuple[float, float]  # an exon's logit, and its √(Σ wₚ)
Scratch = tuple[Array, Array, Array, Array]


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


@inlined
def _weighted_sum(octamers: Array, bases: Bases, first: int, size: int, offset: int, shape: Shape) -> float:
    """Σ wₚ · octamers[octamer at p] over the stretch bases[first : first + size]."""
    total, code, known = 0.0, 0, 0
    for i in range(size):
        base = bases[np.uint64(first + i)]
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
        logits[i] = _weighted_sum(octamers, exons.bases, exons.starts[i], shape[0], 0, shape) / _norm(shape)
    return logits


@inlined
def _fill_losses(
    octamers: Array,
    stretch: Bases,
    offset: int,
    shape: Shape,
    wanted: tuple[int, int],
    link: Link,
    scratch: Scratch,
) -> None:
    """Set losses[p] for the wanted range of a stretch. XOR with 1, 2 and 3 turns a base into the others."""
    codes, weights, shifts, losses = scratch  # the first two by the position at which an octamer ends
    code = known = 0
    for i in range(len(stretch) + OLIGO - 1):
        base = stretch[np.uint64(i)] if i < len(stretch) else UNKNOWN
        code = ((code << 2) | (base & 3)) & (OLIGOS - 1)
        known = known + 1 if base < UNKNOWN else 0
        codes[np.uint64(i)] = code
        weights[np.uint64(i)] = _weight(offset + i + 1 - OLIGO, shape) if known >= OLIGO else 0.0
    for position in range(wanted[0], wanted[1]):
        a = b = c = np.float32(0)
        for back in range(OLIGO):
            word, weight = codes[np.uint64(position + back)], weights[np.uint64(position + back)]
            own, step = octamers[word], np.uint64(1 << 2 * back)
            a += weight * (octamers[word ^ step] - own)
            b += weight * (octamers[word ^ (step + step)] - own)
            c += weight * (octamers[word ^ (step + step + step)] - own)
        slot = np.uint64(3 * (position - wanted[0]))
        shifts[slot], shifts[slot + np.uint64(1)], shifts[slot + np.uint64(2)] = a, b, c
    odds, scale = math.exp(-min(max(link[0], -50.0), 50.0)), -1 / link[1]
    for i in range(3 * (wanted[1] - wanted[0])):
        shifts[i] = 1 / (1 + odds * _exp(scale * shifts[i]))
    for position in range(wanted[0], wanted[1]):
        slot = np.uint64(3 * (position - wanted[0]))
        mutated = shifts[slot] + shifts[slot + np.uint64(1)] + shifts[slot + np.uint64(2)]
        is_known = stretch[np.uint64(position)] < UNKNOWN
        losses[np.uint64(position)] = 1 / (1 + odds) - mutated / 3 if is_known else np.nan


@inlined
def _exp(x: float) -> float:
    """eˣ as (e^(x/32))³², good to 8 digits for |x| < 3. Unlike math.exp, it runs in vector lanes."""
    x *= 1 / 32
    return (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))) ** 32


@inlined
def _scratch(length: int) -> Scratch:
    return (
        np.empty(length + OLIGO, np.uint64),
        np.empty(length + OLIGO, np.float32),
        np.empty(3 * length),
        np.empty(length),
    )


@kernel
def base_losses(octamers: Array, exons: Exons, logits: Array, norms: Array) -> Array:
    losses, filled = np.empty((exons.ends - exons.starts).sum()), 0
    for i in range(len(logits)):
        exon, shape = exons.bases[exons.starts[i] : exons.ends[i]], _shape(exons, i, 0)
        codes, weights, shifts, _ = _scratch(len(exon))
        scratch = (codes, weights, shifts, losses[filled:])
        _fill_losses(octamers, exon, 0, shape, (0, len(exon)), (logits[i], norms[i]), scratch)
        filled += len(exon)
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


@inlined
def _edit(exons: Exons, edits: Edits, i: int, reach: int, buffer: Bases) -> tuple[int, int, int]:
    """Write the edited stretch within `reach` of an edit. Returns its offset, and its lengths before and after."""
    origin, length = exons.starts[edits.owners[i]], _shape(exons, edits.owners[i], 0)[0]
    first, last, filled = max(edits.starts[i] - reach, 0), min(edits.ends[i] + reach, length), np.uint64(0)
    for position in range(origin + first, origin + edits.starts[i]):
        buffer[filled] = exons.bases[np.uint64(position)]
        filled += np.uint64(1)
    for position in range(edits.allele_starts[i], edits.allele_ends[i]):
        buffer[filled] = edits.alleles[np.uint64(position)]
        filled += np.uint64(1)
    for position in range(origin + edits.ends[i], origin + last):
        buffer[filled] = exons.bases[np.uint64(position)]
        filled += np.uint64(1)
    return first, last - first, int(np.int64(filled))


@inlined
def _longest_edited(exons: Exons, edits: Edits) -> int:
    if len(edits.owners) == 0:
        return 0
    return int((exons.ends - exons.starts).max() + (edits.allele_ends - edits.allele_starts).max())


@kernel
def body_shifts(octamers: Array, exons: Exons, bodies: Array, norms: Array, edits: Edits) -> Array:
    shifts, buffer = np.empty(len(edits.owners)), np.empty(_longest_edited(exons, edits), np.uint8)
    for i, owner in enumerate(edits.owners):
        growth = edits.allele_ends[i] - edits.allele_starts[i] - (edits.ends[i] - edits.starts[i])
        shape = _shape(exons, owner, growth)
        # An indel changes distances all along the exon.
        offset, _, size = _edit(exons, edits, i, shape[0] if growth else OLIGO - 1, buffer)
        after = _weighted_sum(octamers, buffer, 0, size, offset, shape)
        if growth:
            shifts[i] = after / _norm(shape) - bodies[owner]
        else:
            before = _weighted_sum(octamers, exons.bases, exons.starts[owner] + offset, size, offset, shape)
            shifts[i] = (after - before) / norms[owner]
    return shifts


@inlined
def _tally_enhancers(
    bases: Bases, losses: Array, to_losses: int, starts: tuple[int, int], bar: float, words: Array, count: int
) -> int:
    """Append to words[:count] the hexamers with these starts whose activity is above the bar."""
    for start in range(starts[0], starts[1]):
        activity, code = 0.0, 0
        for position in range(start, start + HEXAMER):
            activity += losses[np.uint64(position + to_losses)]
            code = (code << 2) | (bases[np.uint64(position)] & 3)
        words[np.uint64(count)] = code
        count += activity > HEXAMER * bar
    return count


@kernel
def count_turnover(
    octamers: Array, exons: Exons, logits: Array, norms: Array, losses: Array, bars: Array, edits: Edits
) -> Array:
    counts, unmatched = np.zeros((len(edits.owners), 2), np.int64), np.zeros(4**HEXAMER, np.int64)
    longest = _longest_edited(exons, edits)
    buffer, words, scratch = np.empty(longest, np.uint8), np.empty(2 * longest, np.int64), _scratch(longest)
    to_losses = np.cumsum(exons.ends - exons.starts) - exons.ends
    for i, owner in enumerate(edits.owners):
        offset, before, after = _edit(exons, edits, i, _CONTEXT, buffer)
        first = max(edits.starts[i] - offset - HEXAMER + 1, 0)
        last = min(edits.ends[i] - offset + HEXAMER - 1, before)
        origin, growth = exons.starts[owner] + offset, after - before
        starts = (origin + first, origin + last - HEXAMER + 1)
        old = _tally_enhancers(exons.bases, losses, to_losses[owner], starts, bars[owner], words, 0)
        shape, link = _shape(exons, owner, growth), (logits[owner], norms[owner])
        _fill_losses(octamers, buffer[:after], offset, shape, (first, last + growth), link, scratch)
        both = _tally_enhancers(
            buffer, scratch[3], 0, (first, last + growth - HEXAMER + 1), bars[owner], words, old
        )
        # A word that only moves, as in a repeat, is neither lost nor gained.
        kept = 0
        for j in range(old):
            unmatched[words[j]] += 1
        for j in range(old, both):
            kept += unmatched[words[j]] > 0
            unmatched[words[j]] = max(unmatched[words[j]] - 1, 0)
        for j in range(old):
            unmatched[words[j]] = 0
        counts[i, 0], counts[i, 1] = old - kept, both - old - kept
    return counts
