"""Writers that take a track in parts and finish its files on leaving their `with` block."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby, islice, repeat
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np
import pysam

from annot.errors import AnnotError
from annot.io.records import Records, Signal, Track
from annot.io.text import gff_escape
from annot.io.tracks.bbi import LONGEST_SEQUENCE, Entry, write_bbi
from annot.io.tracks.rows import DECIMALS, Rows

FORMATS = ("bed", "gff3", "bigbed", "bigwig")

_LONGEST_FOR_TBI = 2**29
_SIGNAL_BATCH = 65_536
_AUTOSQL_TYPES = {"float": "float", "int": "int", "text": "lstring"}
_AUTOSQL_BED9 = (
    ("string", "chrom", "Sequence"),
    ("uint", "chromStart", "Start, counted from 0"),
    ("uint", "chromEnd", "End"),
    ("string", "name", "Track, location and strand"),
    ("uint", "score", "Score from 0 to 1000"),
    ("char[1]", "strand", "+ or -"),
    ("uint", "thickStart", "Same as the start"),
    ("uint", "thickEnd", "Same as the end"),
    ("uint", "reserved", "Colour"),
)

Spool = Callable[[Iterable[str], Any], None]


class _Writer:
    _files: ExitStack

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._files.__exit__(*failure)


class TrackWriter(_Writer):
    """Writes NAME.bed, NAME.gff3 and NAME.bb, as `formats` asks. `bgzip` compresses and indexes the text."""

    def __init__(
        self,
        folder: Path,
        track: Track,
        lengths: Mapping[str, int],
        formats: Collection[str],
        *,
        bgzip: bool = False,
    ) -> None:
        self.count = 0
        self._track, self._lengths = track, lengths
        self._named: Counter[str] = Counter()
        self._sequence: str | None = None
        self._bed = self._gff3 = self._bigbed = None
        with ExitStack() as files:
            if "bigbed" in formats:
                spool = _spooled(folder / f"{track.name}.bb", lengths, iter, _autosql(track))
                self._bigbed = files.enter_context(spool)
            if "bed" in formats:
                self._bed = files.enter_context(_text(folder / f"{track.name}.bed", lengths, bgzip))
            if "gff3" in formats:
                self._gff3 = files.enter_context(_text(folder / f"{track.name}.gff3", lengths, bgzip))
                self._gff3.write("##gff-version 3\n")
            self._files = files.pop_all()

    def write(self, records: Records) -> None:
        if not len(records):
            return
        self.count += len(records)
        rows = Rows(self._track, records, self._named)
        if self._bed:
            self._bed.write("\n".join(rows.bed()) + "\n")
        if self._gff3:
            self._gff3.write("\n".join(self._with_regions(records.sequences, rows.gff3())) + "\n")
        if self._bigbed:
            self._bigbed(records.sequences, rows.bigbed())

    def _with_regions(self, sequences: Sequence[str], lines: Iterator[str]) -> list[str]:
        """Declare each sequence before its first row, so that a million bare contigs cost nothing."""
        declared = []
        for sequence, run in groupby(sequences):
            if sequence != self._sequence:
                self._sequence = sequence
                declared.append(f"##sequence-region {gff_escape(sequence)} 1 {self._lengths[sequence]}")
            declared.extend(islice(lines, len(list(run))))
        return declared


class SignalWriter(_Writer):
    """Writes NAME.bw."""

    def __init__(self, folder: Path, name: str, lengths: Mapping[str, int]) -> None:
        self._files = ExitStack()
        self._spool = self._files.enter_context(_spooled(folder / f"{name}.bw", lengths, _signal_entries))

    def write(self, signal: Signal) -> None:
        for first in range(0, len(signal.starts), _SIGNAL_BATCH):
            part = slice(first, first + _SIGNAL_BATCH)
            values = signal.values[part].astype(np.float64).round(DECIMALS).astype(np.float32)
            starts, ends = signal.starts[part].astype(np.uint32), signal.ends[part].astype(np.uint32)
            self._spool([signal.sequence], Signal(signal.sequence, starts, ends, values))


def _signal_entries(signal: Signal) -> Iterable[Entry]:
    return zip(repeat(signal.sequence), signal.starts.tolist(), signal.ends.tolist(), signal.values.tolist())


def compress_and_index(plain: Path, packed: Path, *, csi: bool) -> None:
    pysam.tabix_compress(str(plain), str(packed), force=True)
    pysam.tabix_index(str(packed), preset="bed" if plain.suffix == ".bed" else "gff", force=True, csi=csi)


@contextmanager
def _text(path: Path, lengths: Mapping[str, int], bgzip: bool) -> Iterator[TextIO]:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        yield file
    if bgzip:
        compress_and_index(path, Path(f"{path}.gz"), csi=max(lengths.values()) >= _LONGEST_FOR_TBI)
        path.unlink()


@contextmanager
def _spooled(
    path: Path,
    lengths: Mapping[str, int],
    to_entries: Callable[[Any], Iterable[Entry]],
    autosql: str | None = None,
) -> Iterator[Spool]:
    """pybigtools pulls a whole file in one call, so batches wait in a nameless file until the end."""
    if max(lengths.values()) > LONGEST_SEQUENCE:
        raise AnnotError(
            f"{path.name} cannot hold a sequence of over {LONGEST_SEQUENCE:,} bases: use --format bed,gff3."
        )
    used: dict[str, int] = {}
    with tempfile.TemporaryFile(dir=path.parent) as spool:

        def add(sequences: Iterable[str], batch: Any) -> None:
            used.update((sequence, lengths[sequence]) for sequence in dict.fromkeys(sequences))
            pickle.dump(batch, spool)

        def batches() -> Iterator[Iterable[Entry]]:
            spool.seek(0)
            while spool.peek(1):
                yield to_entries(pickle.load(spool))

        yield add
        write_bbi(path, batches(), used or dict(islice(lengths.items(), 1)), autosql)


def _autosql(track: Track) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace('"', "'") + '"'

    extras = ((_AUTOSQL_TYPES[field.kind], field.name, field.description) for field in track.fields)
    columns = "".join(f"{kind} {name}; {quoted(about)}\n" for kind, name, about in (*_AUTOSQL_BED9, *extras))
    return f"table {track.name}\n{quoted(track.label)}\n(\n{columns})\n"
