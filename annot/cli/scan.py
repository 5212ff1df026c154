import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from annot.cli import options

_NOUNS = {"coding": "coding regions", "exons": "short exons", "ese": "enhancers", "ess": "silencers"}


def scan(
    genome: options.GenomeArgument,
    output: options.OutputFolder,
    genes: Annotated[
        Path | None,
        Option(
            "-a",
            "--annotation",
            metavar="GENES",
            help="Gene models: mark exons by them, and find enhancers in theirs.",
        ),
    ] = None,
    model: options.ModelOption = "human",
    regions: options.Regions = None,
    tracks: options.Tracks = "coding,exons,ese",
    formats: options.FormatOption = "bed,gff3",
    coding_threshold: options.CodingThreshold = None,
    exon_threshold: options.ExonThreshold = None,
    ese_threshold: options.EseThreshold = None,
    ess_threshold: Annotated[
        float | None, Option(help="Lowest silencer percentile, 0 to 1.  [default: the model's]")
    ] = None,
    ese_rule: options.EseRule = "activity",
    all_hexamers: options.AllHexamers = False,
    merge: options.Merge = True,
    structure: options.Structure = False,
    skip_masked: options.SkipMasked = False,
    bgzip: options.Bgzip = False,
    hub: options.Hub = False,
    assembly: options.Assembly = None,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
    resume: options.Resume = False,
) -> None:
    """Write tracks of coding regions, short exons and enhancers."""
    arguments = dict(locals())
    from annot.jobs.scan import scan

    counts = scan(**arguments).counts
    found = ", ".join(f"{counts[track]:,} {noun}" for track, noun in _NOUNS.items() if track in counts)
    logging.getLogger(__name__).info(
        "Found %s in %s bases. Results are in %s", found, f"{counts['bases']:,}", output
    )
