"""`annot check`: a second opinion on gene models, and repairs for them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.exons.candidates import SHORT
from annot.exons.judge import tiny_probes
from annot.exons.model import REACH
from annot.io import hints
from annot.io.genes import GeneModels, Parts, Transcript
from annot.io.genes.rewrite import Edit, write_checked, write_repaired
from annot.io.genome import Genome
from annot.io.records import Records, Span
from annot.io.tables import track_header, track_rows
from annot.jobs import check_tracks
from annot.jobs.check_tracks import MISSED, NOT_JUDGED, VERDICT_NAMES, VERDICTS
from annot.jobs.chunks import CHUNK_SIZE, Chunk, Task, Territory, plan_tasks, widen
from annot.jobs.exon_track import called_exons
from annot.jobs.inputs import (
    GenesLike,
    GenomeLike,
    PathLike,
    RegionsLike,
    open_genes,
    open_genome,
    open_regions,
)
from annot.jobs.judging import Judged, Known, judge_strand
from annot.jobs.parallel import run_in_order
from annot.jobs.pieces import gene_pieces, transcripts_by_span
from annot.jobs.placing import place
from annot.jobs.repairing import Change, choose_changes
from annot.jobs.results import Formats, Request, Result, Run, probability_or
from annot.jobs.species import misfit_warning
from annot.model import Model, ModelLike
from annot.progress import progress

_EDIT_COUNTS = {"insert": "insertions", "remove": "removals", "shift": "shifts"}


class Findings(NamedTuple):
    records: dict[str, Records]
    edits: list[tuple[int, Edit]]  # with the transcript's index


@dataclass(frozen=True)
class Checker:
    """Judges, whole, every transcript whose CDS overlaps a task's regions, and reports what starts in them."""

    genome: Genome
    genes: GeneModels
    model: Model
    missed_threshold: float
    may_edit: bool

    def __call__(self, task: Task) -> Findings:
        model, lengths = self.model, self.genome.lengths
        transcripts, homes = transcripts_by_span(
            self.genes, [widen(core, SHORT, lengths) for core in task.cores]
        )
        extents = [list(core[1:]) for core in task.cores]
        for transcript, home in zip(transcripts, homes, strict=True):
            extents[home] = [
                min(extents[home][0], int(transcript.cds[0, 0])),
                max(extents[home][1], int(transcript.cds[-1, 1])),
            ]
        spans = [Span(core.sequence, *extent) for core, extent in zip(task.cores, extents, strict=True)]
        chunk = Chunk(self.genome, [widen(span, REACH + SHORT, lengths) for span in spans])
        territory, given = Territory(chunk, task), gene_pieces(chunk, transcripts, homes)
        known = _known(self.genes, chunk)

        probes = {}
        for sign, strand in chunk.duplex.strands.items():
            distinct = given[sign].pieces.take(np.unique(given[sign].pieces.keys, return_index=True)[1])
            probes[sign] = (
                distinct.extended(tiny_probes(model.exons.witness.proposer, strand))
                if len(distinct.starts)
                else distinct
            )
        scored = model.exons.score(chunk.duplex, model.fragments, model.repeats, probes)
        verdicts, missed = {}, {}
        edits: list[tuple[int, Edit]] = []
        for sign, one in scored.items():
            judged = judge_strand(
                model.judge, chunk.duplex.strands[sign], one, given[sign], transcripts, known[sign]
            )
            changes = (
                choose_changes(chunk.strand(sign), judged, transcripts, known[sign]) if self.may_edit else []
            )
            verdicts[sign] = check_tracks.verdicts(one, judged, changes, given[sign], transcripts)
            missed[sign] = check_tracks.missed(one, judged, changes, transcripts, self.missed_threshold)
            edits += _edits(chunk, sign, judged, changes, transcripts)
        placed = {
            "verdicts": place(chunk, verdicts),
            "missed": place(chunk, missed),
            "hints": called_exons(chunk, scored, hints.LOWEST_PROBABILITY),
        }
        return Findings(
            {name: found.within(territory).records(chunk) for name, found in placed.items()}, edits
        )


def _known(genes: GeneModels, chunk: Chunk) -> dict[int, Known]:
    def on_strand(parts: Parts, sign: int) -> tuple[Array, Array]:
        here = parts.strands == sign
        pieces = parts.pieces[here]
        first, last = np.array([span[1:] for span in chunk.spans])[pieces].T
        starts, ends = (
            chunk.positions(pieces, np.clip(x[here], first, last)) for x in (parts.starts, parts.ends)
        )
        return chunk.orient(sign, starts, ends)

    cds, introns = genes.parts("cds", chunk.spans), genes.parts("intron", chunk.spans)
    return {sign: Known(on_strand(cds, sign), on_strand(introns, sign)) for sign in (1, -1)}


