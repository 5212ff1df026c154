"""`annot batch`: scan or check every sample of a sheet, and pick up where an earlier run stopped."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from annot.errors import AnnotError
from annot.io.outputs import output_file
from annot.io.sheet import TABLE, Sample, locate, read_sheet
from annot.io.tables import table_row
from annot.jobs.check import check
from annot.jobs.inputs import PathLike, RegionsLike
from annot.jobs.results import Formats, Result, choose, probability_or
from annot.jobs.scan import TRACKS, scan
from annot.model import Model, ModelLike, shipped_models

_PROBLEMS_SHOWN = 10

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    sample: str
    command: str
    result: Result | None
    error: str


def batch(
    sheet: PathLike,
    output: PathLike,
    *,
    command: Literal["scan", "check"] = "scan",
    model: ModelLike = "human",
    regions: RegionsLike = None,
    tracks: str | Sequence[str] = ("coding", "exons", "ese"),
    formats: str | Sequence[str] | None = None,
    coding_threshold: float | None = None,
    exon_threshold: float | None = None,
    skip_masked: bool = False,
    bgzip: bool = False,
    hub: bool = False,
    aliases: PathLike | None = None,
    threads: int = 1,
    scheduler: str | None = None,
) -> list[Outcome]:
    """Run each sample into `output`/SAMPLE and write samples.tsv. A sample that fails has an `error`.

    `command` and `model` hold for the rows that name none.
    """
    sheet, output = Path(sheet), Path(output)
    Formats.of(formats or "bed", bgzip, hub, None)
    shared: dict[str, Any] = {
        "regions": regions,
        "bgzip": bgzip,
        "hub": hub,
        "aliases": aliases,
        "threads": threads,
    }
    shared |= {"scheduler": scheduler, "resume": True, **({"formats": formats} if formats else {})}
    scanning: dict[str, Any] = {"tracks": choose("tracks", tracks, TRACKS), "skip_masked": skip_masked}
    for name, threshold in (("coding_threshold", coding_threshold), ("exon_threshold", exon_threshold)):
        probability_or(name.replace("_", "-"), threshold, 0)
        scanning[name] = threshold

    @lru_cache(maxsize=4)
    def load(name: str) -> Model:
        return Model.load(name if name in shipped_models() else locate(sheet, name) if name else model)

    samples, problems = read_sheet(sheet)
    samples = [sample._replace(command=sample.command or command) for sample in samples]
    for sample in samples:
        try:
            _require_runnable(sample)
            load(sample.model)
        except AnnotError as error:
            problems.append(f"{sheet}, line {sample.line}: {error}")
    if problems:
        more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (len(problems) > _PROBLEMS_SHOWN)
        raise AnnotError("\n".join(problems[:_PROBLEMS_SHOWN] + more))

    outcomes = []
    with output_file(
        output / TABLE, [sheet, *(file for sample in samples for file in (sample.genome, sample.genes))]
    ) as table:
        for number, sample in enumerate(samples, 1):
            folder, result, failure = output / sample.name, None, ""
            try:
                if sample.command == "check" and sample.genes:
                    result = check(sample.genome, sample.genes, folder, model=load(sample.model), **shared)
                else:
                    result = scan(
                        sample.genome,
                        folder,
                        genes=sample.genes,
                        model=load(sample.model),
                        **shared,
                        **scanning,
                    )
            except (AnnotError, OSError, MemoryError) as error:
                failure = str(error) or "Out of memory."
            state = (
                f"failed. {failure}" if result is None else "already done" if result.was_finished else "done"
            )
            log.log(
                logging.ERROR if result is None else logging.INFO,
                "[%d/%d] %s: %s",
                number,
                len(samples),
                sample.name,
                state,
            )
            outcomes.append(Outcome(sample.name, sample.command, result, failure))
        table.write_text("".join(outcome_table(outcomes)), "utf-8")
    return outcomes


def _require_runnable(sample: Sample) -> None:
    choose("command", [sample.command], ("scan", "check"))
    if sample.command == "check" and not sample.genes:
        raise AnnotError("check needs a file in the genes column.")


def outcome_table(outcomes: Sequence[Outcome]) -> Iterator[str]:
    counts = [outcome.result.counts if outcome.result else {} for outcome in outcomes]
    names = list(dict.fromkeys(name for found in counts for name in found))
    yield table_row(["sample", "status", "command", *names, "message"])
    for (sample, command, result, error), found in zip(outcomes, counts, strict=True):
        message = " ".join(result.summary["warnings"]) if result else error
        yield table_row([sample, "done" if result else "failed", command, *map(found.get, names), message])
