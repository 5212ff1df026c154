"""A splicing assay: a table of exons with their measured inclusion."""

import csv
import re
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.errors import AnnotError
from annot.io.text import PathLike, display_name, excerpt, open_text

FEWEST_EXONS = 500
MOST_BASES = 20_000_000
SHORTEST_EXON = 20

_BASES = re.compile(rf"[ACGTUN]{{{SHORTEST_EXON},}}", re.IGNORECASE)


class Assay(NamedTuple):
    exons: list[str]
    inclusion: Array  # 0 to 1


def read_assay(path: PathLike) -> Assay:
    """A TSV whose header names the columns `exon` and `psi`. Other columns are ignored."""
    name = display_name(path)
    reader = csv.reader(open_text(path), delimiter="\t")
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    exons, inclusion, bases = [], [], 0
    try:
        header = [cell.lower() for cell in next(rows, [])]
        if header.count("exon") != 1 or header.count("psi") != 1:
            raise AnnotError(f"{name} must start with a tab-separated header with one `exon` and one `psi`.")
        for row in rows:
            cells, place = dict(zip(header, row, strict=False)), f"{name}, line {reader.line_num}"
            exons.append(_exon(cells.get("exon", ""), place))
            inclusion.append(_psi(cells.get("psi", ""), place))
            if (bases := bases + len(exons[-1])) > MOST_BASES:
                raise AnnotError(
                    f"{name} has more than {MOST_BASES:,} exon bases: give a sample of its rows."
                )
    except csv.Error as error:
        raise AnnotError(f"{name}, line {reader.line_num}: {error}. Save it as a plain TSV.") from error
    if len(exons) < FEWEST_EXONS:
        raise AnnotError(f"{name} has {len(exons)} exons: give {FEWEST_EXONS} or more, or leave out --assay.")
    if len(set(exons)) == 1 or len(set(inclusion)) == 1:
        raise AnnotError(f"{name} has the same exon or psi in every row, so there is nothing to learn.")
    return Assay(exons, np.array(inclusion))


def _exon(text: str, place: str) -> str:
    if not _BASES.fullmatch(text):
        raise AnnotError(f"{place}: the exon is {excerpt(text)}, not {SHORTEST_EXON} or more bases.")
    return text


def _psi(text: str, place: str) -> float:
    try:
        if 0 <= (psi := float(text)) <= 1:
            return psi
    except ValueError:
        pass
    raise AnnotError(f"{place}: psi is {excerpt(text)}, not a fraction from 0 to 1 such as 0.85.")