def _edits(
    chunk: Chunk, sign: int, judged: Judged, changes: Sequence[Change], transcripts: Sequence[Transcript]
) -> Iterator[tuple[int, Edit]]:
    starts, ends = chunk.orient(sign, judged.pieces.starts, judged.pieces.ends)
    intervals = chunk.coordinates(chunk.pieces(starts)[:, None], np.column_stack([starts, ends]))
    for change in changes:
        old, new = (None if row < 0 else (int(intervals[row, 0]), int(intervals[row, 1])) for row in change)
        row = change.old if new is None else change.new
        probability = round(float(judged.probabilities[row]), 3)
        edit = Edit("insert" if old is None else "remove" if new is None else "shift", old, new, probability)
        yield transcripts[judged.hypotheses.transcripts[row]].index, edit


def check(
    genome: GenomeLike,
    genes: GenesLike,
    output: PathLike,
    *,
    model: ModelLike = "human",
    regions: RegionsLike = None,
    formats: str | Sequence[str] = ("bed",),
    missed_threshold: float | None = None,
    bgzip: bool = False,
    hub: bool = False,
    assembly: str | None = None,
    aliases: PathLike | None = None,
    threads: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    chunk_size: int = CHUNK_SIZE,
) -> Result:
    """Judge gene models and write the results into the folder `output`. The arguments are `annot check`'s options."""
    wanted = Formats.of(formats, bgzip, hub, assembly)
    if "bigwig" in wanted.names:
        raise AnnotError(
            "`annot check` has no bigWig; `annot scan --format bigwig` writes the coding scores."
        )
    model = Model.load(model)
    missed_threshold = probability_or("missed-threshold", missed_threshold, model.judge.missed_threshold)
    genome = open_genome(genome)
    spans = open_regions(regions, genome, aliases)
    tasks = list(plan_tasks(spans, genome.lengths, REACH, chunk_size))
    genes = open_genes(genes, genome, aliases)

    options = {"missed_threshold": missed_threshold}
    run = Run(Request("check", genome, genes, model, regions, spans, options, wanted), output)
    if resume and (finished := run.finished_earlier()):
        return finished
    with run.writing(threads) as folder:
        if warning := misfit_warning(model, genome, genes):
            run.warn(f"{warning} Nothing is edited.")
        checker = Checker(genome, genes, model, missed_threshold, may_edit=not warning)
        run.counts.update(
            dict.fromkeys(
                ["pieces", *(name.replace(" ", "_") for name in VERDICT_NAMES), "missed", "hints"], 0
            )
        )
        run.open_track(MISSED, {"bed", *wanted.names})
        run.open_track(VERDICTS, {"bigbed"} & set(wanted.names))
        opinions: dict[int, dict[int, Mapping[str, str]]] = defaultdict(dict)
        edits: dict[int, set[Edit]] = defaultdict(
            set
        )  # a transcript that spans two tasks is repaired by both
        with (
            (folder / "exons.tsv").open("w", encoding="utf-8") as table,
            (folder / "hints.gff").open("w", encoding="utf-8") as hint_file,
        ):
            table.write(track_header(VERDICTS))
            for found in progress(run_in_order(checker, tasks, threads, scheduler), "Checking", len(tasks)):
                pieces = found.records["verdicts"]
                run.write(found.records, {})
                table.writelines(track_rows(VERDICTS, pieces))
                hint_file.writelines(hints.hint_rows(found.records["hints"]))
                run.counts.update(
                    pieces=len(pieces), missed=len(found.records["missed"]), hints=len(found.records["hints"])
                )
                run.counts.update(verdict.replace(" ", "_") for verdict in pieces.values["verdict"])
                run.skipped.update(
                    f"CDS pieces not judged ({note})"
                    for note, verdict in zip(pieces.values["note"], pieces.values["verdict"], strict=True)
                    if verdict == NOT_JUDGED
                )
                columns = (
                    pieces.values[name] for name in ("index", "rank", "probability", "verdict", "note")
                )
                for index, rank, probability, verdict, note in zip(
                    *(np.asarray(column).tolist() for column in columns), strict=True
                ):
                    opinions[index][rank] = _opinion(f"{probability:.3f}", verdict, note)
                for index, edit in found.edits:
                    edits[index].add(edit)
        kinds = Counter[str](edit.kind for changes in edits.values() for edit in changes)
        run.counts.update({name: kinds[kind] for kind, name in _EDIT_COUNTS.items()})
        (folder / "extrinsic.cfg").write_text(hints.EXTRINSIC_CONFIGURATION, "utf-8")
        write_checked(genes, folder / "checked.gff3", opinions)
        in_order = {
            index: sorted(changes, key=lambda edit: edit.new or edit.old or (0, 0))
            for index, changes in edits.items()
        }
        write_repaired(genes, folder / "repaired.gff3", in_order)
    return run.result


@cache
def _opinion(probability: str, verdict: str, note: str) -> Mapping[str, str]:
    """Cached, since a million pieces share a thousand opinions."""
    return {
        "probability": "" if verdict == NOT_JUDGED else probability,
        "verdict": verdict,
        "verdict_note": note,
    }
