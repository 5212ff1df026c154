"""Link one sequence's features to their parents, adding the parent rows that the input lacks."""

from collections import defaultdict
from collections.abc import Sequence

from annot.io.genes import rows
from annot.io.genes.features import Feature
from annot.io.genes.rows import Role
from annot.io.text import gff_escape

Families = dict[tuple[str, str], Feature]  # The parent of the rows with this label and strand.


def link(features: list[Feature]) -> Families:
    """Sorts `features` and appends the new parents to it."""
    features.sort(key=Feature.order)
    return _Linker(features).link()


def cover(parent: Feature, start: int, end: int) -> None:
    """Widen a transcript, and its gene, to hold an interval."""
    for feature in (parent, *parent.parents):
        if feature.strand == parent.strand:
            feature.start, feature.end = min(feature.start, start), max(feature.end, end)


class _Index:
    """The first row with each ID, preferring the asker's strand."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], Feature] = {}

    def add(self, feature: Feature) -> None:
        self._rows.setdefault((feature.id, feature.strand), feature)
        self._rows.setdefault((feature.id, ""), feature)

    def find(self, label: str, strand: str) -> Feature | None:
        return self._rows.get((label, strand)) or self._rows.get((label, ""))

    def on_strand(self, label: str, strand: str) -> Feature | None:
        return self._rows.get((label, strand))


class _Linker:
    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        # GTF lets a gene and its transcript share a name.
        self.genes, self.transcripts, self.parts = _Index(), _Index(), _Index()
        self.in_use = {label for feature in features for label in (*feature.labels, feature.gene_id)}
        self.added: set[Feature] = set()
        for feature in features:
            if feature.id:
                others = self.transcripts if feature.role is Role.OTHER else self.parts
                (self.genes if rows.is_gene(feature.kind) else others).add(feature)

    def link(self) -> Families:
        members = defaultdict(list)
        for feature in self.features:
            if feature.role is not Role.OTHER and feature.labels:
                members[feature.labels[0], feature.strand].append(feature)
        families = {key: self._gather(*key, children) for key, children in members.items()}
        for feature in list(self.features):
            if feature.role is Role.OTHER:
                self._link_upwards(feature)
        for gene in self.features:
            if rows.is_gene(gene.kind) and any(child.id == gene.id for child in gene.children if gene.id):
                gene.annotate({"Name": gff_escape(gene.id)} | gene.attributes)
                gene.id = f"gene-{gene.id}"
        return families

    def _gather(self, label: str, strand: str, children: Sequence[Feature]) -> Feature:
        parent = self.transcripts.find(label, strand)
        # A label on both strands is two transcripts, but a row with no strand stays with the others.
        if parent in self.added and {strand, parent.strand} == {"+", "-"}:
            parent = self.transcripts.on_strand(label, strand)
        # A GTF row whose transcript_id is also its gene_id still needs a transcript between the two.
        if parent is None and children[0].gene_id != label:
            parent = self.genes.find(label, strand)
        if parent is None:
            is_coding = any(child.role is Role.CDS for child in children)
            parent = self._supply(self.transcripts, "mRNA" if is_coding else "transcript", label, children[0])
        for child in children:
            parent.adopt(child)
            parent.gene_id = parent.gene_id or child.gene_id
        if parent in self.added:
            cover(parent, children[0].start, max(child.end for child in children))
        return parent

    def _link_upwards(self, feature: Feature) -> None:
        is_transcript = rows.is_transcript(feature.kind)
        labels = feature.labels or ([feature.gene_id] if is_transcript and feature.gene_id else [])
        indexes = [self.transcripts, self.genes, self.parts]
        if is_transcript:
            indexes = [self.genes, self.transcripts] if feature.labels else [self.genes]
        for label in labels:
            found = (index.find(label, feature.strand) for index in indexes)
            parent = next((row for row in found if row and row is not feature), None)
            if parent in self.added and is_transcript:
                parent = self.genes.on_strand(label, feature.strand)
            if parent is None and is_transcript:
                parent = self._supply(self.genes, "gene", label, feature)
            if parent is None:
                feature.annotate({"input_parent": ",".join(map(gff_escape, labels))})
                continue
            parent.adopt(feature)
            if parent in self.added:
                cover(parent, *feature.interval)

    def _supply(self, index: _Index, kind: str, label: str, child: Feature) -> Feature:
        parent = self._unprefixed(index, label, child)
        if parent:
            parent.annotate({"input_id": gff_escape(parent.id)})
            self.in_use.add(parent.id)
            parent.id = label
        else:
            parent = Feature(child.origin, kind, child.start, child.end, child.strand, id=label)
            self.features.append(parent)
            self.added.add(parent)
        index.add(parent)
        return parent

    def _unprefixed(self, index: _Index, label: str, child: Feature) -> Feature | None:
        """BRAKER 2 renames `g14.t1` to `file_1_g14.t1` on the children only."""
        name = label.rpartition("_")[2]
        row = index.on_strand(name, child.strand)
        return row if row and name not in self.in_use and row.start <= child.start < row.end else None
