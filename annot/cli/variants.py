import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annot.cli import options


def variants(
    genome: options.GenomeArgument,
    vcf: Annotated[Path, Argument(metavar="VCF", help="Plain or compressed; - is standard input.")],
    genes: Annotated[Path, Option("-a", "--annotation", metavar="GENES", help="GFF3 or GTF with the exons.")],
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="OUT.vcf", help="Bgzipped if it ends in .gz; - is standard output."),
    ],
    model: options.ModelOption = "human",
    regions: options.Regions = None,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
) -> None:
    """Add predicted effects on exon inclusion to a VCF."""
    arguments = dict(locals())
    from annot.jobs.variants import variants

    counts = variants(**arguments)
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in counts.unscored.items())
    logging.getLogger(__name__).info(
        "Scored %s alleles in %s records.%s The result is in %s",
        f"{counts.scored:,}",
        f"{counts.records:,}",
        f" Not scored: {reasons}." if reasons else "",
        "standard output" if str(output) == "-" else output,
    )
