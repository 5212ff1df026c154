import logging
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from annot.cli import options


def score(
    fasta: Annotated[
        Path, Argument(metavar="FASTA", help="Sequences, or the genome for --bed; - is standard input.")
    ],
    bed: Annotated[
        Path | None, Option(metavar="INTERVALS", help="Score these intervals, on their strands.")
    ] = None,
    model: options.ModelOption = "human",
    ese: Annotated[
        bool, Option("--ese", help="List the enhancers of each sequence, taken as one exon.")
    ] = False,
    ese_threshold: options.EseThreshold = None,
    ese_rule: options.EseRule = "activity",
    all_hexamers: options.AllHexamers = False,
    merge: options.Merge = True,
    structure: options.Structure = False,
    aliases: options.Aliases = None,
    threads: options.Threads = 1,
) -> None:
    """Print each sequence's coding probability, or its enhancers."""
    from annot.io.tables import table_row
    from annot.jobs import score as job
    from annot.jobs.elements import ElementOptions, SequenceElement

    rows: Iterable[Sequence[object]]
    if ese:
        chosen = ElementOptions(ese_rule, all_hexamers, merge, structure, ese_threshold)
        rows = job.score_enhancers(fasta, bed=bed, model=model, aliases=aliases, options=chosen)
    else:
        rows = job.score(fasta, bed=bed, model=model, aliases=aliases, threads=threads)
    count = unscored = 0
    # The table waits here, so that an error late in the input leaves no half of one.
    with tempfile.SpooledTemporaryFile(10_000_000, "w+", encoding="utf-8") as table:
        table.write(table_row(SequenceElement._fields if ese else job.Score._fields))
        for row in rows:
            table.write(table_row(row))
            count += 1
            unscored += isinstance(row, job.Score) and row.coding is None
        table.seek(0)
        shutil.copyfileobj(table, sys.stdout)
    closing = f"Found {count:,} enhancers." if ese else f"Scored {count - unscored:,} sequences."
    skipped = f" {unscored:,} have no score: under 21 nt, or with unknown bases." if unscored else ""
    logging.getLogger(__name__).info("%s%s", closing, skipped)
