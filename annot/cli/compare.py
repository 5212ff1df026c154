import logging
from typing import Annotated, Literal

from typer import Argument, Option

from annot.cli import options


def compare(
    study: Annotated[
        Literal["coding", "ese"],
        Argument(metavar="coding|ese", help="Song et al.'s short exons, or Mersch et al.'s enhancers."),
    ],
    genome: options.GenomeArgument,
    genes: options.GenesArgument,
    output: options.OutputFolder,
    full: Annotated[
        bool,
        Option("--full", help="The paper's whole grid, but for what the next five options narrow (hours)."),
    ] = False,
    data: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="coding: some of starts,exons [default: exons]. "
            "ese: some of motifs,near-sites,any-hexamer,neutralised [default: all].",
        ),
    ] = None,
    methods: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="coding: some of fda,ls,ridge,pls,kfda,kpls,svm,gp,markov. "
            "ese: combined-oligo, oligo-3 to oligo-6, locality, markov, motif, esefinder.  [default: all]",
        ),
    ] = None,
    features: Annotated[
        str | None, Option(metavar="LIST", help="coding: some of 69,93,93p,189,252.  [default: 93p]")
    ] = None,
    lengths: Annotated[
        str | None,
        Option(metavar="LIST", help="coding: some of 21,30,42,63,87,108,129,162,192.  [default: 42,87,192]"),
    ] = None,
    partitions: Annotated[
        int | None, Option(metavar="N", help="How many to test on.  [default: 5 for coding, 6 for ese]")
    ] = None,
    split: Annotated[
        Literal["gene", "random"], Option(help="Keep genes apart, or partition at random as the papers do.")
    ] = "gene",
    regions: options.Regions = None,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
) -> None:
    """Compare a paper's methods on a genome and its gene models."""
    arguments = dict(locals())
    from annot.studies.compare import compare

    rows = compare(**arguments).rows
    logging.getLogger(__name__).info("Measured %d settings. Results are in %s", len(rows), output)
