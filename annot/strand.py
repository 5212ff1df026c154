"""One strand of a sequence, with the indexes that every model reads."""

from functools import cached_property

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.compiled import kernel

HEXAMERS = 4**6  # also the code of a hexamer that holds an unknown base


class Strand:
    """`bases` begins and ends with dna.MARGIN unknown bases, so that no score reads out of bounds."""

    def __init__(self, bases: Bases) -> None:
        self.bases = bases

    @cached_property
    def hexamers(self) -> Array:
        return dna.fill_kmer_codes(self.bases, 6, np.empty(len(self.bases), np.uint16))

    @cached_property
    def barriers(self) -> tuple[Array, Array, Array]:
        """For each frame (position modulo 3), the codons that are stops or hold an unknown base."""
        blocked = _blocked_codons(self.bases)
        return _in_frame(blocked, 0), _in_frame(blocked, 1), _in_frame(blocked, 2)

    def open_stretches(self, shortest: int) -> tuple[Array, Array]:
        """The starts and ends of the runs of sense codons in all frames, by frame and then by start."""
        kept = [(codons, np.flatnonzero(np.diff(codons) >= shortest + 3)) for codons in self.barriers]
        return np.concatenate([c[i] + 3 for c, i in kept]), np.concatenate([c[i + 1] for c, i in kept])

    def enclosing_barriers(self, codons: Array) -> tuple[Array, Array]:
        """The last barrier before each codon and the first from it on, in its frame."""
        before, after = np.empty_like(codons), np.empty_like(codons)
        for frame, barriers in enumerate(self.barriers):
            here = np.flatnonzero(codons % 3 == frame)
            index = np.searchsorted(barriers, codons[here])
            before[here], after[here] = barriers[index - 1], barriers[index]
        return before, after


class Duplex:
    """Both strands of one or more sequences that lie end to end, each starting at one of `offsets`."""

    def __init__(self, bases: Bases, offsets: Array) -> None:
        self.offsets = offsets
        self.strands = {1: Strand(bases), -1: Strand(dna.reverse_complement(bases))}

    def orient(self, strand: int, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Convert intervals of the plus strand to intervals of `strand`, or back."""
        return (starts, ends) if strand > 0 else dna.mirror(starts, ends, len(self.strands[1].bases))

    def spread(self, strand: int, positions: Array) -> Array:
        """Positions of `strand`, moved so that different sequences are out of each other's reach.

        The two strands' spread positions mirror each other around zero.
        """
        forward, _ = self.orient(strand, positions, positions + 1)
        forward = forward + (np.searchsorted(self.offsets, forward, side="right") << 24)
        return np.asarray(forward if strand > 0 else -forward - 1)


@kernel
def _blocked_codons(bases: Bases) -> Array:
    blocked = dna.stop_codons(bases)
    for i in range(len(bases) - 2):
        blocked[i] |= (bases[i] | bases[i + 1] | bases[i + 2]) >= dna.UNKNOWN
    return blocked


@kernel
def _in_frame(flags: Array, frame: int) -> Array:
    """The flagged positions of a frame; without a branch, which would be mispredicted at each one."""
    positions = np.empty(len(flags) // 3 + 2, np.int64)
    count = np.uint64(0)
    for position in range(frame, len(flags), 3):
        positions[count] = position
        count += np.uint64(flags[np.uint64(position)])
    return positions[:count]
