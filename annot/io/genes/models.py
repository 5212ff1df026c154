"""Gene models, parsed and settled once, then queried by region."""

import logging
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from annot.arrays import Array
from annot.cache import cache_folder
from annot.io.cached import cached_folder, fingerprint
from annot.io.genes import table
from annot.io.genes.intervals import MASK, SHIFT, OverlapIndex
from annot.io.genes.source import Source, rereadable_path, save_stream
from annot.io.genome import Genome
from annot.io.records import Span
from annot.io.text import PathLike

if TYPE_CHECKING:
    from gffutils import FeatureDB

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Transcript:
    """Intervals are 0-based, half-open and left to right, on a sequence named as in the genome."""

    index: int
    id: str
    gene: str
    sequence: str
    strand: int
    exons: Array  # (n, 2)
    cds: Array  # (m, 2). It includes the stop codon when has_stop, whatever the file's convention.
    phases: Array  # (m,) as in GFF3, recomputed
    has_start: bool
    has_stop: bool
    stop_in_rows: bool
    frame_inferred: bool  # The file has exons only, and `cds` is the longest open reading frame.
    oddity: str  # Why the standard code does not describe it, or "".


class Parts(NamedTuple):
    """Distinct, unclipped intervals that overlap `spans[pieces[i]]`, sorted by the first five fields."""

    pieces: Array
    starts: Array
    ends: Array
    strands: Array
    genes: Array
    has_acceptor: Array  # An intron precedes it in some transcript.
    has_donor: Array


class GeneModels:
    """The transcripts of a GFF3 or GTF file, a gffutils database, or standard input ("-").

    `skipped` counts what could not be used and `notes` what was put right, both by reason.
    """

    def __init__(
        self, source: "PathLike | FeatureDB", genome: Genome, aliases: PathLike | None = None
    ) -> None:
        self.genome = genome
        self.aliases = Path(aliases).absolute() if aliases else None
        self._is_new = False
        if given := rereadable_path(source):
            self.path: Path | None = given.absolute()
            self.source = Source(self.path, str(given), fingerprint(given))
            inputs = [given, genome.path, *filter(None, [self.aliases])]
            self._folder = cached_folder("genes", inputs, self._build, recipe=_reader_code())
        else:
            self.path = None
            self._folder = Path(tempfile.mkdtemp(prefix="stream-", dir=cache_folder("genes")))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
            self.source = save_stream(source, self._folder / "rows.txt")
            self._build(self._folder)
        notice = self._load()
        if notice and not self._is_new:
            log.info("%s", notice)
        if self.skipped:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
            log.warning("%s: skipped %s.", self.source.name, reasons)
        elif not len(self):
            log.warning("%s holds no transcripts.", self.source.name)

    def _build(self, folder: Path) -> None:
        table.build_table(self.source, self.genome, self.aliases, folder)
        self._is_new = True

    def _load(self) -> str:
        self._columns, facts = table.load_table(self._folder)
        self._sequences: list[str] = facts["sequences"]
        self._ranks = {sequence: rank for rank, sequence in enumerate(self._sequences)}
        self.skipped: Counter[str] = Counter(facts["skipped"])
        self.notes: Counter[str] = Counter(facts["notes"])
        return str(facts["notice"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("genome", "aliases", "path", "source", "_folder")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load()

    def __len__(self) -> int:
        return len(self._columns["strands"])

    def __repr__(self) -> str:
        return f"<GeneModels: {len(self):,} transcripts from {self.source.name}>"

    def transcripts(self, spans: Sequence[Span] | None = None) -> list[Transcript]:
        """Those that overlap any span (None is all), each once, by sequence and position."""
        indexes = np.arange(len(self)) if spans is None else np.unique(self.overlapping(spans)[1])
        return self.transcripts_at(indexes)

    def overlapping(self, spans: Sequence[Span]) -> tuple[Array, Array]:
        """The indexes of each span and transcript that overlap."""
        return self._overlaps("transcript", spans)

    def extents(self, indexes: Array) -> Array:
        """A row of start and end for each transcript."""
        return np.column_stack(
            [self._columns[f"transcript_{edge}"][indexes] & MASK for edge in ("starts", "ends")]
        )

    def transcripts_at(self, indexes: Array) -> list[Transcript]:
        columns = self._columns
        exons, cds, phases = columns["exons"], columns["cds"], columns["phases"]
        has_start, has_stop, stop_in_rows, frame_inferred = columns["flags"][indexes].T.tolist()
        cds_rows = [slice(*rows) for rows in columns["cds_rows"][indexes].tolist()]
        fields = (
            indexes.tolist(),
            table.texts(columns, "id", indexes),
            table.texts(columns, "gene", columns["genes"][indexes]),
            [self._sequences[rank] for rank in (columns["transcript_starts"][indexes] >> SHIFT).tolist()],
            columns["strands"][indexes].tolist(),
            [exons[first:last].copy() for first, last in columns["exon_rows"][indexes].tolist()],
            [cds[rows].copy() for rows in cds_rows],
            [phases[rows].copy() for rows in cds_rows],
            *(has_start, has_stop, stop_in_rows, frame_inferred),
            [table.ODDITY_NAMES[code] for code in columns["oddities"][indexes].tolist()],
        )
        return list(map(Transcript, *fields))

    def parts(self, kind: Literal["exon", "cds", "intron"], spans: Sequence[Span]) -> Parts:
        pieces, found = self._overlaps(kind, spans)
        starts, ends, strands, genes, acceptors, donors = (
            self._columns[f"{kind}_{name}"][found]
            for name in ("starts", "ends", "strands", "genes", "acceptors", "donors")
        )
        distinct, inverse = np.unique(genes, return_inverse=True)
        names = np.array(table.texts(self._columns, "gene", distinct), object)
        return Parts(pieces, starts & MASK, ends & MASK, strands, names[inverse], acceptors, donors)

    def _overlaps(self, kind: str, spans: Sequence[Span]) -> tuple[Array, Array]:
        absent = len(self._ranks)
        bases = np.array([self._ranks.get(span[0], absent) for span in spans], np.int64) << SHIFT
        bounds = np.array([span[1:] for span in spans], np.int64).reshape(-1, 2).clip(0, MASK)
        index = OverlapIndex(*(self._columns[f"{kind}_{name}"] for name in OverlapIndex._fields))
        return index.overlaps(bases + bounds[:, 0], bases + bounds[:, 1])


def _reader_code() -> str:
    """Part of the cache's key, so that a changed reader never meets an old table."""
    return "".join(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))
