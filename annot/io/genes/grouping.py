"""Gather rows into transcripts. A parent is only a label: rows may come in any order, or be missing."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.io.genes import rows
from annot.io.genes.rows import Attributes, Role
from annot.io.genes.source import Source
from annot.io.genome import Genome
from annot.io.names import NameMatcher
from annot.io.text import excerpt

NO_PHASE = 3
_PHASES = {"0": 0, "1": 1, "2": 2, ".": NO_PHASE}
_ORGANELLE = re.compile(r"mitochondrion|chloroplast|plastid|apicoplast|kinetoplast", re.IGNORECASE)
_ORGANELLE_NAME = re.compile(
    r"(chr)?(m|mt|mito|pt|pltd|cp)|chrc|.*(mitochondri|chloroplast).*", re.IGNORECASE
)


@dataclass(slots=True)
class Group:
    """What the rows with one sequence, strand and label say about their transcript."""

    number: int
    sequence: str
    strand: str
    label: str
    gene: str = ""
    gene_id: str = ""
    marks: frozenset[str] = frozenset()
    roles: int = 0  # A bit for each Role seen.


class _Parent(NamedTuple):
    strands: str
    gene: str
    name: str
    parent: str
    marks: frozenset[str]


@dataclass
class Grouped:
    """Usable transcripts, and their rows as columns. `owners` are indexes into `groups`."""

    groups: list[Group]
    owners: Array
    roles: Array
    starts: Array
    ends: Array
    phases: Array
    has_cds: bool
    skipped: Counter[str]
    notes: Counter[str]


def group_rows(source: Source, genome: Genome, matcher: NameMatcher) -> Grouped:
    collector = _Collector(source, genome, matcher)
    collector.read()
    collector.check()
    return collector.finish()


class _Collector:
    def __init__(self, source: Source, genome: Genome, matcher: NameMatcher) -> None:
        self.source, self.genome, self.matcher = source, genome, matcher
        self.groups: dict[tuple[str, str, str], Group] = {}
        self.parents: dict[tuple[str, str], _Parent] = {}
        self.columns = array("I")  # Owner, role, start, end and phase of each row in turn.
        self.names: dict[str, str | None] = {}
        self.other_types: dict[str, None] = {}
        self.notes: Counter[str] = Counter()
        self.organelles: set[str] = set()
        self.circular: set[str] = set()
        self.past_the_end: dict[str, int] = {}  # The first such line on each sequence.

    def read(self) -> None:
        previous_name = previous_text = None
        sequence, length = "", 0
        labels: list[str] = []
        for number, name, origin, kind, start, end, _, strand, phase, text in rows.read_rows(self.source):
            if name != previous_name:
                previous_name, sequence = name, self._resolve(name)
                length = self.genome.lengths.get(sequence, rows.MAX_COORDINATE)
            if end > length:
                self.past_the_end.setdefault(sequence, number)
            role = rows.role_of(origin, kind)
            if role >= Role.DETAIL:
                self.other_types[kind] = None
                if role is Role.OTHER:
                    self._add_parent(sequence, kind, strand, text)
                continue
            if text != previous_text:
                previous_text, labels = text, rows.quick_transcript_labels(text)
            if not labels:
                self.notes["rows that name no transcript, each read as one"] += 1
            for label in labels or [rows.lone_label(kind, start, end)]:
                group = self.groups.get((sequence, strand, label))
                if group is None:
                    group = Group(len(self.groups), sequence, strand, label)
                    self.groups[sequence, strand, label] = group
                if not group.roles >> role & 1:
                    self._describe(group, role, text)
                if end > length:
                    group.marks |= {"wraps"}
                self.columns.extend((group.number, role, start, end, _PHASES[phase]))

    def _resolve(self, name: str) -> str:
        if name not in self.names:
            self.names[name] = resolve_sequence(self.matcher, name)
        return self.names[name] or name

    def _describe(self, group: Group, role: Role, text: str) -> None:
        """The first row of each role speaks for the others, which repeat its attributes."""
        group.roles |= 1 << role
        if role is Role.SELENOCYSTEINE:
            group.marks |= {"selenocysteine"}
        elif role <= Role.CDS:
            if marks := _marks(text):
                group.marks |= marks
            if "gene" in text and not group.gene:
                attributes = rows.parse_attributes(text)
                group.gene = rows.first_value(attributes, "gene_name", "gene")
                group.gene_id = rows.first_value(attributes, "gene_id") or group.gene_id

    def _add_parent(self, sequence: str, kind: str, strand: str, text: str) -> None:
        if "match" in kind:  # MAKER's alignments can outnumber its genes a hundred times.
            return
        attributes = rows.parse_attributes(text)
        if _ORGANELLE.fullmatch(attributes.get("genome", "")):
            self.organelles.add(sequence)
        if attributes.get("Is_circular") == "true":
            self.circular.add(sequence)
        if label := rows.own_label(kind, attributes):
            earlier = self.parents.get((sequence, label))
            parent = _parent(kind, strand, attributes, _marks(text))
            if earlier:
                strands = "".join(sorted({strand, *earlier.strands}))
                parent = max(earlier, parent, key=lambda row: row[1:4])._replace(strands=strands)
            self.parents[sequence, label] = parent

    def check(self) -> None:
        name = self.source.name
        if self.other_types and not any(group.roles & 3 for group in self.groups.values()):
            raise AnnotError(
                f"{name} is not gene models: it has no CDS or exon rows, only "
                f"{', '.join(map(excerpt, list(self.other_types)[:5]))}. Give a gene finder's GFF3 or GTF."
            )
        if self.names and not any(self.names.values()):
            raise self.matcher.mismatch(name, self.names)
        for sequence, number in self.past_the_end.items():
            if sequence not in self.circular:
                raise AnnotError(
                    f"{name}, line {number}: the feature runs past the end of {sequence} "
                    f"({self.genome.lengths[sequence]:,} bases). Use genes and a genome of one assembly."
                )

    def finish(self) -> Grouped:
        self.organelles.update(filter(_ORGANELLE_NAME.fullmatch, filter(None, self.names.values())))
        kept: list[Group] = []
        skipped: set[tuple[str, str, str]] = set()
        numbers = np.full(len(self.groups), -1, np.int32)
        for group in self.groups.values():
            self._inherit(group)
            if reason := self._reason_to_skip(group):
                skipped.add((reason, group.sequence, group.label))
            elif group.roles & 3:
                numbers[group.number] = len(kept)
                kept.append(group)
        table = np.frombuffer(self.columns, np.uint32).reshape(-1, 5)
        owners = numbers[table[:, 0]]
        roles, starts, ends, phases = (table[owners >= 0, column] for column in range(1, 5))
        return Grouped(
            kept,
            owners[owners >= 0].astype(np.int64),
            roles.astype(np.uint8),
            starts.astype(np.int64),
            ends.astype(np.int64),
            phases.astype(np.int8),
            has_cds=any(group.roles >> Role.CDS & 1 for group in self.groups.values()),
            skipped=Counter(reason for reason, _, _ in sorted(skipped)),
            notes=self.notes,
        )

    def _inherit(self, group: Group) -> None:
        transcript = self.parents.get((group.sequence, group.label), _NO_PARENT)
        gene_id = transcript.parent or group.gene_id
        gene = self.parents.get((group.sequence, gene_id), _NO_PARENT)
        names = (group.gene, transcript.gene, gene.gene, gene.name, transcript.name, gene_id, group.label)
        group.gene = next(filter(None, names))
        if transcript.marks:
            group.marks |= transcript.marks
        if group.sequence in self.organelles:
            group.marks |= {"organelle"}

    def _reason_to_skip(self, group: Group) -> str:
        if group.sequence not in self.genome.lengths:
            return "transcripts on sequences not in the genome"
        in_use = {strand for strand in "+-.?" if (group.sequence, strand, group.label) in self.groups}
        declared = set(self.parents.get((group.sequence, group.label), _NO_PARENT).strands)
        if "trans-spliced" in group.marks or (len(declared) == 1 and in_use >= {"+", "-"}):
            return "trans-spliced transcripts"
        if (in_use | declared) & {".", "?"}:
            return "transcripts without a strand"
        return "transcripts across the origin of a circular sequence" if "wraps" in group.marks else ""


_NO_MARKS: frozenset[str] = frozenset()
_NO_PARENT = _Parent("", "", "", "", _NO_MARKS)


def resolve_sequence(matcher: NameMatcher, name: str) -> str | None:
    """GFF3 escapes column 1 and GTF does not."""
    return matcher.resolve(name) or matcher.resolve(unquote(name))


def _parent(kind: str, strand: str, attributes: Attributes, marks: frozenset[str]) -> _Parent:
    gene = rows.first_value(attributes, "gene_name", "gene")
    if not rows.is_gene(kind):
        parent = min(rows.parents_of(attributes), default="") or rows.first_value(
            attributes, "gene_id", "geneID"
        )
        return _Parent(strand, gene, "", parent, marks)
    name = rows.first_value(attributes, "Name")
    # EVM and TransDecoder put a description there, which many genes share.
    return _Parent(strand, gene, "" if " " in name else name, "", marks)


def _marks(text: str) -> frozenset[str]:
    """Signs that the standard code does not describe this transcript."""
    marks = []
    if "exception" in text:
        marks += ["trans-spliced"] * bool(re.search(r"exception[= ][^;]*trans.splic", text))
        marks += ["frameshift"] * bool(re.search(r"exception[= ][^;]*slippage", text))
    if "transl_except" in text:
        marks.append("selenocysteine" if "aa:Sec" in text else "translation exception")
    if "seleno" in text and re.search(r"\btag[= ][^;]*seleno", text):
        marks.append("selenocysteine")
    if "Frameshift=" in text:
        marks.append("frameshift")
    if "pseudo=true" in text or 'pseudo "true"' in text:
        marks.append("pseudogene")
    if "cds_end_NF" in text:
        marks.append("open end")
    return frozenset(marks) if marks else _NO_MARKS
