import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from annot.cli import options
from annot.errors import AnnotError


def batch(
    sheet: Annotated[
        Path,
        Argument(metavar="SHEET", help="CSV or TSV: sample, genome, and optionally genes, model, command."),
    ],
    output: options.OutputFolder,
    command: Annotated[
        Literal["scan", "check"], Option(help="What to run for the rows that do not say.")
    ] = "scan",
    model: options.ModelOption = "human",
    regions: options.Regions = None,
    tracks: options.Tracks = "coding,exons,ese",
    formats: Annotated[str | None, Option("--format", metavar="LIST", help="As for scan and check.")] = None,
    coding_threshold: options.CodingThreshold = None,
    exon_threshold: options.ExonThreshold = None,
    skip_masked: options.SkipMasked = False,
    bgzip: options.Bgzip = False,
    hub: options.Hub = False,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Scan or check each sample of a sheet. Run it again to resume."""
    arguments = dict(locals())
    from annot.io.sheet import TABLE
    from annot.jobs.batch import batch, outcome_table

    outcomes = batch(**arguments)
    sys.stdout.writelines(outcome_table(outcomes))
    if failed := sum(outcome.result is None for outcome in outcomes):
        raise AnnotError(f"{failed} of {len(outcomes)} samples failed: {output / TABLE} says why.")
    logging.getLogger(__name__).info("All %d samples are done. Results are in %s", len(outcomes), output)
