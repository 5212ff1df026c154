"""Random access to a genome, in whatever form of FASTA it came."""

import os
import threading
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import pysam

from annot import dna
from annot.arrays import Bases
from annot.errors import AnnotError
from annot.io import genome_index
from annot.io.cached import cached_folder
from annot.io.genome_text import read_records
from annot.io.text import PathLike, display_name, open_text

__all__ = ["Genome", "IndexedFasta", "read_records"]


class IndexedFasta(NamedTuple):
    fasta: Path
    fai: Path
    gzi: Path | None


class Genome:
    """A FASTA file, plain or compressed. Safe to share between threads, and pickled by its path.

    `lengths` maps each name to its length, in file order. `indexed` holds the files that are really read.
    """

    def __init__(self, path: PathLike) -> None:
        given = Path(path)
        if os.fspath(path) == "-" or given.is_fifo() or given.is_char_device():
            raise AnnotError(f"The genome is read many times, so save {display_name(path)} to a file first.")
        self.path = given.absolute()
        self._folder = cached_folder("genomes", [given], partial(genome_index.build_index, given))
        copy, gzi = self._folder / genome_index.COPY, self._folder / genome_index.GZI
        self.indexed = IndexedFasta(
            copy if copy.exists() else self.path,
            self._folder / genome_index.FAI,
            gzi if gzi.exists() else None,
        )
        self.lengths = genome_index.read_lengths(self.indexed.fai)
        self._open()

    def _open(self) -> None:
        # One handle, not one per thread: each holds the whole index, and fetching is a small part of any job.
        fasta, fai, gzi = self.indexed
        self._file = pysam.FastaFile(str(fasta), str(fai), str(gzi) if gzi else None)
        self._lock = threading.Lock()
        self._process = os.getpid()

    @cached_property
    def _long_offsets(self) -> dict[str, int]:
        return genome_index.read_long_offsets(self.indexed.fai)

    def __reduce__(self) -> tuple[Callable[..., "Genome"], tuple[Path, str]]:
        return _reopen, (self.path, self._folder.name)

    def __repr__(self) -> str:
        return f"Genome({str(self.path)!r})"

    def headers(self) -> Iterator[str]:
        """Each sequence's whole header line, in file order."""
        return (line.rstrip("\n") for line in open_text(self._folder / genome_index.HEADERS))

    def text(self, sequence: str, start: int, end: int) -> str:
        """The letters of a 0-based, half-open interval, in the file's case."""
        if not 0 <= start <= end <= self.lengths[sequence]:
            raise IndexError(f"{start}-{end} is not inside {sequence}")
        if start == end:
            return ""
        if end > genome_index.PYSAM_REACH:
            with self.indexed.fasta.open("rb") as copy:
                copy.seek(self._long_offsets[sequence] + start)
                return copy.read(end - start).decode()
        if self._process != os.getpid():  # A forked child would share its parent's place in the file.
            self._open()
        try:
            with self._lock:
                text = self._file.fetch(sequence, start, end)
        except (OSError, ValueError):
            text = ""
        if len(text) != end - start:
            raise AnnotError(f"Cannot read {sequence} from {self.path}: the file changed or is damaged.")
        return text

    def bases(self, sequence: str, start: int, end: int) -> Bases:
        """Encoded bases of any interval; those outside the sequence are unknown."""
        first, last = max(start, 0), min(end, self.lengths[sequence])
        if first >= last:
            return dna.encode("N" * (end - start))
        return dna.encode("N" * (first - start) + self.text(sequence, first, last) + "N" * (end - last))


@lru_cache(maxsize=1)
def _reopen(path: Path, version: str) -> Genome:
    """A worker gets the genome with every chunk, and a million contigs take a second to open."""
    return Genome(path)
