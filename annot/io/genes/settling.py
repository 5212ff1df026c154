"""Turn grouped rows into transcripts with one convention, by reading the genome."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.io.genes import frames
from annot.io.genes.grouping import NO_PHASE, Group, Grouped
from annot.io.genes.intervals import MASK, SHIFT, Interval, merge_keys, merged, phases_along, spliced_slice
from annot.io.genes.rows import Role
from annot.io.genome import Genome
from annot.io.text import excerpt

MAX_SPLICED_LENGTH = 10_000_000
MIN_INTRON = 4  # Anything shorter cannot hold both splice sites, and stands for a frameshift.

# In order of precedence. All but the last can come from the rows.
ODDITIES = (
    "organelle",
    "selenocysteine",
    "translation exception",
    "pseudogene",
    "frameshift",
    "internal stop",
)

_UPPER = bytes.maketrans(b"acgtuU", b"ACGTTT")
_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
_TILE = 1 << 14


class Settled(NamedTuple):
    group: Group
    strand: int
    exons: list[Interval]
    cds: Sequence[Interval] = ()
    phases: Sequence[int] = ()
    has_start: bool = False
    has_stop: bool = False
    stop_in_rows: bool = False
    frame_inferred: bool = False
    oddity: str = ""


class SplicedReader:
    """Reads in tiles, since isoforms ask for the same bases and small fetches from bgzip are slow."""

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self._tile = lru_cache(maxsize=1024)(self._read_tile)

    def _read_tile(self, sequence: str, number: int) -> bytes:
        end = min((number + 1) * _TILE, self.genome.lengths[sequence])
        return self.genome.text(sequence, number * _TILE, end).encode().translate(_UPPER)

    def read(self, sequence: str, strand: int, pieces: Sequence[Interval]) -> str:
        parts = []
        for start, end in pieces:
            while start < end:
                number, offset = divmod(start, _TILE)
                parts.append(self._tile(sequence, number)[offset : offset + end - start])
                start += _TILE - offset
        bases = b"".join(parts)
        return (bases if strand > 0 else bases.translate(_COMPLEMENT)[::-1]).decode()


def settle(grouped: Grouped, reader: SplicedReader, name: str) -> Iterator[Settled]:
    """Transcripts in the genome's order, roughly: the stop codon may yet move a start."""
    owners, count, notes = grouped.owners << SHIFT, len(grouped.groups), grouped.notes
    exon_starts, exon_ends = merge_keys(owners + grouped.starts, owners + grouped.ends)
    exon_offsets = np.searchsorted(exon_starts >> SHIFT, np.arange(count + 1)).tolist()
    exon_starts, exon_ends = exon_starts & MASK, exon_ends & MASK
    cds_owners, cds_starts, cds_ends, cds_phases = _distinct_cds(grouped)
    cds_offsets = np.searchsorted(cds_owners, np.arange(count + 1)).tolist()
    strands = np.array([1 if group.strand == "+" else -1 for group in grouped.groups], np.int64)
    swapped = _are_phases_swapped(cds_owners, cds_ends - cds_starts, cds_phases, strands)
    ranks = {sequence: rank for rank, sequence in enumerate(reader.genome.lengths)}
    sequences = [ranks[group.sequence] for group in grouped.groups]
    for index in np.lexsort((exon_starts[exon_offsets[:-1]], sequences)).tolist():
        rows = slice(exon_offsets[index], exon_offsets[index + 1])
        exons = list(zip(exon_starts[rows].tolist(), exon_ends[rows].tolist(), strict=True))
        transcript = Settled(grouped.groups[index], int(strands[index]), exons)
        rows = slice(cds_offsets[index], cds_offsets[index + 1])
        if rows.start < rows.stop:
            cds = list(zip(cds_starts[rows].tolist(), cds_ends[rows].tolist(), strict=True))
            _require_readable(name, transcript.group, cds)
            transcript = _with_cds(transcript, cds, cds_phases[rows].tolist(), swapped, reader, notes)
        elif not grouped.has_cds:
            _require_readable(name, transcript.group, exons)
            transcript = _with_inferred_cds(transcript, reader, notes)
        yield transcript


