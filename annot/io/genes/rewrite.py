"""The input's rows, of any dialect, as valid GFF3 with annot's scores or edits."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from annot.io.genes.editing import Edit, Family
from annot.io.genes.features import attribute_text, features_by_sequence
from annot.io.genes.gff3 import Gff3Rows
from annot.io.genes.hierarchy import link
from annot.io.genes.models import GeneModels
from annot.io.genes.rows import Role
from annot.io.records import Span
from annot.io.text import gff_escape

__all__ = ["Edit", "write_checked", "write_repaired"]


def write_checked(
    genes: GeneModels, path: Path, attributes: Mapping[int, Mapping[int, Mapping[str, str]]]
) -> None:
    """`attributes` maps a transcript's index, and a row of its `cds`, to plain-text attributes."""
    ours = {key for pieces in attributes.values() for piece in pieces.values() for key in piece}

    def annotate(family: Family) -> None:
        by_piece = {
            family.cds[rank]: new for rank, new in attributes.get(family.transcript.index, {}).items()
        }
        for row in family.rows(Role.CDS):
            # The input's own value of one of our keys must neither be lost nor pass for ours.
            theirs = {f"input_{key}" if key in ours else key: value for key, value in row.attributes.items()}
            values = {
                key: gff_escape(value) for key, value in by_piece.get(row.interval, {}).items() if value
            }
            row.text = attribute_text(theirs | values)

    _rewrite(genes, path, annotate)


def write_repaired(genes: GeneModels, path: Path, edits: Mapping[int, Sequence[Edit]]) -> None:
    """`edits` maps a transcript's index to edits that keep its CDS's outer ends and, together, its frame."""

    def repair(family: Family) -> None:
        if wanted := edits.get(family.transcript.index):
            family.apply(wanted)

    _rewrite(genes, path, repair)


def _rewrite(genes: GeneModels, path: Path, change: Callable[[Family], None]) -> None:
    writer = Gff3Rows()
    with path.open("w", encoding="utf-8") as file:
        file.write("##gff-version 3\n")
        for sequence, features in features_by_sequence(genes):
            parents = link(features)
            length = genes.genome.lengths.get(sequence, 0)
            removed = set()
            for transcript in genes.transcripts([Span(sequence, 0, length)]):
                if len(transcript.cds):
                    family = Family(transcript, parents[transcript.id, "+" if transcript.strand > 0 else "-"])
                    family.settle()
                    change(family)
                    features += family.added
                    removed |= family.removed
            if length:
                file.write(f"##sequence-region {gff_escape(sequence)} 1 {length}\n")
            file.writelines(writer.lines(sequence, [row for row in features if row not in removed]))
            # Rows refer to each other both ways, so without this they would outlive their sequence.
            for row in features:
                row.children.clear()
