"""FASTA as a checked stream, in bounded memory however long its lines are."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from string import ascii_letters
from typing import NamedTuple

from annot.errors import AnnotError
from annot.io.text import PathLike, display_name, excerpt, require_text, text_stream

MAX_SEQUENCES = 20_000_000
MAX_LENGTH = 2**32 - 1
MAX_HEADER = 1 << 20
BLOCK_SIZE = 1 << 20

_BLANKS = b" \t\v\f"
_UNKNOWN_BASES = (ascii_letters + "-*.?").encode()
_ONLY_IN_PROTEINS = b"EFILPQefilpq"
_HEADER = re.compile(r">(.*)\n?")


class Piece(NamedTuple):
    """Consecutive bases of one record. Every record has at least one piece, which may be empty."""

    name: str
    header: str
    bases: bytes
    is_untidy: bool  # It had blanks or mixed line endings, which htslib would return as bases.


def read_records(path: PathLike) -> Iterator[tuple[str, str]]:
    """Each record's name and text; "-" is standard input."""
    for name, pieces in groupby(read_pieces(path), attrgetter("name")):
        yield name, b"".join(piece.bases for piece in pieces).decode()


def read_pieces(path: PathLike) -> Iterator[Piece]:
    names: set[str] = set()
    name = header = ""
    length = total = 0
    for line, new_header, text, has_odd_newlines in _split_at_headers(path):
        try:
            if new_header is not None:
                header, length = new_header.strip(), 0
                name = _new_name(header, names)
            if not name:
                if text.strip():
                    raise ValueError("this is not FASTA, which starts with a '>name' line")
                continue
            bases, had_blanks = _checked_bases(name, text)
            length += len(bases)
            total += len(bases)
            if length > MAX_LENGTH:
                raise ValueError(f"{excerpt(name)} is over the limit of {MAX_LENGTH:,} bases: split it")
        except _BadCharacterError as error:
            line += (new_header is not None) + text.count("\n", 0, error.index)
            raise AnnotError(f"{display_name(path)}, line {line}: {error}.") from None
        except ValueError as error:
            raise AnnotError(f"{display_name(path)}, line {line}: {error}.") from None
        yield Piece(name, header, bases, had_blanks or has_odd_newlines)
    if not total:
        raise AnnotError(f"{display_name(path)} is empty: it holds no sequence.")


class _BadCharacterError(ValueError):
    def __init__(self, text: str) -> None:
        self.index = next(
            i for i, letter in enumerate(text) if letter.encode() not in _UNKNOWN_BASES + _BLANKS + b"\n"
        )
        super().__init__(f"{text[self.index]!r} is not a base: remove it, or replace it with N")


def _split_at_headers(path: PathLike) -> Iterator[tuple[int, str | None, str, bool]]:
    """(line, header or None if the record goes on, text up to the next header or block, odd newlines)."""
    line = 1
    at_line_start = True
    with text_stream(path) as stream:
        while block := stream.read(BLOCK_SIZE):
            block += stream.readline(MAX_HEADER)
            require_text(path, block)
            has_odd_newlines = stream.newlines not in (None, "\n", "\r\n")
            header, start = None, 0
            for match in _HEADER.finditer(block) if ">" in block else ():
                if not (block[match.start() - 1] == "\n" if match.start() else at_line_start):
                    continue  # Left in the text, where it is reported.
                yield line, header, block[start : match.start()], has_odd_newlines
                line += (header is not None) + block.count("\n", start, match.start())
                header, start = match[1], match.end()
            yield line, header, block[start:], has_odd_newlines
            line += (header is not None) + block.count("\n", start)
            at_line_start = block.endswith("\n")


def _new_name(header: str, names: set[str]) -> str:
    if not header:
        raise ValueError("this record has no name: put one after the '>'")
    if len(header) >= MAX_HEADER - 1:
        raise ValueError(f"the header is over the limit of {MAX_HEADER:,} characters")
    name = header.split(None, 1)[0]
    if name in names:
        raise ValueError(f"a second record is named {excerpt(name)}: rename or remove one")
    if len(names) == MAX_SEQUENCES:
        raise ValueError(f"over the limit of {MAX_SEQUENCES:,} sequences: split the file")
    names.add(name)
    return name


def _checked_bases(name: str, text: str) -> tuple[bytes, bool]:
    bases = text.encode().replace(b"\n", b"")
    unusual = bases.translate(None, b"ACGTNacgtn")
    if not unusual:
        return bases, False
    if unusual.translate(None, _UNKNOWN_BASES + _BLANKS):
        raise _BadCharacterError(text)
    # These six letters make up a third of a protein.
    amino_acids = len(unusual) - len(unusual.translate(None, _ONLY_IN_PROTEINS))
    if amino_acids > max(2, len(bases) // 8):
        raise ValueError(f"{excerpt(name)} is a protein: give nucleotide sequence")
    packed = bases.translate(None, _BLANKS)
    return packed, len(packed) < len(bases)
