"""The 252 Z-curve features of Gao and Zhang (2004), and the sets of them that Song et al. (2012) compare."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import inlined, kernel
from annot.dna import UNKNOWN

ANY_POSITION = 3

# Rows x, y, z: purine against pyrimidine, amino against keto, weak against strong. Columns A, C, G, T, unknown.
_SIGNS = np.array([[1, -1, 1, -1, 0], [1, 1, -1, -1, 0], [1, -1, -1, 1, 0]], np.int8)


class Feature(NamedTuple):
    """The signed frequency of the base that follows `prefix`, in words that start at a codon position."""

    position: int  # 0 to 2, or ANY_POSITION
    prefix: str
    axis: str

    @property
    def name(self) -> str:
        return f"{self.axis}{'' if self.position == ANY_POSITION else self.position + 1}{self.prefix}"


FEATURES = tuple(
    Feature(position, "".join(prefix), axis)
    for positions in (range(3), [ANY_POSITION])
    for size in range(3)
    for position in positions
    for prefix in product("ACGT", repeat=size)
    for axis in "xyz"
)
NAMES = tuple(feature.name for feature in FEATURES)


def _with_words(specific: set[int], anywhere: set[int]) -> Array:
    return np.flatnonzero(
        [len(f.prefix) + 1 in (anywhere if f.position == ANY_POSITION else specific) for f in FEATURES]
    )


FEATURE_SETS = {
    "69": _with_words({1}, {2, 3}),
    "93": _with_words({1, 2}, {3}),
    "189": _with_words({1, 2, 3}, set()),
    "252": np.arange(len(FEATURES)),
}

# The part of 93′ that is legible in our copy of Song et al.'s Table 2.
_PUBLISHED = (
    "x1 y1 z1 x2 y2 z2 x3 y3 z3 x y z xA yA zA xT yT zT xC yC yG xAT zAT yAG xTA zTA xTT yTT zTT "
    "xCA xCT zCT xCC zCC xCG yCG zGA xGT xGC yGC zGC yGG zGG"
)
PUBLISHED = np.array([NAMES.index(name) for name in _PUBLISHED.split()])
SELECTED = 93


def importances(coefficients: Array) -> Array:
    """Each feature's mean share of the PLS coefficients, which have a row per length."""
    return np.asarray(
        (np.abs(coefficients) / np.linalg.norm(coefficients, axis=1, keepdims=True)).mean(axis=0)
    )


def select_93_prime(importance: Array) -> Array:
    """The 43 published features, and the 50 most important phase-specific di- and trinucleotide ones."""
    open_places = _with_words({2, 3}, set())
    best = open_places[np.argsort(-importance[open_places], kind="stable")[: SELECTED - len(PUBLISHED)]]
    return np.sort(np.concatenate([PUBLISHED, best]))


@cache
def _all_codon_counts() -> Array:
    bases = np.indices((5,) * 5).reshape(5, -1)
    table = np.zeros((5**5, len(FEATURES)), np.int8)
    for column, (position, prefix, axis) in enumerate(FEATURES):
        for first in range(3) if position == ANY_POSITION else [position]:
            signs = _SIGNS["xyz".index(axis), bases[first + len(prefix)]]
            for offset, letter in enumerate(prefix):
                signs = signs * (bases[first + offset] == "ACGT".index(letter))
            table[:, column] += signs
    return table


def codon_counts(features: Array) -> Array:
    """What the words that start in one codon add to each feature's signed count.

    The row is `codon_row`: the codon and the two bases after it.
    """
    return np.ascontiguousarray(_all_codon_counts()[:, features])


def word_shapes(features: Array) -> Array:
    """Two rows: the end of each feature's first word, and the step between its words."""
    chosen = [FEATURES[index] for index in features]
    ends = [f.position % 3 + len(f.prefix) + 1 for f in chosen]
    return np.array([ends, [1 if f.position == ANY_POSITION else 3 for f in chosen]], np.int32)


@inlined
def word_count(length: int, first_end: int, step: int) -> np.float32:
    """How many of a feature's words a fragment holds; in floats, since integer division does not vectorise."""
    later_words: np.float32 = np.floor(np.float32(length - first_end) / np.float32(step))
    return max(later_words, np.float32(0)) + np.float32(1)


@inlined
def codon_row(bases: Bases, codon: int, end: int) -> np.uint64:
    """Five bases as a number in base 5. Those from `end` on count as unknown, which ends the words there."""
    row = 0
    for position in range(codon, codon + 5):
        row = 5 * row + (bases[np.uint64(position)] if position < end else UNKNOWN)
    return np.uint64(row)


@kernel
def _frequencies(bases: Bases, starts: Array, ends: Array, table: Array, shapes: Array) -> Array:
    values = np.empty((len(starts), table.shape[1]), np.float32)
    counts = np.empty(table.shape[1], np.int32)
    for fragment in range(len(starts)):
        start, end = starts[fragment], ends[fragment]
        counts[:] = 0
        for codon in range(start, end, 9):
            first, second, third = (
                codon_row(bases, codon, end),
                codon_row(bases, codon + 3, end),
                codon_row(bases, codon + 6, end),
            )
            for column in range(len(counts)):
                counts[column] += np.int8(table[first, column] + table[second, column] + table[third, column])
        for column in range(len(counts)):
            words = word_count(end - start, shapes[0, column], shapes[1, column])
            values[fragment, column] = np.float32(counts[column]) / words
    return values


class ZCurve:
    """Computes a set of features, by default all 252, for fragments whose first base starts a codon."""

    def __init__(self, features: Array = FEATURE_SETS["252"]) -> None:
        self.table = codon_counts(features)
        self.shapes = word_shapes(features)
        padded = np.pad(features, (0, -len(features) % 32))  # to whole vectors
        self._padded = codon_counts(padded), word_shapes(padded)

    def __call__(self, bases: Bases, starts: Array, ends: Array) -> Array:
        return _frequencies(bases, starts, ends, *self._padded)[:, : self.table.shape[1]]
