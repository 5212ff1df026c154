"""Bring the rows of one transcript into line with its settled, or edited, coding sequence."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from annot.arrays import Array
from annot.io.genes.features import Feature, attribute_text
from annot.io.genes.hierarchy import cover
from annot.io.genes.intervals import Interval, phases_along, spliced_slice
from annot.io.genes.models import Transcript
from annot.io.genes.rows import Role


class Edit(NamedTuple):
    """A change to one piece of Transcript.cds. An insertion has no `old`, and a removal no `new`."""

    kind: Literal["insert", "remove", "shift"]
    old: Interval | None
    new: Interval | None
    probability: float


class Family:
    """A transcript with its parent row and the rows below it. Keeps count of the rows added and removed."""

    def __init__(self, transcript: Transcript, parent: Feature) -> None:
        self.transcript, self.parent = transcript, parent
        self.cds = _pairs(transcript.cds)
        self.added: list[Feature] = []
        self.removed: set[Feature] = set()
        self._strand = "+" if transcript.strand > 0 else "-"
        self._rows = [row for row in parent.children if row.strand == self._strand]

    def rows(self, kind: Role | str) -> list[Feature]:
        return [row for row in self._rows if kind in (row.role, row.kind) and row not in self.removed]

    def settle(self) -> None:
        """One CDS row for each piece, stop codon included, with the right phase."""
        if self.transcript.frame_inferred:
            for piece in self.cds:
                self._add("CDS", Role.CDS, piece, []).annotate({"frame_inferred": "true"})
        elif self.transcript.has_stop and not self.transcript.stop_in_rows:
            self._include_stop()
        if self.parent.kind == "transcript":  # The Sequence Ontology gives a CDS only to an mRNA.
            self.parent.kind = "mRNA"
            self.parent.annotate({"input_type": "transcript"})
        self._set_phases(keep_input=True)

    def _include_stop(self) -> None:
        stated = self.rows(Role.CDS)
        known = {row.interval for row in stated}
        last = sorted(known)[:: self.transcript.strand][-1]
        for start, end in (piece for piece in self.cds if piece not in known):
            grown = [row for row in stated if row.interval == last and start <= row.start < end]
            for row in grown:
                row.start, row.end = start, end
            if not grown:
                self._add("CDS", Role.CDS, (start, end), stated)
            for row in self.rows(Role.EXON):
                if row.start < end and start < row.end:
                    row.start, row.end = min(row.start, start), max(row.end, end)
            for row in self.rows(Role.UTR):  # GENCODE's GTF counts the stop codon as UTR.
                if start <= row.start and row.end <= end:
                    self.removed.add(row)
                elif start <= row.start < end:
                    row.start = end
                elif start < row.end <= end:
                    row.end = start
        cover(self.parent, self.cds[0][0], self.cds[-1][1])

    def apply(self, edits: Sequence[Edit]) -> None:
        before, self.cds = self.cds, _edited(self.transcript, self.cds, edits)
        templates = {role: self.rows(role) for role in (Role.CDS, Role.EXON)}
        # Each row is found by its place before any edit, since one edit's new place may be another's old.
        places = {row: row.interval for rows in templates.values() for row in rows}
        edits = sorted(edits, key=lambda edit: edit.old or edit.new or ())
        for edit in edits:
            record = {"edit": edit.kind, "edit_probability": f"{edit.probability:.3f}"}
            if edit.old:
                for row, (start, end) in places.items():
                    if start <= edit.old[0] and edit.old[1] <= end:
                        self._move(row, edit.old, edit.new, record)
            elif edit.new:
                for role, kind in ((Role.CDS, "CDS"), (Role.EXON, "exon")):
                    if templates[role]:
                        self._add(kind, role, edit.new, templates[role]).annotate(record)
        self._replace("intron", _gaps(before), _gaps(self.cds))
        strand = self.transcript.strand
        for kind, is_first in (("start_codon", True), ("stop_codon", False)):
            old, new = (
                spliced_slice(cds, strand if is_first else -strand, 0, 3) for cds in (before, self.cds)
            )
            for row in self._replace(kind, old, new):
                row.phase = str(phases_along(new, strand, 0)[new.index(row.interval)])
        self._set_phases(keep_input=False)
        earlier = filter(None, [self.parent.attributes.get("edits")])
        self.parent.annotate({"edits": ",".join([*earlier, *map(_describe, edits)])})

    def _move(self, row: Feature, old: Interval, new: Interval | None, record: dict[str, str]) -> None:
        if new is None:
            self.removed.add(row)
            return
        row.annotate({**record, "input_range": _range(row.interval)})
        row.start = new[0] if new[0] != old[0] else row.start
        row.end = new[1] if new[1] != old[1] else row.end

    def _replace(self, kind: str, old: Sequence[Interval], new: Sequence[Interval]) -> list[Feature]:
        """Let rows of a derived kind follow the edits, if the input has any."""
        rows, gone, known = self.rows(kind), set(old) - set(new), set(old)
        self.removed.update(row for row in rows if row.interval in gone)
        return [self._add(kind, rows[0].role, piece, rows) for piece in new if rows and piece not in known]

    def _add(self, kind: str, role: Role, piece: Interval, siblings: Sequence[Feature]) -> Feature:
        """A new row takes only what its siblings agree on, so no exon's own number or score."""
        first = siblings[0] if siblings else self.parent
        row = Feature(first.origin, kind, *piece, self._strand, role)
        if siblings:
            others = [sibling.attributes for sibling in siblings[1:]]
            row.text = attribute_text(
                {
                    key: value
                    for key, value in first.attributes.items()
                    if all(other.get(key) == value for other in others)
                    and not key.startswith(("input_", "edit"))
                }
            )
            is_shared = role is Role.CDS and all(sibling.id == first.id for sibling in siblings)
            row.id = first.id if is_shared or not first.id else f"{self.parent.id}.{kind}.{_range(piece)}"
        self.parent.adopt(row)
        self._rows.append(row)
        self.added.append(row)
        return row

    def _set_phases(self, *, keep_input: bool) -> None:
        strand = self.transcript.strand
        first = int(self.transcript.phases[::strand][0])
        phases = dict(zip(self.cds, map(str, phases_along(self.cds, strand, first)), strict=True))
        for row in self.rows(Role.CDS):
            phase = phases.get(row.interval, row.phase)
            if keep_input and row.phase not in (phase, "."):
                row.annotate({"input_phase": row.phase})
            row.phase = phase


