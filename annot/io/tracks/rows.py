"""Records as text, a column at a time. Values repeat a great deal, so each is formatted once."""

import html
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import repeat
from typing import Any
from urllib.parse import quote

import numpy as np

from annot.io.records import Field, Records, Track
from annot.io.text import gff_escape
from annot.io.tracks.style import colours

DECIMALS = 3

_MOST_REMEMBERED = 1 << 15
_BED_SCORES = np.array([str(score) for score in range(1001)], object)
_GFF_SCORES = np.array([f"{score / 1000:g}" for score in range(1001)], object)
_STRANDS = np.array(["-", "+"], object)

Style = Callable[[Field, str], str]  # It gets a value as text, or "" for a missing one.


class Rows:
    """One batch of a track's records. `named` counts the names that earlier batches may share with it."""

    def __init__(self, track: Track, records: Records, named: Counter[str]) -> None:
        self.track, self.records = track, records
        self.scores = np.rint(1000 * np.clip(records.scores, 0, 1)).astype(np.int64)
        self.starts, self.firsts, self.ends = (
            list(map(str, numbers.tolist())) for numbers in (records.starts, records.starts + 1, records.ends)
        )
        self.strands = _STRANDS.take(records.strands > 0).tolist()
        self.names = self._distinct(self._locations(), named)

    def bed(self) -> Iterator[str]:
        return _joined("\t", self.records.sequences, self.starts, self.ends, *self._bed_rest())

    def bigbed(self) -> list[tuple[str, int, int, str]]:
        records = self.records
        extras = (self._field(field, _bigbed_extra) for field in self.track.fields)
        rests = _joined("\t", *self._bed_rest(), *extras)
        starts, ends = records.starts.tolist(), records.ends.tolist()
        return list(zip(records.sequences, starts, ends, rests, strict=True))

    def gff3(self) -> Iterator[str]:
        attributes = (self._field(field, _attribute) for field in self.track.fields)
        return _joined(
            "\t",
            _Texts(gff_escape).of(self.records.sequences),
            repeat(f"annot\t{self.track.feature_type}"),
            self.firsts,
            self.ends,
            _GFF_SCORES[self.scores].tolist(),
            self.strands,
            self._phases(_phase_column, "."),
            _joined("", repeat("ID="), self.names, *attributes),
        )

    def _bed_rest(self) -> tuple[list[str], ...]:
        shades = colours(self.records.strands, self.scores)
        return self.names, _BED_SCORES[self.scores].tolist(), self.strands, self.starts, self.ends, shades

    def _locations(self) -> list[str]:
        """Such as exons:chr20:101-190:+:2, in letters that mean nothing to GFF3 or HTML."""
        prefixes = _Texts(lambda name: f"{self.track.name}:{quote(name, safe='|')}:")
        place = prefixes.of(self.records.sequences), self.firsts, repeat("-"), self.ends
        return list(_joined("", *place, repeat(":"), self.strands, self._phases(_phase_suffix, "")))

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

    def _phases(self, style: Style, default: str) -> Iterable[str]:
        phases = (self._field(field, style) for field in self.track.fields if field.name == "phase")
        return next(phases, repeat(default))

    def _field(self, field: Field, style: Style) -> Iterable[str]:
        column = self.records.values[field.name]
        if field.kind == "text":
            return _texts_for(field, style).of(column)
        # Adding zero turns -0.0 into 0.0. NaN, being unequal to itself, could not be looked up.
        numbers = np.asarray(column, np.float64).round(DECIMALS if field.kind == "float" else 0) + 0.0
        return _texts_for(field, style).of(np.where(np.isnan(numbers), np.inf, numbers).tolist())


class _Texts(dict[Any, str]):
    """Remembers what a function returned. A hit is a plain dictionary look-up, with no call."""

    def __init__(self, to_text: Callable[[Any], str]) -> None:
        self._to_text = to_text

    def __missing__(self, value: Any) -> str:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[value] = text = self._to_text(value)
        return text

    def of(self, values: Iterable[Any]) -> list[str]:
        return list(map(self.__getitem__, values))


@cache
def _texts_for(field: Field, style: Style) -> _Texts:
    if field.kind == "text":
        return _Texts(lambda text: style(field, text))
    return _Texts(lambda number: style(field, f"{number:.12g}" if math.isfinite(number) else ""))


def _phase_column(_: Field, text: str) -> str:
    return text or "."


def _phase_suffix(_: Field, text: str) -> str:
    return text and f":{text}"


def _attribute(field: Field, text: str) -> str:
    return text and f";{field.name}={gff_escape(text)}"


def _bigbed_extra(field: Field, text: str) -> str:
    if field.kind != "text":
        return text or "nan"
    # pybigtools splits rows at any white space, and browsers put these fields into their pages as they are.
    return html.escape("_".join(text.split()), quote=False).replace('"', "&quot;") or "."


def _joined(separator: str, *columns: Iterable[str]) -> Iterator[str]:
    return map(separator.join, zip(*columns, strict=False))
