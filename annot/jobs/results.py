"""A run's folder of results, and its summary.json."""

import hashlib
import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from annot.errors import AnnotError
from annot.io.cached import fingerprint
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.outputs import earlier_command, earlier_summary, output_folder
from annot.io.records import Records, Signal, Span, Track
from annot.io.tracks import FORMATS, SignalWriter, TrackWriter
from annot.jobs.inputs import PathLike, RegionsLike, as_list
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
    was_finished: bool = False  # by an earlier run, which `resume` left alone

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


@dataclass(frozen=True)
class Request:
    """All that decides a run's results."""

    command: str
    genome: Genome
    genes: GeneModels | None
    model: Model
    regions: RegionsLike  # as given
    spans: Sequence[Span]
    options: Mapping[str, Any]
    formats: Formats

    @property
    def files(self) -> dict[str, Path | None]:
        genes, aliases = (None, None) if self.genes is None else (self.genes.path, self.genes.aliases)
        return {"genome": self.genome.path.absolute(), "genes": genes, "aliases": aliases}

    def describe(self) -> dict[str, Any]:
        model, regions = self.model, list(map(str, as_list(self.regions)))
        return {
            "schema": SCHEMA,
            "command": self.command,
            "program": f"annot {__version__}",
            "model": {
                "species": model.species,
                "format_version": model.card["format_version"],
                "checksum": model.checksum,
            },
            "options": {**self.options, "regions": regions, **self.formats.options()},
        }

    def digest(self) -> str | None:
        """Changes when an input, an option or the model does. Streamed genes have none."""
        if self.genes is not None and self.genes.path is None:
            return None
        contents = [path and fingerprint(path) for path in self.files.values()]
        return hashlib.sha256(repr((self.describe(), contents, self.spans)).encode()).hexdigest()[:20]


class Run:
    """Collects a command's tracks and counts in a hidden folder, and publishes them with their summary."""

    def __init__(self, request: Request, output: PathLike) -> None:
        self._request, self._output = request, Path(output)
        self._formats, self._lengths, self._digest = request.formats, request.genome.lengths, request.digest()
        self._tracks: dict[Track, TrackWriter] = {}
        self._signals: dict[str, SignalWriter] = {}
        self.counts: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.warnings: list[str] = []

    def finished_earlier(self) -> Result | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            summary = earlier_summary(self._output)
            sizes = [(self._output / name).stat().st_size for name in summary["files"]]
            if self._digest and (summary["run"]["request"], summary["run"]["sizes"]) == (self._digest, sizes):
                return Result(self._output, summary, was_finished=True)
        return None

    @contextmanager
    def writing(self, threads: int) -> Iterator[Path]:
        request, began, earlier = self._request, time.monotonic(), earlier_command(self._output)
        if self._formats.hub:
            from annot.browser import hub

            hub.check_hub(request.genome, self._formats.assembly)
        with output_folder(
            self._output, [*request.files.values(), *as_list(request.regions)]
        ) as self._staging:
            with ExitStack() as self._writers, threadpool_limits(1):
                yield self._staging
            if self.skipped:
                log.info(
                    "Skipped %s.",
                    ", ".join(f"{count:,} {why}" for why, count in sorted(self.skipped.items())),
                )
            summary = self._summarise()
            if self._formats.hub:
                hub.write_hub(
                    self._staging,
                    list(self._tracks),
                    list(self._signals),
                    request.genome,
                    self._formats.assembly,
                    summary,
                )
            files = sorted(self._staging.iterdir())
            summary["files"] = [path.name for path in files]
            summary["run"] = {
                **{name: path and str(path) for name, path in request.files.items()},
                "threads": threads,
                "seconds": round(time.monotonic() - began, 2),
                "request": self._digest,
                "sizes": [path.stat().st_size for path in files],
            }
            (self._staging / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
        if earlier not in (None, request.command):
            log.warning("The results of `annot %s` in %s were replaced.", earlier, self._output)
        self.result = Result(self._output, summary)

    def _summarise(self) -> dict[str, Any]:
        genes = self._request.genes
        unusable, corrected = (Counter[str](), {}) if genes is None else (genes.skipped, genes.notes)
        return {
            **self._request.describe(),
            "counts": dict(self.counts),
            "skipped": dict(sorted((self.skipped + unusable).items())),
            "corrected": dict(sorted(corrected.items())),
            "warnings": self.warnings,
        }

    def open_track(self, track: Track, formats: Collection[str] | None = None) -> None:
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
