"""A study's folder: its tables and plots, and the summary.json that lists them."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from annot.errors import AnnotError
from annot.io.outputs import earlier_command, output_folder
from annot.io.tables import table_row
from annot.jobs.results import SCHEMA
from annot.version import __version__

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, RED, GREEN, ORANGE, SKY, PINK = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9", "#cc79a7"
GREY = "#a0a0a0"

_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "savefig.dpi": 110,
    "text.parse_math": False,  # A name may hold a dollar sign.
}


class Report:
    def __init__(self, staging: Path, summary: dict[str, Any]) -> None:
        self._staging, self.summary = staging, summary

    def table(self, name: str, rows: Sequence[Mapping[str, object]]) -> None:
        lines = [table_row(rows[0]), *(table_row(row.values()) for row in rows)]
        (self._staging / f"{name}.tsv").write_text("".join(lines), "utf-8")

    def plot(self, name: str, figure: Figure) -> None:
        figure.savefig(self._staging / f"{name}.png")


@contextmanager
def reporting(
    command: str, folder: Path, inputs: Sequence[str | os.PathLike[str] | None], options: Mapping[str, Any]
) -> Iterator[Report]:
    """Nothing appears in `folder` unless the block ends well. Inputs that are no files are ignored."""
    began = time.monotonic()
    if earlier_command(folder) in ("scan", "check"):
        raise AnnotError(
            f"{folder} holds tracks, which these results would replace: choose another folder with -o."
        )
    summary = {"schema": SCHEMA, "command": command, "program": f"annot {__version__}", "options": options}
    with (
        output_folder(folder, inputs, ["results.tsv", "summary.json"]) as staging,
        style.context(["default", _STYLE]),
        threadpool_limits(1),
    ):
        yield Report(staging, summary)
        summary["files"] = sorted(path.name for path in staging.iterdir())
        summary["run"] = {"seconds": round(time.monotonic() - began, 2)}
        (staging / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