def _distinct_cds(grouped: Grouped) -> tuple[Array, ...]:
    rows = grouped.roles == Role.CDS
    columns = [column[rows] for column in (grouped.owners, grouped.starts, grouped.ends, grouped.phases)]
    order = np.lexsort(columns[::-1])
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.any([np.diff(column[order]) != 0 for column in columns[:3]], axis=0)
    return tuple(column[order[is_new]] for column in columns)


def _are_phases_swapped(owners: Array, lengths: Array, phases: Array, strands: Array) -> bool:
    """Whether the file's phases count the bases already used, as judged by neighbouring pieces."""
    pairs = (owners[1:] == owners[:-1]) & (phases[1:] != NO_PHASE) & (phases[:-1] != NO_PHASE)
    steps = np.where(strands[owners[1:]] > 0, lengths[:-1], -lengths[1:])[pairs]
    changes = np.diff(phases)[pairs]
    return bool(np.sum((changes - steps) % 3 == 0) > np.sum((changes + steps) % 3 == 0))


def _require_readable(name: str, group: Group, pieces: Sequence[Interval]) -> None:
    if sum(end - start for start, end in pieces) > MAX_SPLICED_LENGTH:
        raise AnnotError(
            f"{name}: transcript {excerpt(group.label)} is over the limit of {MAX_SPLICED_LENGTH:,} "
            "spliced bases: remove it."
        )


def _with_cds(
    transcript: Settled,
    cds: list[Interval],
    stated: list[int],
    swapped: bool,
    reader: SplicedReader,
    notes: Counter[str],
) -> Settled:
    group, strand, exons = transcript[:3]
    marks = set(group.marks)
    if any(start - end < MIN_INTRON for (_, end), (start, _) in pairwise(cds)):
        marks.add("frameshift")
    after = _codon_after(cds, exons, strand, reader.genome.lengths[group.sequence])
    first = stated[::strand][0]
    frame = frames.settle_frame(
        reader.read(group.sequence, strand, cds),
        "" if "open end" in marks else reader.read(group.sequence, strand, after),
        None if first == NO_PHASE else -first % 3 if swapped else first,
        trusted=not marks.isdisjoint(ODDITIES),
    )
    phases = phases_along(cds, strand, frame.phase)
    if phases != stated:
        notes["CDS rows without a phase"] += stated.count(NO_PHASE)
        notes["CDS rows whose phase was corrected"] += sum(
            given not in (phase, NO_PHASE) for given, phase in zip(stated, phases, strict=True)
        )
    if frame.stop_follows:
        notes["transcripts whose stop codon follows the CDS rows"] += 1
        cds = cds[:-1] + merged(cds[-1:] + after) if strand > 0 else merged(after + cds[:1]) + cds[1:]
        exons, phases = merged(exons + after), phases_along(cds, strand, frame.phase)
    if not frame.is_open:
        marks.add("internal stop")
    oddity = next((oddity for oddity in ODDITIES if oddity in marks), "")
    has_stop = frame.stop_inside or frame.stop_follows
    return Settled(
        group, strand, exons, cds, phases, frame.has_start, has_stop, frame.stop_inside, False, oddity
    )


def _codon_after(cds: list[Interval], exons: list[Interval], strand: int, length: int) -> list[Interval]:
    """The next three bases along the exons, and straight on past the last of them."""
    if strand > 0:
        edge, exons = cds[-1][1], [*exons[:-1], (exons[-1][0], length)]
        rest = [(max(start, edge), end) for start, end in exons if end > edge][:3]
    else:
        edge, exons = cds[0][0], [(0, exons[0][1]), *exons[1:]]
        rest = [(start, min(end, edge)) for start, end in exons if start < edge][-3:]
    return spliced_slice(rest, strand, 0, 3)


def _with_inferred_cds(transcript: Settled, reader: SplicedReader, notes: Counter[str]) -> Settled:
    group, strand, exons = transcript[:3]
    found = frames.best_open_frame(reader.read(group.sequence, strand, exons))
    if found is None:
        return transcript
    notes["transcripts whose reading frame was inferred"] += 1
    cds = spliced_slice(exons, strand, *found)
    coding = _with_cds(transcript, cds, phases_along(cds, strand, 0), False, reader, notes)
    return coding._replace(stop_in_rows=False, frame_inferred=True)
