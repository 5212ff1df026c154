"""A run's folder of results, and its summary.json."""

import json
import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.outputs import output_folder
from annot.io.records import Records, Signal, Track
from annot.io.tracks import FORMATS, SignalWriter, TrackWriter
from annot.jobs.inputs import PathLike
from annot.model import Model
from annot.version import __version__

if TYPE_CHECKING:
    from pybedtools import BedTool

SCHEMA = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """Where a `scan` or `check` wrote, and its summary.json."""

    folder: Path
    summary: dict[str, Any]

    @property
    def counts(self) -> dict[str, int]:
        return dict(self.summary["counts"])

    def bed(self, track: str) -> "BedTool":
        """A track's records, to be iterated once."""
        from annot.io.bedtool import read_bedtool

        names = [name for name in (f"{track}.bed", f"{track}.bed.gz") if name in self.summary["files"]]
        if not names:
            raise AnnotError(f"This run wrote no {track}.bed: ask for that track, in the format bed.")
        return read_bedtool(self.folder / names[0])


def choose(option: str, chosen: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Validate a list such as "bed,gff3", and put it in the order of `known`."""
    names = {name.strip().lower() for name in (chosen.split(",") if isinstance(chosen, str) else chosen)} - {
        ""
    }
    if not names or names - set(known):
        raise AnnotError(
            f"--{option} takes some of {','.join(known)}, not {','.join(sorted(names - set(known)))!r}."
        )
    return tuple(name for name in known if name in names)


def probability_or(option: str, value: float | None, default: float) -> float:
    if value is not None and not 0 <= value <= 1:
        raise AnnotError(f"--{option} is a probability, from 0 to 1, not {value}.")
    return default if value is None else value


@dataclass(frozen=True)
class Formats:
    names: tuple[str, ...]
    bgzip: bool
    hub: bool
    assembly: str | None

    @classmethod
    def of(cls, formats: str | Sequence[str], bgzip: bool, hub: bool, assembly: str | None) -> "Formats":
        if assembly and not hub:
            raise AnnotError("--assembly names the genome of a track hub: add --hub.")
        names = choose("format", formats, FORMATS)
        return cls(choose("format", (*names, "bigbed"), FORMATS) if hub else names, bgzip, hub, assembly)

    def options(self) -> dict[str, Any]:
        return {"formats": list(self.names), "bgzip": self.bgzip, "hub": self.hub, "assembly": self.assembly}


class Run:
    """Collects a command's tracks and counts in a hidden folder, and publishes them with their summary."""

    def __init__(self, command: str, output: PathLike, formats: Formats) -> None:
        self._began = time.monotonic()
        self._command, self._output, self._formats = command, Path(output), formats
        self._tracks: dict[Track, TrackWriter] = {}
        self._signals: dict[str, SignalWriter] = {}
        self.counts: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.warnings: list[str] = []

    @contextmanager
    def writing(
        self,
        genome: Genome,
        genes: GeneModels | None,
        model: Model,
        regions: Sequence[PathLike],
        options: Mapping[str, Any],
        threads: int,
    ) -> Iterator[Path]:
        self._lengths = genome.lengths
        if self._formats.hub:
            from annot.browser import hub

            hub.check_hub(genome, self._formats.assembly)
        inputs = {
            "genome": genome.path,
            "genes": genes.path if genes is not None else None,
            "aliases": genes.aliases if genes is not None else None,
        }
        protected = [
            *inputs.values(),
            *(Path(region) for region in regions if len(str(region)) < 256),
            *model.folder.iterdir(),
        ]
        with output_folder(self._output, protected) as self._staging:
            with ExitStack() as self._writers:
                yield self._staging
            if self.skipped:
                log.warning(
                    "Skipped %s.",
                    ", ".join(f"{count:,} {why}" for why, count in sorted(self.skipped.items())),
                )
            summary = {
                "schema": SCHEMA,
                "command": self._command,
                "program": f"annot {__version__}",
                "model": {
                    "species": model.species,
                    "format_version": model.card["format_version"],
                    "checksum": model.checksum,
                },
                "options": {**options, "regions": list(map(str, regions)), **self._formats.options()},
                "counts": dict(self.counts),
                "skipped": dict(
                    sorted((self.skipped + (genes.skipped if genes is not None else Counter())).items())
                ),
                "corrected": dict(sorted(genes.notes.items())) if genes is not None else {},
                "warnings": self.warnings,
            }
            if self._formats.hub:
                hub.write_hub(
                    self._staging,
                    list(self._tracks),
                    list(self._signals),
                    genome,
                    self._formats.assembly,
                    summary,
                )
            summary["files"] = sorted(path.name for path in self._staging.iterdir())
            summary["run"] = {
                **{name: path and str(path.absolute()) for name, path in inputs.items()},
                "threads": threads,
                "seconds": round(time.monotonic() - self._began, 2),
            }
            (self._staging / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
        self.result = Result(self._output, summary)

    def open_track(self, track: Track, formats: Sequence[str] | None = None) -> None:
        chosen = self._formats.names if formats is None else formats
        writer = TrackWriter(self._staging, track, self._lengths, chosen, bgzip=self._formats.bgzip)
        self._tracks[track] = self._writers.enter_context(writer)

    def open_signal(self, name: str) -> None:
        self._signals[name] = self._writers.enter_context(SignalWriter(self._staging, name, self._lengths))

    def write(self, records: Mapping[str, Records], signals: Mapping[str, Sequence[Signal]]) -> None:
        for track, writer in self._tracks.items():
            writer.write(records[track.name])
        for name, signal_writer in self._signals.items():
            for signal in signals.get(name, ()):
                signal_writer.write(signal)

    def warn(self, message: str) -> None:
        log.warning("%s", message)
        self.warnings.append(message)
