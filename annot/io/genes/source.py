"""Where gene models come from: a text file, a gffutils database, or a stream that can be read only once."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from annot.errors import AnnotError
from annot.io.cached import fingerprint
from annot.io.text import display_name, open_text


class Source(NamedTuple):
    """A file that can be read again, and what messages call it."""

    file: Path
    name: str
    content: str  # Its fingerprint when it was first read.

    def lines(self) -> Iterator[str]:
        if fingerprint(self.file) != self.content:
            raise AnnotError(f"{self.name} changed during the run: run again.")
        return _stored_lines(self.file) if _is_database(self.file) else open_text(self.file)


def rereadable_path(source: Any) -> Path | None:
    """The file behind a path or a gffutils.FeatureDB; None for a pipe or a database in memory."""
    location = getattr(source, "dbfn", source)
    if not isinstance(location, str | os.PathLike) or os.fspath(location) in ("-", ":memory:"):
        return None
    path = Path(location)
    return None if path.is_fifo() or path.is_char_device() else path


def save_stream(source: Any, file: Path) -> Source:
    is_database = hasattr(source, "all_features")
    with file.open("w", encoding="utf-8") as copy:
        copy.writelines(_database_lines(source) if is_database else open_text(source))
    return Source(file, "the gffutils database" if is_database else display_name(source), fingerprint(file))


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _stored_lines(path: Path) -> Iterator[str]:
    import gffutils

    try:
        # Read-only, so that nothing is written to or beside the input.
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        try:
            yield from _database_lines(gffutils.FeatureDB(connection, pragmas={}))
        finally:
            connection.close()
    except (sqlite3.Error, TypeError, ValueError, KeyError) as error:
        raise AnnotError(
            f"{path} is not a whole gffutils database ({error}): give the GFF3 or GTF."
        ) from error


def _database_lines(database: Any) -> Iterator[str]:
    return (f"{feature}\n" for feature in database.all_features())
