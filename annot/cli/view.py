import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def view(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of `annot scan` or `annot check`.")],
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1; 0 is any free one.")] = 0,
    genome: Annotated[Path | None, Option(metavar="FASTA", help="The run's genome, if it has moved.")] = None,
    genes: Annotated[
        Path | None, Option("-a", "--genes", metavar="GENES", help="Genes to show in place of the run's.")
    ] = None,
    launch: Annotated[bool, Option("--open", help="Open the page in the default web browser.")] = False,
) -> None:
    """Show a run in a genome browser, with no internet."""
    import webbrowser

    from annot.browser import viewer

    with viewer.view(folder, port=port, genome=genome, genes=genes) as running:
        print(running.url, flush=True)
        logging.getLogger(__name__).info("Open that address in a web browser. Ctrl-C stops the viewer.")
        if launch:
            webbrowser.open(running.url)
        running.wait()
