"""Variants as edits of exons: on the exon's strand, and the same however the variant was spelled."""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import inlined, kernel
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


@inlined
def _orient(letters: Bases, strand: int) -> Bases:
    return letters if strand > 0 else reverse_complement(letters)


@inlined
def _trim(ref: Bases, alt: Bases) -> tuple[int, Bases, Bases]:
    """How many leading bases they share, and what is left of each without those and the trailing ones."""
    most, trailing, leading = min(len(ref), len(alt)), 0, 0
    while trailing < most and ref[-1 - trailing] == alt[-1 - trailing]:
        trailing += 1
    while leading < most - trailing and ref[leading] == alt[leading]:
        leading += 1
    return leading, ref[leading : len(ref) - trailing], alt[leading : len(alt) - trailing]


@inlined
def _repeat_length(bases: Bases, unit: Bases) -> int:
    """How far `bases` goes on repeating `unit`, which is how far an indel of `unit` can move."""
    length = 0
    while length < len(bases) and UNKNOWN != bases[length] == unit[length % len(unit)]:
        length += 1
    return length


@kernel
def place_edits(
    exons: Exons, owners: Array, strands: Array, offsets: Array, alleles: Alleles
) -> tuple[Edits, Array]:
    """Each allele's edit, given where REF starts in its exon, and whether REF agrees with the bases there."""
    inserted, filled = np.empty((alleles.alt_ends - alleles.alt_starts).sum(), np.uint8), 0
    columns, agrees = np.empty((5, len(owners)), np.int64), np.ones(len(owners), np.bool_)
    for i, owner in enumerate(owners):
        bases = exons.bases[exons.starts[owner] - MARGIN : exons.ends[owner] + MARGIN]
        ref = _orient(alleles.letters[alleles.ref_starts[i] : alleles.ref_ends[i]], strands[i])
        alt = _orient(alleles.letters[alleles.alt_starts[i] : alleles.alt_ends[i]], strands[i])
        origin = MARGIN + offsets[i]
        for position in range(max(origin, 0), min(origin + len(ref), len(bases))):
            agrees[i] &= bases[position] == ref[position - origin]

        leading, removed, added = _trim(ref, alt)
        start, end = origin + leading, origin + leading + len(removed)
        left = right = 0
        if (len(removed) == 0) != (len(added) == 0) and start >= 0 and end <= len(bases):
            unit = removed if len(removed) else added
            left, right = _repeat_length(bases[:start][::-1], unit[::-1]), _repeat_length(bases[end:], unit)
        for j in range(len(added)):
            inserted[filled + j] = added[(j - left) % len(added)]
        columns[0, i], columns[1, i] = start - left - MARGIN, end - left - MARGIN
        columns[2, i], columns[3, i], columns[4, i] = end + right - MARGIN, filled, filled + len(added)
        filled += len(added)
    return Edits(inserted, owners, columns[0], columns[1], columns[2], columns[3], columns[4]), agrees
