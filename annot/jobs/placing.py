"""Turn what was found on a chunk's two strands into records of the genome."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.io.records import Records, Signal
from annot.jobs.chunks import Chunk, Territory


class Found(NamedTuple):
    """Intervals of one strand, with a column for each field."""

    starts: Array
    ends: Array
    values: Mapping[str, Array]


class Placed(NamedTuple):
    """Intervals of both strands as positions of the plus strand, in output order."""

    starts: Array
    ends: Array
    strands: Array
    values: dict[str, Array]

    def take(self, rows: Array) -> "Placed":
        values = {name: column[rows] for name, column in self.values.items()}
        return Placed(self.starts[rows], self.ends[rows], self.strands[rows], values)

    def within(self, territory: Territory) -> "Placed":
        return self.take(territory.holds(self.starts))

    def records(self, chunk: Chunk) -> Records:
        pieces = chunk.pieces(self.starts)
        starts, ends = chunk.coordinates(pieces, self.starts), chunk.coordinates(pieces, self.ends)
        scores = np.nan_to_num(self.values["probability"])
        return Records(chunk.names(pieces), starts, ends, self.strands, scores, self.values)

    def signals(self, chunk: Chunk) -> list[Signal]:
        records = self.records(chunk)
        firsts = np.flatnonzero(np.diff(chunk.pieces(self.starts), prepend=-1))
        columns = (np.split(column, firsts[1:]) for column in (records.starts, records.ends, records.scores))
        return [
            Signal(records.sequences[first], *parts) for first, *parts in zip(firsts, *columns, strict=False)
        ]


def place(chunk: Chunk, found: Mapping[int, Found]) -> Placed:
    oriented = [chunk.orient(sign, one.starts, one.ends) for sign, one in found.items()]
    starts, ends = map(np.concatenate, zip(*oriented, strict=True))
    strands = np.repeat(list(found), [len(one.starts) for one in found.values()])
    values = {name: np.concatenate([one.values[name] for one in found.values()]) for name in found[1].values}
    return Placed(starts, ends, strands, values).take(np.lexsort((strands, ends, starts)))
