"""Where indexes, rewritten inputs and compiled code are kept."""

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from annot.errors import AnnotError


def cache_folder(kind: str) -> Path:
    """The cache's subfolder for `kind`, created if need be."""
    chosen = os.environ.get("ANNOT_CACHE")
    folder = (Path(chosen).absolute() if chosen else user_cache_path("annot")) / kind
    if _make_writable(folder):
        return folder
    if chosen:
        raise AnnotError(f"Cannot write to {folder}: point ANNOT_CACHE at a writable folder.")
    folder = Path(_temporary_cache().name) / kind
    folder.mkdir(exist_ok=True)
    return folder


def _make_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    """For a read-only home. It is private and short-lived, since compiled code is loaded from it."""
    return tempfile.TemporaryDirectory(prefix="annot-cache-")
