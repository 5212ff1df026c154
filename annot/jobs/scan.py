"""`annot scan`: tracks of coding regions, short exons and splicing enhancers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from annot import dna
from annot.errors import AnnotError
from annot.exons import model as exon_model
from annot.exons.candidates import SHORT
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.records import Records, Signal
from annot.jobs import coding_track
from annot.jobs.chunks import CHUNK_SIZE, Chunk, Task, Territory, covering, plan_tasks, widen
from annot.jobs.coding_track import CODING, find_coding
from annot.jobs.elements import ESE, ESS, ElementOptions, find_elements
from annot.jobs.exon_track import EXONS, EXONS_WITH_STATUS, as_parts, called_exons, statuses
from annot.jobs.inputs import (
    GenesLike,
    GenomeLike,
    PathLike,
    RegionsLike,
    open_genes,
    open_genome,
    open_regions,
)
from annot.jobs.parallel import run_in_order
from annot.jobs.results import Formats, Request, Result, Run, choose, probability_or
from annot.jobs.species import misfit_warning
from annot.model import Model, ModelLike
from annot.progress import progress

TRACKS = ("coding", "exons", "ese", "ess")
REACH = max(exon_model.REACH + SHORT, coding_track.REACH)
_EXON_REACH = 20_000  # annotated exons this near may share a merged element with those in a core


class Findings(NamedTuple):
    records: dict[str, Records]
    signals: dict[str, list[Signal]]
    counts: Counter[str]
    skipped: Counter[str]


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
        model, lengths = self.model, self.genome.lengths
        spans = [widen(core, self.reach, lengths) for core in task.cores]
        exons = None
        if self.element_tracks and self.genes is not None:
            exons = self.genes.parts("exon", [widen(core, _EXON_REACH, lengths) for core in task.cores])
            spans = covering(spans, exons.pieces, exons.starts - dna.MARGIN, exons.ends + dna.MARGIN)
            spans = [widen(span, 0, lengths) for span in spans]
        chunk = Chunk(self.genome, spans, skip_masked=self.skip_masked)
        territory = Territory(chunk, task)
        unknown = "unknown or soft-masked bases" if self.skip_masked else "unknown bases"
        bases = sum(region.end - region.start for region in task.regions)
        found = Findings(
            {}, {}, Counter(bases=bases), +Counter({unknown: territory.count(chunk.bases == dna.UNKNOWN)})
        )

        if "coding" in self.tracks:
            found.records["coding"], signals, skipped = find_coding(
                model, chunk, territory, self.coding_threshold, with_signals=self.with_signals
            )
            found.signals.update(signals)
            found.skipped.update(skipped)
        if self.predicts_exons:
            called = called_exons(
                chunk, model.exons.score(chunk.duplex, model.fragments, model.repeats), self.exon_threshold
            )
            exons = as_parts(chunk, called) if exons is None else exons
            called = called.within(territory)
            if self.genes is not None:
                called.values["status"] = statuses(chunk, called, self.genes)
                found.counts.update(f"exons_{status}" for status in called.values["status"])
            found.records["exons"] = called.records(chunk)
        if self.element_tracks and exons is not None:
            records, signals, skipped = find_elements(
                model.enhancers,
                chunk,
                territory,
                exons,
                self.element_tracks,
                self.elements,
                signals=self.with_signals,
            )
            found.records.update(records)
            found.signals.update(signals)
            found.skipped.update(skipped)
        found.counts.update({track: len(found.records[track]) for track in self.tracks})
        return found


def scan(
    genome: GenomeLike,
    output: PathLike,
    *,
    genes: "GenesLike | None" = None,
    model: ModelLike = "human",
    regions: RegionsLike = None,
    tracks: str | Sequence[str] = ("coding", "exons", "ese"),
    formats: str | Sequence[str] = ("bed", "gff3"),
    coding_threshold: float | None = None,
    exon_threshold: float | None = None,
    ese_threshold: float | None = None,
    ess_threshold: float | None = None,
    ese_rule: Literal["activity", "paper"] = "activity",
    all_hexamers: bool = False,
    merge: bool = True,
    structure: bool = False,
    skip_masked: bool = False,
    bgzip: bool = False,
    hub: bool = False,
    assembly: str | None = None,
    aliases: PathLike | None = None,
    threads: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    chunk_size: int = CHUNK_SIZE,
) -> Result:
    """Scan a genome and write its tracks into the folder `output`. The arguments are `annot scan`'s options.

    A threshold of None is the model's own. `threads` and `chunk_size` never change the tracks.
    """
    wanted, tracks = Formats.of(formats, bgzip, hub, assembly), choose("tracks", tracks, TRACKS)
    if wanted.names == ("bigwig",) and not {"coding", "ese"} & set(tracks):
        raise AnnotError("Only the coding and ese tracks have a bigWig: add bed, gff3 or bigbed to --format.")
    model = Model.load(model)
    coding_threshold = probability_or("coding-threshold", coding_threshold, model.windows.threshold)
    exon_threshold = probability_or("exon-threshold", exon_threshold, model.exons.threshold)
    elements = ElementOptions(ese_rule, all_hexamers, merge, structure, ese_threshold, ess_threshold)
    genome = open_genome(genome)
    spans = open_regions(regions, genome, aliases)
    genes = None if genes is None else open_genes(genes, genome, aliases)
    scanner = Scanner(
        genome,
        genes,
        model,
        tracks,
        coding_threshold,
        exon_threshold,
        elements,
        skip_masked,
        "bigwig" in wanted.names,
    )
    tasks = list(plan_tasks(spans, genome.lengths, scanner.reach, chunk_size))
    options = {
        "tracks": list(tracks),
        "coding_threshold": coding_threshold,
        "exon_threshold": exon_threshold,
        "elements": asdict(elements),
        "skip_masked": skip_masked,
    }

    run = Run(Request("scan", genome, genes, model, regions, spans, options, wanted), output)
    if resume and (finished := run.finished_earlier()):
        return finished
    with run.writing(threads):
        if genes is not None and (warning := misfit_warning(model, genome, genes)):
            run.warn(warning)
        run.counts.update(dict.fromkeys(["bases", *tracks], 0))
        if genes is not None and "exons" in tracks:
            run.counts.update(exons_annotated=0, exons_intronic=0, exons_elsewhere=0)
        for track in (CODING, EXONS if genes is None else EXONS_WITH_STATUS, ESE, ESS):
            if track.name in tracks:
                run.open_track(track)
        for signal in (*coding_track.SIGNALS, "ese.plus", "ese.minus"):
            if scanner.with_signals and signal.partition(".")[0] in tracks:
                run.open_signal(signal)
        for found in progress(run_in_order(scanner, tasks, threads, scheduler), "Scanning", len(tasks)):
            run.write(found.records, found.signals)
            run.counts.update(found.counts)
            run.skipped.update(found.skipped)
    return run.result
