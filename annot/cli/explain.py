import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annot.cli import options


def explain(
    output: options.OutputFolder,
    genome: Annotated[
        Path | None, Argument(metavar="[GENOME]", help="FASTA, plain or compressed; needed with -r.")
    ] = None,
    region: Annotated[
        str | None, Option("-r", "--region", metavar="REGION", help="Also draw one exon of NAME:FIRST-LAST.")
    ] = None,
    genes: Annotated[
        Path | None,
        Option("-a", "--annotation", metavar="GENES", help="Draw an exon of these, not a predicted one."),
    ] = None,
    model: options.ModelOption = "human",
    aliases: options.Aliases = None,
) -> None:
    """Draw what a model has learnt, and what it sees in one exon."""
    arguments = dict(locals())
    from annot.studies.explain import explain

    explain(**arguments)
    logging.getLogger(__name__).info("The plots are in %s", output)
