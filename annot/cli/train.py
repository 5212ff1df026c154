import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from annot.cli import options


def train(
    genome: options.GenomeArgument,
    genes: options.GenesArgument,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL_DIR", help="The folder for the model.")],
    species: Annotated[
        str | None, Option(metavar="NAME", help="For the card.  [default: the genome's file name]")
    ] = None,
    prevalence: Annotated[
        float | None,
        Option(help="Internal coding exons up to 192 nt per Mb to calibrate for.  [default: the genome's]"),
    ] = None,
    assay: Annotated[
        Path | None, Option(metavar="TABLE", help="Measured exon inclusion, for the enhancer model.")
    ] = None,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
) -> None:
    """Build a model for a species from its genome and gene models."""
    arguments = dict(locals())
    from annot.training.train import train

    f1 = train(**arguments).card["held_out"]["exons"]["up_to_192_nt"]["f1"]
    logging.getLogger(__name__).info(
        "Trained a model with an F1 of %.2f on held-out short exons. It is in %s", f1, output
    )
