"""Settled transcripts as columns on disk, which open at once and are read only where they are used."""

import json
from array import array
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from annot.arrays import Array, expand
from annot.errors import AnnotError
from annot.io.genes.grouping import group_rows
from annot.io.genes.intervals import MASK, SHIFT, OverlapIndex
from annot.io.genes.settling import ODDITIES, Settled, SplicedReader, settle
from annot.io.genes.source import Source
from annot.io.genome import Genome
from annot.io.names import NameMatcher

FLAGS = ("has_start", "has_stop", "stop_in_rows", "frame_inferred")
ODDITY_NAMES = ("", *ODDITIES)

_SPLICE_SITES = ("GTAG", "GCAG", "ATAC")
_INTRONS_SAMPLED = 200
_FEWEST_INTRONS_JUDGED = 10

Columns = dict[str, Array]


def build_table(source: Source, genome: Genome, aliases: Path | None, folder: Path) -> None:
    matcher = NameMatcher(genome, aliases)
    grouped = group_rows(source, genome, matcher)
    reader = SplicedReader(genome)
    columns, sequences = _transcript_columns(settle(grouped, reader, source.name))
    facts = {
        "sequences": sequences,
        "skipped": grouped.skipped,
        "notes": dict(sorted((+grouped.notes).items())),
        "notice": matcher.notice,
    }
    del grouped
    _add_parts(columns)
    for kind in ("transcript", "exon", "cds", "intron"):
        index = OverlapIndex.of(columns[f"{kind}_starts"], columns[f"{kind}_ends"])
        columns |= {f"{kind}_{name}": column for name, column in index._asdict().items()}
    _require_splice_sites(columns, sequences, reader, source)
    for name, column in columns.items():
        np.save(folder / f"{name}.npy", column)
    (folder / "facts.json").write_text(json.dumps(facts))


def load_table(folder: Path) -> tuple[Columns, dict[str, Any]]:
    try:
        facts = json.loads((folder / "facts.json").read_text())
        return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}, facts
    except (OSError, ValueError, EOFError) as error:
        raise AnnotError(
            f"The cache entry {folder} is missing or damaged: delete it and run again."
        ) from error


def texts(columns: Columns, name: str, indexes: Array) -> list[str]:
    letters, offsets = columns[f"{name}_letters"].data, columns[f"{name}_offsets"]
    bounds = zip(offsets[indexes].tolist(), offsets[indexes + 1].tolist(), strict=True)
    return [str(letters[start:end], "utf-8") for start, end in bounds]


def _text_columns(name: str, values: Iterable[str]) -> Columns:
    encoded = [value.encode() for value in values]
    return {
        f"{name}_letters": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_offsets": np.cumsum([0, *map(len, encoded)]),
    }


def _transcript_columns(transcripts: Iterable[Settled]) -> tuple[Columns, list[str]]:
    ranks: dict[str, int] = {}
    labels, genes = [], []
    numbers, exons, cds, phases = array("q"), array("q"), array("q"), array("q")
    for transcript in transcripts:
        group = transcript.group
        base = ranks.setdefault(group.sequence, len(ranks)) << SHIFT
        labels.append(group.label)
        genes.append(group.gene)
        numbers.extend((base + transcript.exons[0][0], base + transcript.exons[-1][1], transcript.strand))
        numbers.extend((ODDITY_NAMES.index(transcript.oddity), len(transcript.exons), len(transcript.cds)))
        numbers.extend([getattr(transcript, flag) for flag in FLAGS])
        exons.extend(chain.from_iterable(transcript.exons))
        cds.extend(chain.from_iterable(transcript.cds))
        phases.extend(transcript.phases)
    table = np.frombuffer(numbers, np.int64).reshape(-1, 6 + len(FLAGS))
    by_label = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.int64)
    order = by_label[np.lexsort(table[by_label, 2::-1].T)]
    gene_ranks = {gene: rank for rank, gene in enumerate(sorted(set(genes)))}
    columns = {
        "transcript_starts": table[order, 0],
        "transcript_ends": table[order, 1],
        "strands": table[order, 2],
        "oddities": table[order, 3],
        "flags": table[order, 6:].astype(bool),
        "genes": np.array([gene_ranks[gene] for gene in genes], np.int64)[order],
        "exon_rows": _row_ranges(table[:, 4])[order],
        "cds_rows": _row_ranges(table[:, 5])[order],
        "exons": np.frombuffer(exons, np.int64).reshape(-1, 2),
        "cds": np.frombuffer(cds, np.int64).reshape(-1, 2),
        "phases": np.frombuffer(phases, np.int64),
        **_text_columns("id", (labels[index] for index in order.tolist())),
        **_text_columns("gene", gene_ranks),
    }
    return columns, list(ranks)


