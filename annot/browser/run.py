"""The folder of a finished `annot scan` or `annot check`, with the inputs that its summary names."""

import json
import logging
from pathlib import Path
from typing import Any

from annot.browser.signals import GROUPS
from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.text import PathLike, open_text
from annot.io.tracks.bbi import name_index_size
from annot.io.tracks.readers import ExonTable, TrackReader, open_track

TRACK_LABELS = {
    "verdicts": "Checked exons",
    "missed": "Missed exons",
    "exons": "Short exons",
    "coding": "Coding regions",
    "ese": "Enhancers",
    "ess": "Silencers",
}
LARGEST_NAME_INDEX = 640_000  # bytes; igv.js reads no more of a bigWig's

log = logging.getLogger(__name__)


class Run:
    """`genome` and `genes` stand in for inputs that have moved. Indexes are built in `scratch`."""

    def __init__(self, folder: Path, genome: PathLike | None, genes: PathLike | None, scratch: Path) -> None:
        self.folder = folder
        self.summary = _read_summary(folder)
        genome_path = genome or self._input("genome")
        if not genome_path:
            raise AnnotError(
                f"The run's genome {self.summary['run']['genome']} is gone: give it with --genome."
            )
        self.genome = Genome(genome_path)
        self.genes = self._open_genes(genes)
        repaired = folder / "repaired.gff3"
        self.repaired = GeneModels(repaired, self.genome) if repaired.is_file() else None
        self.tracks = {name: track for name in TRACK_LABELS if (track := self._open_track(name, scratch))}
        self.signals = _drawable_signals(folder)
        for name in self.summary["files"]:
            if not (folder / name).exists():
                log.warning("%s is missing from %s.", name, folder)

    def _input(self, role: str) -> Path | None:
        path = self.summary["run"].get(role)
        return Path(path) if isinstance(path, str) and Path(path).is_file() else None

    def _open_genes(self, given: PathLike | None) -> GeneModels | None:
        checked = self.folder / "checked.gff3"
        source = given or self._input("genes") or (checked if checked.is_file() else None)
        if source:
            return GeneModels(source, self.genome, self._input("aliases"))
        if gone := self.summary["run"].get("genes"):
            log.warning("The run's genes %s are gone: to see them, give them with --genes.", gone)
        return None

    def _open_track(self, name: str, scratch: Path) -> TrackReader | None:
        if name != "verdicts":
            return open_track(self.folder, name, scratch)
        table = self.folder / "exons.tsv"
        return ExonTable(table) if self.summary["command"] == "check" and table.is_file() else None


def _drawable_signals(folder: Path) -> dict[str, Path]:
    paths = {name: folder / f"{name}.bw" for group in GROUPS.values() for name in group.labels}
    sizes = {name: name_index_size(path) for name, path in paths.items() if path.is_file()}
    if too_many := [paths[name].name for name, size in sizes.items() if size > LARGEST_NAME_INDEX]:
        log.warning(
            "Left out %s: igv.js cannot read a bigWig of so many sequences. Scan fewer with -r.",
            ", ".join(too_many),
        )
    return {name: paths[name] for name, size in sizes.items() if size <= LARGEST_NAME_INDEX}


def _read_summary(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    advice = "give the folder that `annot scan` or `annot check` wrote"
    if not path.is_file():
        raise AnnotError(f"There is no {path}: {advice}.")
    try:
        summary: dict[str, Any] = json.loads("".join(open_text(path)))
    except (ValueError, RecursionError) as error:
        raise AnnotError(f"{path} is not JSON ({error}): {advice}.") from error
    match summary:
        case {"command": "scan" | "check", "run": {"genome": str()}, "files": [*files]}:
            if all(isinstance(name, str) for name in files):
                return summary
    raise AnnotError(f"{path} is not the summary of a run: {advice}.")
