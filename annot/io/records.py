"""What jobs hand to the track writers. Intervals are 0-based and half-open; strands are +1 and -1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from annot.arrays import Array


class Span(NamedTuple):
    sequence: str
    start: int
    end: int


class Field(NamedTuple):
    """One piece of evidence: a GFF3 attribute and a bigBed extra."""

    name: str
    kind: Literal["float", "int", "text"]
    description: str


@dataclass(frozen=True)
class Track:
    name: str  # the files' stem
    feature_type: str  # the Sequence Ontology term
    label: str
    description: str
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Records:
    """Part of a track, in output order: by sequence as in the genome, then by start.

    `values` has a column for each of the track's fields. NaN and "" stand for a missing value.
    A field named `phase` is also the GFF3 phase column.
    """

    sequences: Sequence[str]
    starts: Array
    ends: Array
    strands: Array
    scores: Array  # 0 to 1
    values: Mapping[str, Array | Sequence[str]]

    def __len__(self) -> int:
        return len(self.starts)


@dataclass(frozen=True)
class Signal:
    """Part of a bigWig track: disjoint intervals of one sequence, left to right."""

    sequence: str
    starts: Array
    ends: Array
    values: Array