def _row_ranges(counts: Array) -> Array:
    return np.column_stack([np.cumsum(counts) - counts, np.cumsum(counts)])


def _add_parts(columns: Columns) -> None:
    owners, rows = expand(*columns["exon_rows"].T)
    starts, ends = columns["exons"][rows].T
    inner = np.flatnonzero(owners[1:] == owners[:-1])
    intron_owners, intron_starts, intron_ends = owners[inner], ends[inner], starts[inner + 1]
    # Keys by transcript, each array sorted, with a last entry that every search stops at.
    after_intron = np.append((intron_owners << SHIFT) + intron_ends, np.iinfo(np.int64).max)
    before_intron = np.append((intron_owners << SHIFT) + intron_starts, np.iinfo(np.int64).max)
    for kind, name in (("exon", "exons"), ("cds", "cds")):
        owners, rows = expand(*columns[f"{kind}_rows"].T)
        starts, ends = columns[name][rows].T
        left, right = (owners << SHIFT) + starts, (owners << SHIFT) + ends
        left = after_intron[np.searchsorted(after_intron, left)] == left
        right = before_intron[np.searchsorted(before_intron, right)] == right
        _add_distinct(columns, kind, owners, starts, ends, left, right)
    never = np.zeros(len(inner), bool)
    _add_distinct(columns, "intron", intron_owners, intron_starts, intron_ends, never, never)


def _add_distinct(
    columns: Columns, kind: str, owners: Array, starts: Array, ends: Array, left: Array, right: Array
) -> None:
    """`left` and `right` say whether an intron lies on that side."""
    bases, strands = columns["transcript_starts"][owners] & ~MASK, columns["strands"][owners]
    keys = {
        "starts": bases + starts,
        "ends": bases + ends,
        "strands": strands,
        "genes": columns["genes"][owners],
    }
    order = np.lexsort(list(keys.values())[::-1])
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.any([np.diff(key[order]) != 0 for key in keys.values()], axis=0)
    firsts = np.flatnonzero(is_new)
    for name, key in keys.items():
        columns[f"{kind}_{name}"] = key[order[firsts]]
    for name, plus, minus in (("acceptors", left, right), ("donors", right, left)):
        columns[f"{kind}_{name}"] = np.logical_or.reduceat(np.where(strands > 0, plus, minus)[order], firsts)


def _require_splice_sites(
    columns: Columns, sequences: list[str], reader: SplicedReader, source: Source
) -> None:
    """Genes of another assembly may well fit inside the sequences, but their introns fall at random."""
    starts, ends, strands = (columns[f"intron_{name}"] for name in ("starts", "ends", "strands"))
    organelles = columns["transcript_starts"][columns["oddities"] == ODDITY_NAMES.index("organelle")] >> SHIFT
    usable = np.flatnonzero((ends - starts >= 20) & ~np.isin(starts >> SHIFT, organelles))
    sites = []
    for index in usable[:: len(usable) // _INTRONS_SAMPLED + 1]:
        start, end = int(starts[index] & MASK), int(ends[index] & MASK)
        sequence = sequences[starts[index] >> SHIFT]
        sites.append(reader.read(sequence, strands[index], [(start, start + 2), (end - 2, end)]))
    known = [site for site in sites if set(site) <= set("ACGT")]
    usual = sum(site in _SPLICE_SITES for site in known)
    if len(known) >= _FEWEST_INTRONS_JUDGED and usual < len(known) / 2:
        raise AnnotError(
            f"{source.name} does not fit {reader.genome.path.name}: only {usual} of {len(known)} introns "
            "sampled are GT…AG. Use genes and a genome of one assembly."
        )
