"""Reading users' text files, and keeping their text harmless in ours."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from xopen import xopen

from annot.errors import AnnotError

PathLike = str | os.PathLike[str]

MAX_LINE = 1 << 26

_GFF_RESERVED = re.compile(r"[\x00-\x1f\x7f;=&,%]|^\"")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def excerpt(text: str) -> str:
    """A user's text, short and printable enough for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def text_stream(path: PathLike) -> Iterator[TextIO]:
    """Any failure in the block is blamed on the file, so do nothing there but read."""
    try:
        with (
            nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else Path(path).open("rb") as raw,
            xopen(raw, "rt", threads=0, encoding="utf-8-sig", errors="backslashreplace") as stream,
        ):
            yield stream
    except (AnnotError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has an exception class of its own.
        if isinstance(error, OSError) and error.strerror:
            raise AnnotError(f"Cannot read {display_name(path)}: {error.strerror}.") from error
        raise AnnotError(
            f"{display_name(path)} is truncated or damaged ({error}): download or copy it again."
        ) from error


def open_text(path: PathLike) -> Iterator[str]:
    """The lines of a file ("-" is standard input), compressed or not, each with its newline."""
    with text_stream(path) as stream:
        while line := stream.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise AnnotError(
                    f"{display_name(path)} has a line over the limit of {MAX_LINE:,} characters."
                )
            require_text(path, line)
            yield line


def require_text(path: PathLike, text: str) -> None:
    if "\0" in text:
        raise AnnotError(f"{display_name(path)} is binary or UTF-16: save it as plain UTF-8 text.")


def gff_escape(text: str) -> str:
    """One GFF3 attribute value."""
    return _GFF_RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def spreadsheet_text(text: str) -> str:
    """One TSV cell that no spreadsheet runs as a formula or reads as the start of a quotation."""
    text = _CONTROL.sub(" ", text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@", '"')) else text
