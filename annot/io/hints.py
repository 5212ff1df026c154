"""Hints for AUGUSTUS, and the extrinsic configuration that weighs them."""

from collections.abc import Iterator

from annot.io.records import Records

LOWEST_PROBABILITY = 0.3
_SOURCE = "ANNOT"
_CLASSES = "3 0.6 0.9  10 300 100000"  # three classes of probability, their bounds, and their bonuses

# AUGUSTUS's own bonus for soft-masked repeats stays, and every malus is 1 since only short exons get hints.
EXTRINSIC_CONFIGURATION = f"""\
# augustus --hintsfile=hints.gff --extrinsicCfgFile=extrinsic.cfg ...

[SOURCES]
M RM {_SOURCE}

[SOURCE-PARAMETERS]
{_SOURCE} individual_liability

[GENERAL]
        CDS  1  1  M 1 1e+100  RM 1 1     {_SOURCE} {_CLASSES}
nonexonpart  1  1  M 1 1e+100  RM 1 1.15  {_SOURCE} 1 1
"""


def hint_rows(exons: Records) -> Iterator[str]:
    """Names stay as they are, since AUGUSTUS compares them with the FASTA's without unescaping."""
    columns = (exons.starts, exons.ends, exons.scores, exons.strands, exons.values["phase"])
    for name, start, end, score, strand, phase in zip(exons.sequences, *columns, strict=True):
        sign = "+" if strand > 0 else "-"
        yield f"{name}\tannot\tCDS\t{start + 1}\t{end}\t{score:.3f}\t{sign}\t{phase}\tsrc={_SOURCE}\n"
