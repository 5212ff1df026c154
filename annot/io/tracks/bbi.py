"""bigBed and bigWig files: pybigtools writes them, and this module checks and mends what it leaves.

Offsets and layouts are those of the formats' specification (Kent et al. 2010).
"""

import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pybigtools

from annot.errors import AnnotError

Entry = tuple[str, int, int, Any]  # the last item is a bigWig's value, or a bigBed's other columns

LONGEST_SEQUENCE = 2**32 - 1
BED_COLUMNS = 9

_MAGIC = {".bb": 0x8789F2EB, ".bw": 0x888FFC26}
_NAME_INDEX_MAGIC = 0x78CA8C91
_NAMES_PER_NODE = 256
_HEADER = struct.Struct("<IHHQQQHHQQIQ")
_SUMMARY_BYTES, _INDEX_HEADER_BYTES = 40, 48


class _Header(NamedTuple):
    magic: int
    version: int
    zoom_levels: int
    names_at: int
    data_at: int
    index_at: int
    columns: int
    standard_columns: int
    autosql_at: int
    summary_at: int
    buffer_size: int
    extension_at: int


def write_bbi(
    path: Path, batches: Iterable[Iterable[Entry]], lengths: Mapping[str, int], autosql: str | None = None
) -> None:
    """Write a whole, valid file or raise. `lengths` has the sequences that have entries, in their order.

    With no entries, it has any one sequence.
    """
    try:
        is_empty = not _run_pybigtools(path, batches, lengths, autosql)
        require_finished(path)
        with path.open("r+b") as file:
            header = _Header(*_HEADER.unpack(file.read(_HEADER.size)))
            if is_empty:
                header = _blank(file, header)
            names_at = file.seek(0, os.SEEK_END)
            file.writelines(_name_index(lengths, names_at))
            file.write(struct.pack("<I", header.magic))
            # pybigtools counts the extras as standard columns, so browsers would take them for exon blocks.
            standard = min(header.standard_columns, BED_COLUMNS)
            file.seek(0)
            file.write(_HEADER.pack(*header._replace(names_at=names_at, standard_columns=standard)))
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _run_pybigtools(
    path: Path, batches: Iterable[Iterable[Entry]], lengths: Mapping[str, int], autosql: str | None
) -> bool:
    """Return whether there were any entries."""
    swallowed: list[BaseException] = []

    def watched() -> Iterator[Iterable[Entry]]:
        # Signal handlers run here, the only Python code in the call, and pybigtools drops what they raise.
        try:
            yield from batches
        except BaseException as error:
            swallowed.append(error)

    entries = chain.from_iterable(watched())
    first = next(entries, None)
    # pybigtools cannot write an empty file, so it gets one entry, to be blanked.
    placeholder = (next(iter(lengths)), 0, 1, "." if autosql else 0.0)
    options = {"autosql": autosql} if autosql else {}
    writer = pybigtools.open(str(path), "w")
    try:
        writer.write(dict(lengths), chain([first or placeholder], entries), **options)
    except BaseException as error:
        # A full disk can make it panic, with an exception whose class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise _unfinished(path) from error
        raise
    if swallowed:
        raise swallowed[0]
    return first is not None


def require_finished(path: Path) -> None:
    """pybigtools returns normally when it fails. The magic numbers at both ends are the last it writes."""
    magic = struct.pack("<I", _MAGIC[path.suffix])
    with path.open("rb") as file:
        start = file.read(len(magic))
        file.seek(max(file.seek(0, os.SEEK_END) - len(magic), 0))
        if not start == file.read() == magic:
            raise _unfinished(path)


def name_index_size(path: Path) -> int:
    """The bytes that the index of sequence names takes at the end of a file from `write_bbi`."""
    require_finished(path)
    with path.open("rb") as file:
        return path.stat().st_size - _Header(*_HEADER.unpack(file.read(_HEADER.size))).names_at


def _unfinished(path: Path) -> AnnotError:
    return AnnotError(
        f"{path.name} was not written to its end: check the free space beside it and in TMPDIR, "
        "and repeat the run."
    )


def _blank(file: BinaryIO, header: _Header) -> _Header:
    """Zero the totals, the count of entries, and the count of blocks in the index and in its root."""
    for offset, size in (
        (header.summary_at, _SUMMARY_BYTES),
        (header.data_at, 8),
        (header.index_at + 8, 8),
        (header.index_at + _INDEX_HEADER_BYTES + 2, 2),
    ):
        file.seek(offset)
        file.write(bytes(size))
    return header._replace(zoom_levels=0)


def _name_index(lengths: Mapping[str, int], offset: int) -> Iterator[bytes]:
    """The B+ tree of sequence names. pybigtools' is one unsorted leaf, whose count overflows at 65,536."""
    items = sorted(
        (name.encode(), struct.pack("<II", number, length))
        for number, (name, length) in enumerate(lengths.items())
    )
    width, fanout = max(len(name) for name, _ in items), min(len(items), _NAMES_PER_NODE)
    header = struct.pack("<IIIIQQ", _NAME_INDEX_MAGIC, fanout, width, 8, len(items), 0)
    yield header
    node_size = 4 + fanout * (width + 8)
    stride = 1  # the names under each slot of the level being written
    while stride * fanout < len(items):
        stride *= fanout
    offset += len(header)
    while True:
        slots = items[::stride]
        offset += -(-len(slots) // fanout) * node_size
        if stride > 1:
            slots = [(name, struct.pack("<Q", offset + i * node_size)) for i, (name, _) in enumerate(slots)]
        for first in range(0, len(slots), fanout):
            node = slots[first : first + fanout]
            body = b"".join(name.ljust(width, b"\0") + value for name, value in node)
            yield (struct.pack("<?xH", stride == 1, len(node)) + body).ljust(node_size, b"\0")
        if stride == 1:
            return
        stride //= fanout