def _edited(transcript: Transcript, cds: list[Interval], edits: Sequence[Edit]) -> list[Interval]:
    old = [edit.old for edit in edits if edit.old]
    pieces = sorted([*set(cds).difference(old), *(edit.new for edit in edits if edit.new)])
    is_sound = (
        len(set(cds).intersection(old)) == len(old)
        and pieces
        and (pieces[0][0], pieces[-1][1]) == (cds[0][0], cds[-1][1])
        and all(start < end for start, end in (*pieces, *_gaps(pieces)))
        and (_length(pieces) - _length(cds)) % 3 == 0
    )
    if not is_sound:
        raise ValueError(f"These edits would break the CDS of {transcript.id}: {edits}")
    return pieces


def _pairs(intervals: Array) -> list[Interval]:
    return [(start, end) for start, end in intervals.tolist()]


def _gaps(pieces: Iterable[Interval]) -> list[Interval]:
    return [(end, start) for (_, end), (start, _) in pairwise(pieces)]


def _length(pieces: Iterable[Interval]) -> int:
    return sum(end - start for start, end in pieces)


def _range(interval: Interval) -> str:
    return f"{interval[0] + 1}-{interval[1]}"


def _describe(edit: Edit) -> str:
    places = [_range(interval) for interval in (edit.old, edit.new) if interval]
    return ":".join([edit.kind, *places, f"{edit.probability:.3f}"])
