"""Variants as edits of exons: on the exon's strand, and the same however the variant was spelled."""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import kernel
from annot.dna import MARGIN, UNKNOWN, reverse_complement
from annot.splicing.windows import Exons


class Alleles(NamedTuple):
    """Pairs of REF and ALT on the plus strand, as intervals of `letters`."""

    letters: Bases
    ref_starts: Array
    ref_ends: Array
    alt_starts: Array
    alt_ends: Array

    def take(self, chosen: Array) -> "Alleles":
        return Alleles(self.letters, *(column[chosen] for column in self[1:]))


class Edits(NamedTuple):
    """Replacements of bases starts:ends of exon `owners`, counted from its start, by parts of `alleles`.

    Shared bases are trimmed. An indel in a repeat lies at its 5′ end, and could end as late as `reaches`.
    """

    alleles: Bases
    owners: Array
    starts: Array
    ends: Array
    reaches: Array
    allele_starts: Array
    allele_ends: Array

    @property
    def growths(self) -> Array:
        return np.asarray(self.allele_ends - self.allele_starts - (self.ends - self.starts))

    def take(self, chosen: Array) -> "Edits":
        return Edits(self.alleles, *(column[chosen] for column in self[1:]))


def distinct(indexes: Array) -> tuple[Array, Array]:
    """np.unique with its inverse, for small whole numbers, without a sort."""
    is_used = np.bincount(indexes) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[indexes]


def place_edits(
    exons: Exons, owners: Array, strands: Array, offsets: Array, alleles: Alleles
) -> tuple[Edits, Array]:
    """Each allele's edit, given where REF starts in its exon, and whether REF agrees with the bases there."""
    letters = np.concatenate([alleles.letters, reverse_complement(alleles.letters)])

    def orient(starts: Array, ends: Array) -> tuple[Array, Array]:
        return np.where(strands > 0, starts, len(letters) - ends), ends - starts

    refs, alts = orient(alleles.ref_starts, alleles.ref_ends), orient(alleles.alt_starts, alleles.alt_ends)
    inserted, columns, agrees = _place(exons, owners, offsets, letters, *refs, *alts)
    return Edits(inserted, owners, *columns), agrees


@kernel
def _repeat_length(bases: Bases, unit: Bases) -> int:
    """How far `bases` goes on repeating `unit`, which is how far an indel of `unit` can move."""
    length = 0
    while length < len(bases) and UNKNOWN != bases[length] == unit[length % len(unit)]:
        length += 1
    return length


@kernel
def _place(
    exons: Exons,
    owners: Array,
    offsets: Array,
    letters: Bases,
    refs: Array,
    ref_sizes: Array,
    alts: Array,
    alt_sizes: Array,
) -> tuple[Bases, Array, Array]:
    bases, inserted, filled = exons.bases, np.empty(alt_sizes.sum(), np.uint8), 0
    columns, agrees = np.empty((5, len(owners)), np.int64), np.ones(len(owners), np.bool_)
    for i, owner in enumerate(owners):
        origin, low, high = exons.starts[owner], exons.starts[owner] - MARGIN, exons.ends[owner] + MARGIN
        start, ref, removed, alt, added = origin + offsets[i], refs[i], ref_sizes[i], alts[i], alt_sizes[i]
        for position in range(max(start, low), min(start + removed, high)):
            agrees[i] &= bases[position] == letters[ref + position - start]

        while min(removed, added) and letters[ref + removed - 1] == letters[alt + added - 1]:
            removed, added = removed - 1, added - 1
        while min(removed, added) and letters[ref] == letters[alt]:
            start, ref, alt, removed, added = start + 1, ref + 1, alt + 1, removed - 1, added - 1

        end, left, right = start + removed, 0, 0
        if (removed == 0) != (added == 0) and low <= start and end <= high:
            unit = letters[ref : ref + removed] if removed else letters[alt : alt + added]
            left, right = (
                _repeat_length(bases[low:start][::-1], unit[::-1]),
                _repeat_length(bases[end:high], unit),
            )
        for j in range(added):
            inserted[filled + j] = letters[alt + ((j - left) % added if left else j)]
        columns[0, i], columns[1, i] = start - left - origin, end - left - origin
        columns[2, i], columns[3, i], columns[4, i] = end + right - origin, filled, filled + added
        filled += added
    return inserted, columns, agrees
