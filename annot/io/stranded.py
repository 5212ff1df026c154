"""Read many intervals of a genome at once, each on its own strand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.io.genome import Genome

# Reading this many unwanted bases costs less than another seek in a compressed file.
_GAP = 30_000
_LONGEST_READ = 1_000_000


class Loci(NamedTuple):
    """Stranded intervals; `sequences` holds indexes into a list of names."""

    sequences: Array
    starts: Array
    ends: Array
    strands: Array

    def take(self, chosen: Array) -> "Loci":
        return Loci(*(column[chosen] for column in self))

    @property
    def keys(self) -> Array:
        """One number for each distinct sequence, start and strand."""
        return np.asarray((self.sequences << 34) + 2 * self.starts + (self.strands > 0))

    def inner(self, firsts: Array, lasts: Array) -> "Loci":
        """The part of each from `firsts` to `lasts`, counted from its 5′ end."""
        starts = np.where(self.strands > 0, self.starts + firsts, self.ends - lasts)
        return Loci(self.sequences, starts, starts + lasts - firsts, self.strands)


def read_stranded(genome: Genome, names: Sequence[str], loci: Loci) -> tuple[Bases, Array, Array]:
    """The loci 5′ to 3′ and end to end, each with dna.MARGIN bases of flank, and where they start and end."""
    lefts, rights = loci.starts - dna.MARGIN, loci.ends + dna.MARGIN
    bounds = np.concatenate([[0], np.cumsum(rights - lefts)])
    bases = np.empty(bounds[-1], np.uint8)
    order = np.lexsort((lefts, loci.sequences))
    is_new_read = (
        (np.diff(loci.sequences[order]) != 0)
        | (lefts[order][1:] > rights[order][:-1] + _GAP)
        | (np.diff(lefts[order] // _LONGEST_READ) != 0)
    )
    for group in np.split(order, np.flatnonzero(is_new_read) + 1) if len(order) else []:
        first = int(lefts[group[0]])
        block = genome.bases(names[loci.sequences[group[0]]], first, int(rights[group].max()))
        for i in group.tolist():
            piece = block[lefts[i] - first : rights[i] - first]
            bases[bounds[i] : bounds[i + 1]] = piece if loci.strands[i] > 0 else dna.reverse_complement(piece)
    return bases, bounds[:-1] + dna.MARGIN, bounds[1:] - dna.MARGIN
