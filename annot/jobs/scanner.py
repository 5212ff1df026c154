"""One chunk's share of `annot scan`."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from annot import dna
from annot.exons import model as exon_model
from annot.exons.candidates import SHORT
from annot.io.genes import GeneModels, Parts
from annot.io.genome import Genome
from annot.io.records import Records, Signal
from annot.jobs import coding_track
from annot.jobs.chunks import Chunk, Task, Territory, covering, widen
from annot.jobs.coding_track import find_coding
from annot.jobs.elements import ElementOptions, find_elements
from annot.jobs.exon_track import as_parts, called_exons, statuses
from annot.model import Model

REACH = max(exon_model.REACH + SHORT, coding_track.REACH)
LONGEST_EXON = 1_000_000  # each task that an annotated exon reaches reads all of it
_EXON_REACH = 20_000  # annotated exons this near may share a merged element with those in a core


class Findings(NamedTuple):
    records: dict[str, Records]
    signals: dict[str, list[Signal]]
    counts: Counter[str]
    skipped: Counter[str]

    def add(
        self, records: dict[str, Records], signals: dict[str, list[Signal]], skipped: Counter[str]
    ) -> None:
        self.records.update(records)
        self.signals.update(signals)
        self.skipped.update(skipped)


@dataclass(frozen=True)
class Scanner:
    """Everything that a task needs; it is sent to a cluster's workers by reference to its files."""

    genome: Genome
    genes: GeneModels | None
    model: Model
    tracks: tuple[str, ...]
    coding_threshold: float
    exon_threshold: float
    elements: ElementOptions
    skip_masked: bool
    with_signals: bool

    @property
    def element_tracks(self) -> list[str]:
        return [track for track in self.tracks if track in ("ese", "ess")]

    @property
    def predicts_exons(self) -> bool:
        return "exons" in self.tracks or (bool(self.element_tracks) and self.genes is None)

    @property
    def reach(self) -> int:
        return REACH if self.predicts_exons or "coding" in self.tracks else dna.MARGIN

    def __call__(self, task: Task) -> Findings:
        found, model, lengths = Findings({}, {}, Counter(), Counter()), self.model, self.genome.lengths
        spans, exons = [widen(core, self.reach, lengths) for core in task.cores], None
        if self.element_tracks and self.genes is not None:
            exons, found.skipped["exons over 1 Mb"] = _annotated_exons(self.genes, task)
            spans = covering(spans, exons.pieces, exons.starts - dna.MARGIN, exons.ends + dna.MARGIN)
        chunk = Chunk(self.genome, [widen(span, 0, lengths) for span in spans], skip_masked=self.skip_masked)
        territory, signals = Territory(chunk, task), self.with_signals
        unknown = "unknown or soft-masked bases" if self.skip_masked else "unknown bases"
        found.skipped[unknown] = territory.count(chunk.bases == dna.UNKNOWN)
        found.counts["bases"] = sum(region.end - region.start for region in task.regions)

        if "coding" in self.tracks:
            found.add(*find_coding(model, chunk, territory, self.coding_threshold, signals=signals))
        if self.predicts_exons:
            scored = model.exons.score(chunk.duplex, model.fragments, model.repeats)
            called = called_exons(chunk, scored, self.exon_threshold)
            exons = as_parts(chunk, called) if exons is None else exons
            called = called.within(territory)
            if self.genes is not None and "exons" in self.tracks:
                called.values["status"] = statuses(chunk, called, self.genes)
                found.counts.update(f"exons_{status}" for status in called.values["status"])
            found.records["exons"] = called.records(chunk)
        if exons is not None and (tracks := self.element_tracks):
            found.add(
                *find_elements(
                    model.enhancers, chunk, territory, exons, tracks, self.elements, signals=signals
                )
            )
        found.counts.update({track: len(found.records[track]) for track in self.tracks})
        return found


def _annotated_exons(genes: GeneModels, task: Task) -> tuple[Parts, int]:
    """Those in and near the cores, and how many that start in them are too long."""
    exons = genes.parts("exon", [widen(core, _EXON_REACH, genes.genome.lengths) for core in task.cores])
    is_short = exons.ends - exons.starts <= LONGEST_EXON
    overlong = zip(exons.pieces[~is_short].tolist(), exons.starts[~is_short].tolist(), strict=True)
    count = sum(task.cores[home].start <= start < task.cores[home].end for home, start in overlong)
    return Parts(*(column[is_short] for column in exons)), count
