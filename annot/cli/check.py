import logging
from typing import Annotated

from typer import Option

from annot.cli import options


def check(
    genome: options.GenomeArgument,
    genes: options.GenesArgument,
    output: options.OutputFolder,
    model: options.ModelOption = "human",
    regions: options.Regions = None,
    formats: Annotated[
        str, Option("--format", metavar="LIST", help="Some of bed,gff3,bigbed, for the tracks.")
    ] = "bed,gff3",
    missed_threshold: Annotated[
        float | None, Option(help="Lowest probability in missed.bed.  [default: the model's]")
    ] = None,
    bgzip: options.Bgzip = False,
    hub: options.Hub = False,
    assembly: options.Assembly = None,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
    resume: options.Resume = False,
) -> None:
    """Judge a gene finder's exons, find missed ones and repair."""
    arguments = dict(locals())
    from annot.jobs.check import check

    counts = check(**arguments).counts
    found = (
        "Checked {pieces:,} CDS pieces: {doubtful:,} doubtful, {missed:,} exons likely missed; "
        "{insertions:,} inserted, {removals:,} removed, {shifts:,} shifted."
    ).format_map(counts)
    logging.getLogger(__name__).info("%s Results are in %s", found, output)
