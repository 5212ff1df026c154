"""Tab-separated tables that are safe to open in a spreadsheet."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from annot.io.records import Records, Track
from annot.io.text import spreadsheet_text


def table_row(cells: Iterable[object]) -> str:
    return "\t".join(map(_cell, cells)) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.3f}"
    if isinstance(value, str):
        return value if value in ("+", "-") else spreadsheet_text(value)
    return "" if value is None else str(value)


def track_header(track: Track) -> str:
    return table_row(["chrom", "start", "end", "strand", *(field.name for field in track.fields)])


def track_rows(track: Track, records: Records) -> Iterable[str]:
    strands = np.where(records.strands > 0, "+", "-")
    columns = [
        records.sequences,
        records.starts,
        records.ends,
        strands,
        *(records.values[f.name] for f in track.fields),
    ]
    lists: list[Sequence[object]] = [
        column.tolist() if isinstance(column, np.ndarray) else column for column in columns
    ]
    return map(table_row, zip(*lists, strict=True))
