"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

GenomeArgument = Annotated[Path, Argument(metavar="GENOME", help="FASTA, plain or compressed.")]
GenesArgument = Annotated[
    Path, Argument(metavar="GENES", help="GFF3, GTF or a gffutils database; - is standard input.")
]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
ModelOption = Annotated[
    str,
    Option("-m", "--model", metavar="MODEL", help="A shipped model's name, or a folder from `annot train`."),
]
Threads = Annotated[
    int, Option("-t", "--threads", min=0, help="Threads, BLAS included; 0 is every core granted.")
]
Regions = Annotated[
    list[str] | None,
    Option(
        "-r", "--region", metavar="REGION", help="NAME:FIRST-LAST, a sequence name or a BED file; repeatable."
    ),
]
Aliases = Annotated[
    Path | None,
    Option(
        "--aliases",
        metavar="FILE",
        help="A UCSC chromAlias file, where the inputs name sequences differently.",
    ),
]
FormatOption = Annotated[str, Option("--format", metavar="LIST", help="Some of bed,gff3,bigbed,bigwig.")]
Bgzip = Annotated[bool, Option("--bgzip", help="Compress and index the BED and GFF3 tracks.")]
Hub = Annotated[bool, Option("--hub", help="Add a UCSC track hub, hub.txt.")]
Assembly = Annotated[
    str | None,
    Option(metavar="NAME", help="The hub's genome at UCSC, such as hg38; without it, an assembly hub."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the chunks on this Dask scheduler's workers.")
]
AllHexamers = Annotated[
    bool, Option("--all-hexamers", help="With the paper's rule, score every hexamer, not the 238.")
]
Merge = Annotated[bool, Option("--merge/--no-merge", help="Merge overlapping hexamers into one element.")]
Structure = Annotated[
    bool, Option("--structure", help="Add each element's unpaired share, EF, from ViennaRNA (slow).")
]
EseRule = Annotated[
    Literal["activity", "paper"],
    Option(help="Call enhancers by predicted activity, or by Mersch et al.'s SVM."),
]
EseThreshold = Annotated[
    float | None, Option(help="Lowest enhancer percentile, 0 to 1.  [default: the model's]")
]
Tracks = Annotated[str, Option(metavar="LIST", help="Some of coding,exons,ese,ess.")]
CodingThreshold = Annotated[float | None, Option(help="Lowest window probability.  [default: the model's]")]
ExonThreshold = Annotated[float | None, Option(help="Lowest exon probability.  [default: the model's]")]
SkipMasked = Annotated[bool, Option("--skip-masked", help="Treat lower-case bases as unknown.")]
Resume = Annotated[bool, Option("--resume", help="Do nothing if DIR holds the results of this very run.")]
