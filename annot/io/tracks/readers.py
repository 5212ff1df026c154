"""A run's own tracks, read back by region from whichever format they were written in."""

import html
import re
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import unquote

import pybigtools
import pysam

from annot.errors import AnnotError
from annot.io.records import Span
from annot.io.text import gff_escape, open_text
from annot.io.tracks.bbi import BED_COLUMNS, require_finished
from annot.io.tracks.writers import compress_and_index


class Feature(NamedTuple):
    sequence: str
    start: int
    end: int
    strand: str
    score: float | None  # 0 to 1
    fields: dict[str, str]


class TrackReader(Protocol):
    def __iter__(self) -> Iterator[Feature]: ...

    def overlapping(self, span: Span) -> list[Feature]: ...


def open_track(folder: Path, name: str, scratch: Path) -> TrackReader | None:
    """Prefer a format with the evidence, then one with an index. Missing indexes are built in `scratch`."""
    for suffix in (".gff3.gz", ".bb", ".gff3", ".bed.gz", ".bed"):
        if (path := folder / f"{name}{suffix}").is_file():
            with _blamed_on(path):
                return _BigBed(path) if suffix == ".bb" else _IndexedText(path, scratch)
    return None


@contextmanager
def _blamed_on(path: Path, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, pybigtools.BBIReadError) as error:
        where = f"{path}, line {line}," if line else path
        raise AnnotError(
            f"{where} is not as annot wrote it: copy the folder again, or repeat the run."
        ) from error


class _BigBed:
    def __init__(self, path: Path) -> None:
        require_finished(path)
        self._path, self._lock = path, threading.Lock()
        self._file = pybigtools.open(str(path))
        self._lengths = self._file.chroms()
        self._extras = re.findall(r"^\S+ (\w+);", self._file.sql(), re.MULTILINE)[BED_COLUMNS:]

    def __iter__(self) -> Iterator[Feature]:
        for sequence, length in self._lengths.items():
            yield from self._features(Span(sequence, 0, length))

    def overlapping(self, span: Span) -> list[Feature]:
        with self._lock:
            return list(self._features(span)) if span.sequence in self._lengths else []

    def _features(self, span: Span) -> Iterator[Feature]:
        with _blamed_on(self._path):
            for start, end, _, score, strand, _, _, _, *extras in self._file.records(*span):
                if start < span.end and end > span.start:
                    values = zip(self._extras, extras, strict=True)
                    fields = {name: html.unescape(text) for name, text in values if text not in (".", "nan")}
                    yield Feature(span.sequence, start, end, strand, int(score) / 1000, fields)


class _IndexedText:
    def __init__(self, path: Path, scratch: Path) -> None:
        is_gff3 = ".gff3" in path.suffixes
        self._path, self._lock = path, threading.Lock()
        self._parse: Callable[[str], Feature] = _gff3_feature if is_gff3 else _bed_feature
        self._spelling: Callable[[str], str] = gff_escape if is_gff3 else str
        packed = path
        if path.suffix != ".gz":
            packed = scratch / f"{path.name}.gz"
            compress_and_index(path, packed, csi=True)
        csi = Path(f"{packed}.csi")
        self._file = pysam.TabixFile(str(packed), index=str(csi) if csi.exists() else None, encoding="utf-8")
        self._sequences = set(self._file.contigs)

    def __iter__(self) -> Iterator[Feature]:
        with _blamed_on(self._path):
            yield from (self._parse(line) for line in open_text(self._path) if not line.startswith("#"))

    def overlapping(self, span: Span) -> list[Feature]:
        sequence = self._spelling(span.sequence)
        if sequence not in self._sequences:
            return []
        with self._lock, _blamed_on(self._path):
            return list(map(self._parse, self._file.fetch(sequence, span.start, span.end)))


def _bed_feature(line: str) -> Feature:
    sequence, start, end, _, score, strand, *_ = line.split("\t")
    return Feature(sequence, int(start), int(end), strand, int(score) / 1000, {})


def _gff3_feature(line: str) -> Feature:
    sequence, _, _, first, end, score, strand, _, attributes = line.rstrip("\n").split("\t")
    pairs = (attribute.split("=") for attribute in attributes.split(";"))
    fields = {name: unquote(value) for name, value in pairs if name != "ID"}
    return Feature(unquote(sequence), int(first) - 1, int(end), strand, float(score), fields)


class ExonTable:
    """check's exons.tsv as a track. Transcripts that share an exon and its verdict share one feature."""

    def __init__(self, path: Path) -> None:
        lines = open_text(path)
        self._columns = next(lines, "").rstrip("\n").split("\t")
        # Rows stay text until they are asked for: a whole genome has some hundred thousand.
        distinct: dict[str, dict[tuple[int, int, str, str], str]] = defaultdict(dict)
        self._longest = 0
        for number, line in enumerate(lines, 2):
            with _blamed_on(path, number):
                exon = self._parse(line)
                distinct[exon.sequence].setdefault(
                    (exon.start, exon.end, exon.strand, exon.fields["verdict"]), line
                )
            self._longest = max(self._longest, exon.end - exon.start)
        self._rows = {
            sequence: sorted((key[0], line) for key, line in rows.items())
            for sequence, rows in distinct.items()
        }

    def __iter__(self) -> Iterator[Feature]:
        return (self._parse(line) for rows in self._rows.values() for _, line in rows)

    def overlapping(self, span: Span) -> list[Feature]:
        rows = self._rows.get(span.sequence, [])
        nearby = rows[bisect_left(rows, (span.start - self._longest,)) : bisect_left(rows, (span.end,))]
        return [exon for _, line in nearby if (exon := self._parse(line)).end > span.start]

    def _parse(self, line: str) -> Feature:
        sequence, start, end, strand, *cells = line.rstrip("\n").split("\t")
        fields = {name: cell for name, cell in zip(self._columns[4:], cells, strict=True) if cell}
        score = float(fields["probability"]) if "probability" in fields else None
        return Feature(sequence, int(start), int(end), strand, score, fields)
