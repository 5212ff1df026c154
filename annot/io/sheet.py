"""A batch's sample sheet, as a spreadsheet saves it."""

import csv
import difflib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from annot.errors import AnnotError
from annot.io.text import excerpt, open_text

MOST_LINES = 100_000
TABLE = "samples.tsv"
_COLUMNS = ("sample", "genome", "genes", "model", "command")
_MISSING = ("", "NA", "N/A", "#N/A", "-")


class Sample(NamedTuple):
    line: int
    name: str
    genome: Path
    genes: Path | None
    model: str  # as written: a shipped name, a folder, or ""
    command: str


def read_sheet(path: Path) -> tuple[list[Sample], list[str]]:
    """The samples, and the problems with them. Paths are relative to the sheet."""
    samples, problems = [], []
    lines_by_name: dict[str, int] = {}
    for line, cells in _rows(path):
        name = cells["sample"]
        genes, model, command = ("" if cells.get(key, "") in _MISSING else cells[key] for key in _COLUMNS[2:])
        sample = Sample(
            line,
            name,
            locate(path, cells["genome"]),
            locate(path, genes) if genes else None,
            model,
            command.lower(),
        )
        faults = [
            f"there is no file {excerpt(str(file))}"
            for file in (sample.genome, sample.genes)
            if file and not os.path.isfile(file)  # noqa: PTH113 (never raises)
        ]
        if not cells["genome"]:
            faults = ["the genome is missing"]
        if not _can_name_a_folder(name):
            faults.append(
                f"the sample {excerpt(name)} cannot name a folder: use a plain name, without slashes or a leading dot"
            )
        # Folders that differ only in case are one folder on macOS.
        elif lines_by_name.setdefault(name.casefold(), line) != line:
            faults.append(
                f"the sample {excerpt(name)} is on line {lines_by_name[name.casefold()]} too: rename one"
            )
        samples.append(sample)
        problems += [f"{path}, line {line}: {fault}." for fault in faults]
    if not samples:
        raise AnnotError(f"{path} has no samples under its header: add a row for each.")
    return samples, problems


def locate(sheet: Path, cell: str) -> Path:
    return sheet.parent / os.path.expanduser(cell)  # noqa: PTH111 (never raises)


def _can_name_a_folder(name: str) -> bool:
    is_plain = name.isprintable() and not {"/", "\\"} & set(name) and not name.startswith(".")
    return is_plain and 0 < len(name.encode()) <= 200 and name.casefold() != TABLE


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = list(islice(open_text(path), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        raise AnnotError(f"{path} has over {MOST_LINES:,} lines: split it.")
    try:
        above, delimiter, header = _find_header(path, lines)
        reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise AnnotError(
                    f"{path}, line {above + reader.line_num}: more cells than the header has. "
                    f"Quote any that holds {delimiter!r}."
                )
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                yield above + reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise AnnotError(f"{path} is not a valid sheet ({error}): save it again as CSV.") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names. A title may stand above it."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in ",;\t":
            header = [
                cell.strip().lower()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if not {"sample", "genome"} <= set(header):
                continue
            for name in header:
                # Other columns are the user's own notes, but a misspelt one would silently drop an input.
                meant = difflib.get_close_matches(name, [c for c in _COLUMNS if c not in header], 1, 0.8)
                if meant or (name in _COLUMNS and header.count(name) > 1):
                    fix = f"did you mean {meant[0]!r}?" if meant else "it is there twice."
                    raise AnnotError(f"{path}, line {number}: the column {excerpt(name)}: {fix}")
            return number, delimiter, header
    raise AnnotError(
        f"{path} has no header with the columns sample and genome, between commas, semicolons or tabs."
    )
