"""What kind of sequence an interval is: GC-rich, a CpG island, a repeat. All of it is blind to letter case."""

from dataclasses import dataclass

import numpy as np

from annot.arrays import Array, require_array
from annot.compiled import inlined, kernel
from annot.strand import HEXAMERS, Strand

HASH_BITS = 24
COMPOSITION = ("gc", "cpg", "repeat")

_LETTERS = np.indices((4,) * 6).reshape(6, -1)
_GC = np.append(np.isin(_LETTERS, (1, 2)).sum(axis=0), 0).astype(np.uint8)
_CPG = np.append(((_LETTERS[:-1] == 1) & (_LETTERS[1:] == 2)).sum(axis=0), 0).astype(np.uint8)


@dataclass(frozen=True)
class Repeats:
    """A one-hash Bloom filter of the 16-mers that are frequent in the training genome."""

    bits: Array

    def __post_init__(self) -> None:
        require_array("the repeat filter", self.bits, np.uint8, 2**HASH_BITS // 8)

    @classmethod
    def of_words(cls, words: Array) -> "Repeats":
        flags = np.zeros(2**HASH_BITS, bool)
        flags[_hashes(words)] = True
        return cls(np.packbits(flags, bitorder="little"))

    def composition(self, strand: Strand, starts: Array, ends: Array) -> Array:
        """The COMPOSITION of each interval, as shares, sampled at every sixth base."""
        return _composition(strand.hexamers, starts, ends, self.bits)


@inlined
def _word(hexamers: Array, position: int) -> int:
    """The 16-mer at a position, or -1."""
    first, second = hexamers[np.uint64(position)], hexamers[np.uint64(position + 6)]
    third = hexamers[np.uint64(position + 10)]
    word = (np.int64(first) << 20) | (np.int64(second) << 8) | (np.int64(third) & 255)
    return -1 if (first | second | third) >= HEXAMERS else int(word)


@inlined
def _hash(word: int) -> int:
    return ((word * 0x2545F491) & 0xFFFFFFFF) >> (32 - HASH_BITS)


@kernel
def _hashes(words: Array) -> Array:
    return np.array([_hash(word) for word in words])


@kernel
def known_words(hexamers: Array) -> Array:
    """Every 16-mer without an unknown base."""
    words = np.empty(len(hexamers), np.uint32)
    count = 0
    for position in range(len(hexamers) - 16):
        words[count] = word = _word(hexamers, position)
        count += word >= 0
    return words[:count]


@kernel
def _composition(hexamers: Array, starts: Array, ends: Array, bits: Array) -> Array:
    shares = np.empty((len(starts), 3), np.float32)
    for row in range(len(starts)):
        known = gc = cpg = repeated = 0
        for position in range(starts[row], max(ends[row] - 5, starts[row] + 1), 6):
            hexamer = hexamers[np.uint64(position)]
            known += hexamer < HEXAMERS
            gc += _GC[hexamer]
            cpg += _CPG[hexamer]
            word = _word(hexamers, position - 5)
            slot = _hash(word)
            repeated += (bits[np.uint64(slot >> 3)] >> (slot & 7)) & (word >= 0)
        # Half a sample of typical sequence stands in where all is unknown.
        shares[row, 0] = (gc + 1.3) / (6 * known + 3)
        shares[row, 1] = cpg / (5 * known + 2.5)
        shares[row, 2] = repeated / (known + 0.5)
    return shares
