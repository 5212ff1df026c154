"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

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
