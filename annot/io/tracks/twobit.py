"""A genome in UCSC's 2bit format, which an assembly hub needs."""

import shutil
import struct
import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from annot.arrays import Array
from annot.io.genome import Genome

LONGEST_NAME = 255

_MAGIC = 0x1A412743
_PIECE = 1 << 22  # bases read at once; a multiple of the four in a byte
# Above this, offsets may outgrow the 32 bits of version 0, which more programs read.
_MOST_BASES_IN_VERSION_0 = 2**33
_UNKNOWN = 4
_CODES = bytes(("TCAG" + chr(i).upper()).index(chr(i).upper().replace("U", "T")) for i in range(128)) * 2


def write_twobit(path: Path, genome: Genome) -> None:
    """Case is kept, U becomes T, and any other letter becomes N."""
    version = int(sum(genome.lengths.values()) > _MOST_BASES_IN_VERSION_0)
    offset = struct.Struct("<Q" if version else "<I")
    keys = [bytes([len(name.encode())]) + name.encode() for name in genome.lengths]
    index = [struct.pack("<IIII", _MAGIC, version, len(keys), 0)]
    with path.open("wb") as file:
        file.seek(len(index[0]) + sum(len(key) + offset.size for key in keys))
        for key, sequence in zip(keys, genome.lengths, strict=True):
            index.append(key + offset.pack(file.tell()))
            _write_sequence(file, genome, sequence, path.parent)
        file.seek(0)
        file.writelines(index)


def _write_sequence(file: BinaryIO, genome: Genome, sequence: str, scratch: Path) -> None:
    length = genome.lengths[sequence]
    unknown, masked = _Runs(), _Runs()
    # The runs come first in the file but are known last, so the bases wait.
    with tempfile.SpooledTemporaryFile(_PIECE, dir=str(scratch)) as packed:
        for start in range(0, length, _PIECE):
            letters = genome.text(sequence, start, min(start + _PIECE, length)).encode()
            codes = np.frombuffer(letters.translate(_CODES) + bytes(-len(letters) % 4), np.uint8)
            unknown.extend(start, codes[: len(letters)] == _UNKNOWN)
            masked.extend(start, np.frombuffer(letters, np.uint8) >= ord("a"))
            # The product gathers the four codes of a word in its top byte, the first one highest.
            words = (codes.view("<u4") & 0x03030303) * np.uint32(0x40100401)
            packed.write((words >> 24).astype(np.uint8).tobytes())
        file.write(struct.pack("<I", length) + unknown.table(length) + masked.table(length) + bytes(4))
        packed.seek(0)
        shutil.copyfileobj(packed, file)


class _Runs:
    """The runs of marked bases in a sequence that arrives in pieces."""

    def __init__(self) -> None:
        self._edges: list[Array] = []
        self._is_open = False

    def extend(self, start: int, marked: Array) -> None:
        changes = marked != np.concatenate(([self._is_open], marked[:-1]))
        self._edges.append(start + np.flatnonzero(changes))
        self._is_open = bool(marked[-1])

    def table(self, length: int) -> bytes:
        edges = np.concatenate([*self._edges, np.array([length] * self._is_open, np.int64)]).astype("<u4")
        starts, ends = edges[::2], edges[1::2]
        return b"".join([struct.pack("<I", len(starts)), starts.tobytes(), (ends - starts).tobytes()])
