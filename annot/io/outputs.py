"""Outputs appear whole or not at all: they are written to a hidden folder, then moved into place."""

import fcntl
import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from annot.errors import AnnotError
from annot.io.text import PathLike

# A folder is finished when it holds one of these, so they leave first and arrive last.
_MARKERS = ("summary.json", "card.json")


@contextmanager
def output_folder(
    folder: Path, inputs: Iterable[PathLike | None], names: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder whose files, on success, replace annot's earlier results in `folder`.

    Earlier results are the `files` of the summary.json that a new one replaces.
    Outputs listed in `names` are checked
    against `inputs` before any work; all are checked at the end.
    """
    protected = _identities(inputs)
    _require_replaceable([folder / name for name in names], protected)
    with _staging(folder) as staging:
        yield staging
        _publish(staging, folder, protected, remove_earlier=(staging / "summary.json").exists())


@contextmanager
def output_file(path: Path, inputs: Iterable[PathLike | None]) -> Iterator[Path]:
    """Yield a path of the same name that, on success, replaces `path`. Files put beside it go along."""
    protected = _identities(inputs)
    _require_replaceable([path], protected)
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        yield path
        return
    target = path.resolve()
    with _staging(target.parent) as staging:
        yield staging / path.name
        (staging / path.name).rename(staging / target.name)
        _publish(staging, target.parent, protected, remove_earlier=False)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    # Locks may not reach across machines, so each machine clears away only its own abandoned folders.
    prefix = f".annot-unfinished-{os.uname().nodename}-"
    try:
        with ExitStack() as cleanup:
            for missing in reversed(
                list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
            ):
                missing.mkdir(exist_ok=True)
                cleanup.callback(_remove_if_empty, missing)
            with _locked(folder), _signals_deferred():
                _remove_abandoned(folder, prefix)
                scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=folder))
                cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
                cleanup.enter_context(_locked(scratch))
            (scratch / "new").mkdir()
            yield scratch / "new"
    except BrokenPipeError:
        raise
    except OSError as error:
        culprit = f" ({error.filename})" if error.filename else ""
        raise AnnotError(f"Nothing was written to {folder}: {error.strerror or error}{culprit}.") from error


def _publish(staging: Path, folder: Path, protected: set[tuple[int, int]], *, remove_earlier: bool) -> None:
    new = [path.relative_to(staging) for path in sorted(staging.rglob("*")) if not path.is_dir()]
    new.sort(key=lambda name: str(name) in _MARKERS)
    for name in new:
        with (staging / name).open("rb") as file:
            os.fsync(file.fileno())  # Network disks report a full disk only now.
    with _locked(folder), _signals_deferred():
        _require_replaceable([folder / name for name in new], protected)
        old = {folder / name for name in new if os.path.lexists(folder / name)}
        if remove_earlier:
            old.update(path for path in _earlier_results(folder) if not _identities([path]) & protected)
        leaving = sorted(old, key=lambda path: path.name not in _MARKERS)
        moves = [(path, staging.parent / f"old-{number}") for number, path in enumerate(leaving)]
        _move_all([*moves, *((staging / name, folder / name) for name in new)])


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()


def earlier_command(folder: Path) -> str | None:
    return earlier_summary(folder).get("command")


def earlier_summary(folder: Path) -> dict[str, Any]:
    """Only annot's own summary is believed."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        summary: dict[str, Any] = json.loads((folder / "summary.json").read_bytes())
        if summary["program"].startswith("annot "):
            return summary
    return {}


def _earlier_results(folder: Path) -> list[Path]:
    """A summary is believed only about files in its folder."""
    try:
        paths = [folder / name for name in ("summary.json", *earlier_summary(folder)["files"])]
        return [
            path
            for path in paths
            if path.is_file() and path.parent.resolve().is_relative_to(folder.resolve())
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _identities(paths: Iterable[PathLike | None]) -> set[tuple[int, int]]:
    """What stays the same through links and other spellings of a path. What is no file is ignored."""
    statuses = [Path(path).stat() for path in paths if path and os.path.isfile(path)]  # noqa: PTH113 (never raises)
    return {(status.st_dev, status.st_ino) for status in statuses}


def _require_replaceable(targets: Iterable[Path], protected: set[tuple[int, int]]) -> None:
    for target in targets:
        if _identities([target]) & protected:
            raise AnnotError(f"The output {target} would overwrite an input: choose another with -o.")
        if target.is_dir():
            raise AnnotError(f"The output {target} is a folder: move it, or choose another with -o.")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """A run holds the lock on its staging folder for as long as it lives."""
    for path in folder.iterdir():
        if path.name.startswith(prefix):
            with suppress(OSError), _locked(path, fcntl.LOCK_NB) as is_abandoned:
                if is_abandoned:
                    shutil.rmtree(path)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[bool]:
    """Yield whether the lock is held: some cluster file systems have none."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        is_held = False
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    received: list[int] = []
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    handler = signal.signal(number, lambda number, _: received.append(number))
                    restore.callback(signal.signal, number, handler)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
