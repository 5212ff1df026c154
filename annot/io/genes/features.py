"""Input rows as GFF3 features that can be linked, changed and written again."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from annot.errors import AnnotError
from annot.io.genes import rows
from annot.io.genes.grouping import resolve_sequence
from annot.io.genes.models import GeneModels
from annot.io.genes.rows import Attributes, Role
from annot.io.names import NameMatcher
from annot.io.text import gff_escape

# GFF3 reserves every other key that starts with a capital.
_STANDARD_KEYS = {
    "Name",
    "Alias",
    "Target",
    "Gap",
    "Derives_from",
    "Note",
    "Dbxref",
    "Ontology_term",
    "Is_circular",
}
_SEQUENCE_ONTOLOGY_TERMS = {
    **dict.fromkeys(("5utr", "utr5", "5'-utr", "5'utr", "five_prime_utr"), "five_prime_UTR"),
    **dict.fromkeys(("3utr", "utr3", "3'-utr", "3'utr", "three_prime_utr"), "three_prime_UTR"),
    **dict.fromkeys(("tss", "transcription_start_site"), "TSS"),
    "tts": "transcription_end_site",
    "selenocysteine": "stop_codon_redefined_as_selenocysteine",
}


@dataclass(slots=True, eq=False)
class Feature:
    origin: str
    kind: str
    start: int
    end: int
    strand: str
    role: Role = Role.OTHER
    score: str = "."
    phase: str = "."
    id: str = ""
    text: str = ""  # Column 9 without ID and Parent. A dict for each row would not fit in memory.
    labels: tuple[str, ...] = ()  # Its parents, as the input names them.
    gene_id: str = ""
    shared: int = 0  # The line of a row that is held as one feature for each of its parents.
    parents: list["Feature"] = field(default_factory=list)
    children: list["Feature"] = field(default_factory=list)

    @property
    def interval(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def attributes(self) -> Attributes:
        return dict(pair.split("=", 1) for pair in self.text.split(";") if pair)

    def annotate(self, values: Mapping[str, str]) -> None:
        """Set attributes to values that are already escaped."""
        self.text = attribute_text(self.attributes | dict(values))

    def adopt(self, child: "Feature") -> None:
        self.children.append(child)
        child.parents.append(self)

    def order(self) -> tuple[int, int, int, str, str, str, str, str, str, str, tuple[str, ...]]:
        """A sort key that leaves nothing to the order of the input."""
        place = (self.start, -self.end, self.role, self.kind, self.strand)
        return (*place, self.id, self.text, self.origin, self.score, self.phase, self.labels)


def attribute_text(attributes: Attributes) -> str:
    return ";".join(map("=".join, attributes.items()))


def features_by_sequence(genes: GeneModels) -> Iterator[tuple[str, list[Feature]]]:
    """Sequences in the genome's order, then those it lacks. Only one is in memory at a time."""
    matcher = NameMatcher(genes.genome, genes.aliases, quiet=True)
    ranks = {name: rank for rank, name in enumerate(genes.genome.lengths)}

    @lru_cache(maxsize=4096)
    def place(name: str) -> tuple[int, str]:
        sequence = resolve_sequence(matcher, name) or name
        return ranks.get(sequence, len(ranks)), sequence

    # SQLite sorts in memory while the rows are few, and in temporary files after that.
    try:
        with closing(sqlite3.connect("")) as database:
            database.execute(
                "CREATE TABLE rows (rank, sequence, line, origin, kind, a, b, score, strand, phase, text)"
            )
            database.executemany(
                "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((*place(row[1]), row[0], *row[2:]) for row in rows.read_rows(genes.source)),
            )
            database.execute("CREATE INDEX place ON rows (rank, sequence)")
            stored = database.execute("SELECT * FROM rows ORDER BY rank, sequence")
            for sequence, group in groupby(stored, itemgetter(1)):
                yield sequence, [feature for row in group for feature in _features(*row[2:])]
    except sqlite3.OperationalError as error:
        raise AnnotError(f"Cannot sort {genes.source.name} ({error}): free space in TMPDIR.") from error


def _features(
    line: int, origin: str, kind: str, start: int, end: int, score: str, strand: str, phase: str, text: str
) -> list[Feature]:
    role = rows.role_of(origin, kind)
    attributes = rows.parse_attributes(text)
    gene_id = rows.first_value(attributes, "gene_id", "geneID")
    name = rows.own_label(kind, attributes)
    if role < Role.DETAIL:
        labels = rows.transcript_labels(attributes) or [rows.lone_label(kind, start, end)]
    else:
        labels = rows.parents_of(attributes)
        if not (labels or rows.is_gene(kind) or rows.is_transcript(kind)):
            keys = ("transcript_id", rows.BARE) if role is Role.DETAIL else ("transcript_id",)
            labels = [label] if (label := rows.first_value(attributes, *keys)) and label != name else []
    if rows.first_value(attributes, rows.BARE) in (name, *labels):
        attributes.pop(rows.BARE, None)
    term = "CDS" if role is Role.CDS else _SEQUENCE_ONTOLOGY_TERMS.get(kind.lower(), kind)
    if term.lower() != kind.lower():
        attributes["input_type"] = gff_escape(kind)
    feature = Feature(
        origin or ".", term, start, end, strand, role, score or ".", phase, name, _valid_text(attributes)
    )
    feature.labels, feature.gene_id = tuple(labels), gene_id
    if role is Role.OTHER or len(labels) < 2:
        return [feature]
    return [replace(feature, labels=(label,), shared=line, parents=[], children=[]) for label in labels]


def _valid_text(attributes: Attributes) -> str:
    valid: Attributes = {}
    for key, value in attributes.items():
        if key not in ("ID", "Parent"):
            key = _valid_key(key)
            valid[key] = f"{valid[key]},{value}" if key in valid else value
    return attribute_text(valid)


@lru_cache(maxsize=1024)
def _valid_key(key: str) -> str:
    if key[:1].isupper() and key not in _STANDARD_KEYS:
        key = key.lower()
    return re.sub(r"[\x00-\x1f\x7f&,]|%(?![0-9A-Fa-f]{2})", "_", key) or "label"
