"""Records as text. Each column is formatted once, in bulk, and shared by every format."""

import html
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any
from urllib.parse import quote

import numpy as np

from annot.arrays import Array
from annot.io.records import Field, Records, Track
from annot.io.text import gff_escape
from annot.io.tracks.style import colours

DECIMALS = 3

Column = Array | Sequence[str]


class Rows:
    """One batch of a track's records. `named` counts the names that earlier batches may share with it."""

    def __init__(self, track: Track, records: Records, named: Counter[str]) -> None:
        self.track, self.records = track, records
        self.bed_scores = np.rint(1000 * np.clip(records.scores, 0, 1)).astype(np.int64)
        self.starts, self.firsts, self.ends = (
            list(map(str, numbers.tolist())) for numbers in (records.starts, records.starts + 1, records.ends)
        )
        self.strands = _each(records.strands, lambda strand: "+" if strand > 0 else "-")
        self.names = self._distinct(self._locations(), named)

    def bed(self) -> str:
        return _lines(self.records.sequences, self.starts, self.ends, *self._bed_rest())

    def bigbed(self) -> list[tuple[str, int, int, str]]:
        records = self.records
        extras = (self._field(field, _bigbed_extra) for field in self.track.fields)
        rests = _joined("\t", *self._bed_rest(), *extras)
        return list(
            zip(records.sequences, records.starts.tolist(), records.ends.tolist(), rests, strict=True)
        )

    def gff3(self) -> list[str]:
        """Lines without their newlines."""
        attributes = (self._field(field, _attribute) for field in self.track.fields)
        return list(
            _joined(
                "\t",
                _each(self.records.sequences, gff_escape),
                repeat(f"annot\t{self.track.feature_type}"),
                self.firsts,
                self.ends,
                _each(self.bed_scores, lambda score: f"{score / 1000:g}"),
                self.strands,
                self._phases(lambda phase: phase or "."),
                _joined("", repeat("ID="), self.names, *attributes),
            )
        )

    def _bed_rest(self) -> tuple[list[str], ...]:
        shades = colours(self.records.strands, self.bed_scores)
        return self.names, _each(self.bed_scores, str), self.strands, self.starts, self.ends, shades

    def _locations(self) -> list[str]:
        """Such as exons:chr20:101-190:+:2, in letters that mean nothing to GFF3 or HTML."""
        prefixes = _each(self.records.sequences, lambda name: f"{self.track.name}:{quote(name, safe='|')}:")
        phases = self._phases(lambda phase: phase and f":{phase}")
        return list(
            _joined("", prefixes, self.firsts, repeat("-"), self.ends, repeat(":"), self.strands, phases)
        )

    def _distinct(self, names: list[str], named: Counter[str]) -> list[str]:
        """Number the repeats, and leave in `named` the names that the next batch could repeat."""
        starts, sequences = self.records.starts, self.records.sequences
        unique = set(names)
        tail = [
            names[i] for i in np.flatnonzero(starts == starts[-1]).tolist() if sequences[i] == sequences[-1]
        ]
        if len(unique) == len(names) and unique.isdisjoint(named):
            named.update(tail)
        else:
            for i, name in enumerate(names):
                named[name] += 1
                if named[name] > 1:
                    names[i] = f"{name}~{named[name]}"
        if len(tail) < len(names):
            for name in named.keys() - tail:
                del named[name]
        return names

    def _phases(self, decorate: Callable[[str], str]) -> Iterable[str]:
        for field in self.track.fields:
            if field.name == "phase":
                return self._field(field, lambda _, text: decorate(text))
        return repeat(decorate(""))

    def _field(self, field: Field, decorate: Callable[[Field, str], str]) -> list[str]:
        """`decorate` gets each value as text, and "" for a missing one."""
        column = self.records.values[field.name]
        if field.kind == "text":
            return _each(column, lambda text: decorate(field, text))
        # Adding zero turns -0.0 into 0.0.
        numbers = np.asarray(column, np.float64).round(DECIMALS if field.kind == "float" else 0) + 0.0
        return _each(numbers, lambda number: decorate(field, f"{number:.12g}" if number == number else ""))


def _attribute(field: Field, text: str) -> str:
    return text and f";{field.name}={gff_escape(text)}"


def _bigbed_extra(field: Field, text: str) -> str:
    if field.kind != "text":
        return text or "nan"
    # pybigtools splits rows at any white space, and browsers put these fields into their pages as they are.
    return html.escape("_".join(text.split()), quote=False).replace('"', "&quot;") or "."


def _each(column: Column, to_text: Callable[[Any], str]) -> list[str]:
    """Format each distinct value once: columns repeat themselves a great deal."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        distinct, places = np.unique(column, return_inverse=True)
        texts: list[str] = np.array(list(map(to_text, distinct.tolist())), object)[places].tolist()
        return texts
    known = {value: to_text(value) for value in set(column)}
    return list(map(known.__getitem__, column))


def _joined(separator: str, *columns: Iterable[str]) -> Iterator[str]:
    return map(separator.join, zip(*columns, strict=False))


def _lines(*columns: Iterable[str]) -> str:
    return "\n".join(_joined("\t", *columns)) + "\n"
