"""Neutralised and shuffled counterparts of real sequence. Rows are padded with unknown bases."""

from itertools import pairwise

import numpy as np

from annot import dna
from annot.arrays import Bases

# By codon in alphabetical order.
_AMINO_ACIDS = np.frombuffer(b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", np.uint8)


def neutralise(rows: Bases, random: np.random.Generator) -> Bases:
    """Shuffle codons among the places, in any row, with the same amino acid, first base and next base.

    So each row keeps its protein, and the whole set its counts of codons and of dinucleotides, exactly.
    Rows start on a codon and are a whole number of codons wide.
    """
    codons = rows.reshape(-1, 3).copy()
    following = np.pad(rows[:, 3::3], ((0, 0), (0, 1)), constant_values=dna.UNKNOWN).ravel()
    codes = dna.kmer_codes(rows.ravel(), 3)[::3]
    whole = np.flatnonzero(codes < 4**3)
    kinds = (following[whole], codons[whole, 0], _AMINO_ACIDS[codes[whole]])
    codons[whole[np.lexsort(kinds)]] = codons[whole[np.lexsort((random.random(len(whole)), *kinds))]]
    return codons.reshape(rows.shape)


def shuffle_dinucleotides(rows: Bases, random: np.random.Generator) -> Bases:
    shuffled = rows.copy()
    for row in shuffled:
        length = np.count_nonzero(row < dna.UNKNOWN)
        row[:length] = _random_walk(row[:length].tolist(), random)
    return shuffled


def _random_walk(bases: list[int], random: np.random.Generator) -> list[int]:
    """A uniform draw from the sequences with these dinucleotides and ends (Altschul and Erickson 1985).

    The last exit from each base comes from a random tree that leads to the final base, by Wilson's algorithm.
    The other exits are taken in random order.
    """
    successors: list[list[int]] = [[], [], [], []]
    for base, following in pairwise(bases):
        successors[base].append(following)
    tree, exits = {bases[-1]}, {}
    for first in sorted(set(bases)):
        base = first
        while base not in tree:
            exits[base] = successors[base][random.integers(len(successors[base]))]
            base = exits[base]
        base = first
        while base not in tree:
            tree.add(base)
            base = exits[base]
    for base, stack in enumerate(successors):
        last = [stack.pop(stack.index(exits[base]))] if base in exits else []
        stack[:] = last + random.permutation(stack).tolist()
    walk = bases[:1]
    while successors[walk[-1]]:
        walk.append(successors[walk[-1]].pop())
    return walk
