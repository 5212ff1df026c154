"""`annot check`: a second opinion on gene models, and repairs for them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from annot.errors import AnnotError
from annot.exons.model import REACH
from annot.io import hints
from annot.io.genes import GeneModels
from annot.io.genes.intervals import merged
from annot.io.genes.rewrite import Edit, write_checked, write_repaired
from annot.io.records import Span
from annot.io.tables import track_header, track_rows
from annot.jobs.check_tracks import MISSED, NOT_JUDGED, VERDICT_NAMES, VERDICTS
from annot.jobs.checker import Checker, Findings
from annot.jobs.chunks import CHUNK_SIZE, plan_tasks, widen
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
from annot.jobs.results import Formats, Request, Result, Run, probability_or
from annot.jobs.species import misfit_warning
from annot.model import Model, ModelLike
from annot.progress import progress

HINT_REACH = 200_000
_VERDICT_COUNTS = {name: name.replace(" ", "_") for name in VERDICT_NAMES}
_EDIT_COUNTS = {"insert": "insertions", "remove": "removals", "shift": "shifts"}


def check(
    genome: GenomeLike,
    genes: GenesLike,
    output: PathLike,
    *,
    model: ModelLike = "human",
    regions: RegionsLike = None,
    formats: str | Sequence[str] = ("bed", "gff3"),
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
    genes = open_genes(genes, genome, aliases)

    options = {"missed_threshold": missed_threshold}
    run = Run(Request("check", genome, genes, model, regions, spans, options, wanted), output)
    if resume and (finished := run.finished_earlier()):
        return finished
    with run.writing(threads) as folder:
        if warning := misfit_warning(model, genome, genes):
            run.warn(f"{warning} Nothing is edited.")
        tasks = list(plan_tasks(_near_genes(spans, genes), genome.lengths, REACH, chunk_size))
        checker = Checker(genome, genes, model, missed_threshold, may_edit=not warning)
        run.open_track(MISSED, {"bed", *wanted.names})
        run.open_track(VERDICTS, {"bigbed"} & set(wanted.names))
        _report(
            run,
            folder,
            genes,
            progress(run_in_order(checker, tasks, threads, scheduler), "Checking", len(tasks)),
        )
    return run.result


def _near_genes(regions: Sequence[Span], genes: GeneModels) -> list[Span]:
    """The parts of the regions that are worth scanning, so that a few genes on a large genome are a small job."""
    homes, indexes = genes.overlapping(
        [widen(region, HINT_REACH, genes.genome.lengths) for region in regions]
    )
    near = defaultdict(list)
    for home, (start, end) in zip(homes.tolist(), genes.extents(indexes).tolist(), strict=True):
        sequence, first, last = regions[home]
        near[sequence].append((max(start - HINT_REACH, first), min(end + HINT_REACH, last)))
    return [Span(sequence, *ends) for sequence, intervals in near.items() for ends in merged(intervals)]


def _report(run: Run, folder: Path, genes: GeneModels, findings: Iterable[Findings]) -> None:
    run.counts.update(
        dict.fromkeys(["pieces", *_VERDICT_COUNTS.values(), "missed", "hints", *_EDIT_COUNTS.values()], 0)
    )
    opinions: dict[int, dict[int, Mapping[str, str]]] = defaultdict(dict)
    # A set, since a transcript that spans two tasks is repaired alike by both.
    edits: dict[int, set[Edit]] = defaultdict(set)
    overlong: set[int] = set()
    with (
        (folder / "exons.tsv").open("w", encoding="utf-8") as table,
        (folder / "hints.gff").open("w", encoding="utf-8") as hint_file,
    ):
        table.write(track_header(VERDICTS))
        for found in findings:
            run.write({"verdicts": found.verdicts, "missed": found.missed}, {})
            table.writelines(track_rows(VERDICTS, found.verdicts))
            hint_file.writelines(hints.hint_rows(found.hints))
            run.counts.update(pieces=len(found.verdicts), missed=len(found.missed), hints=len(found.hints))
            columns = (
                found.verdicts.values[name] for name in ("index", "rank", "probability", "verdict", "note")
            )
            for index, rank, probability, verdict, note in zip(
                *(np.asarray(c).tolist() for c in columns), strict=True
            ):
                opinions[index][rank] = _opinion(f"{probability:.3f}", verdict, note)
                run.counts[_VERDICT_COUNTS[verdict]] += 1
                if verdict == NOT_JUDGED:
                    run.skipped[f"CDS pieces not judged ({note})"] += 1
            overlong |= found.overlong
            for index, edit in found.edits:
                edits[index].add(edit)
    run.counts.update(_EDIT_COUNTS[edit.kind] for changes in edits.values() for edit in changes)
    run.skipped += Counter({"transcripts whose CDS spans over 20 Mb": len(overlong)})
    (folder / "extrinsic.cfg").write_text(hints.EXTRINSIC_CONFIGURATION, "utf-8")
    write_checked(genes, folder / "checked.gff3", opinions)
    in_order = {
        index: sorted(some, key=lambda edit: edit.new or edit.old or (0, 0)) for index, some in edits.items()
    }
    write_repaired(genes, folder / "repaired.gff3", in_order)


@cache
def _opinion(probability: str, verdict: str, note: str) -> Mapping[str, str]:
    """Cached, since a million pieces share a thousand opinions."""
    return {
        "probability": "" if verdict == NOT_JUDGED else probability,
        "verdict": verdict,
        "verdict_note": note,
    }
