"""Folders in the cache that are derived from input files: built once, whole, and never stale."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from annot.cache import cache_folder
from annot.errors import AnnotError
from annot.version import __version__

UNUSED_DAYS = 30

_CONTENTS = "contents.txt"


def fingerprint(path: Path) -> str:
    """Changes whenever the file does.

    The change time exposes an edit that restores the modification time, and the first bytes expose
    a small file that is rewritten within one tick of the clock.
    """
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            return _digest(status.st_size, status.st_mtime_ns, status.st_ctime_ns, file.read(1 << 16))
    except OSError as error:
        raise AnnotError(f"Cannot read {path}: {error.strerror}.") from error


def cached_folder(kind: str, inputs: Sequence[Path], build: Callable[[Path], None], recipe: str = "") -> Path:
    """The folder that `build` fills from the present content of `inputs`."""
    root = cache_folder(kind)
    slot = _digest(__version__, recipe, *(path.resolve() for path in inputs))
    content = _digest(*map(fingerprint, inputs))
    folder = root / f"{slot}-{content}"
    if _is_whole(folder):
        with suppress(OSError):  # Another user's entry, in a shared cache.
            os.utime(folder)
        return folder
    _remove_outdated(root, slot, folder)
    try:
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=root) as scratch:
            staged = Path(scratch) / "entry"
            staged.mkdir()
            build(staged)
            if _digest(*map(fingerprint, inputs)) != content:
                raise AnnotError(
                    f"{inputs[0]} changed while it was being read: run again when it is complete."
                )
            (staged / _CONTENTS).write_text(_contents(staged))
            staged.rename(folder)
    except OSError as error:
        if not _is_whole(folder):  # Otherwise a concurrent run got there first, with the same result.
            raise AnnotError(
                f"Cannot write to {root} ({error.strerror or error}): free space or set ANNOT_CACHE."
            ) from error
    return folder


def _is_whole(folder: Path) -> bool:
    """Clusters purge old files one by one, and an index that has lost its copy would give wrong bases."""
    try:
        return (folder / _CONTENTS).read_bytes() == _contents(folder).encode()
    except OSError:
        return False


def _contents(folder: Path) -> str:
    paths = sorted(path for path in folder.glob("[!.]*") if path.name != _CONTENTS)
    return "".join(f"{path.name} {path.stat().st_size}\n" for path in paths)


def _remove_outdated(root: Path, slot: str, current: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 86400
    for entry in root.iterdir():
        with suppress(OSError):
            is_outdated = entry.name.startswith(slot) or entry.stat().st_mtime < oldest
            if is_outdated and not (entry == current and _is_whole(entry)):
                # Renamed first, so that no run ever finds half an entry.
                shutil.rmtree(entry.rename(root / f"removed-{_digest(entry.name)}"))


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]
