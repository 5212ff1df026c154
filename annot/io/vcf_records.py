"""Split a block of VCF records, and join it again with new INFO entries. Both loops are compiled."""

import re
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array
from annot.compiled import inlined, kernel
from annot.errors import AnnotError
from annot.io.text import excerpt
from annot.splicing.edits import Alleles

KEY = "ESE"
DECIMALS = 5

_PREFIX = tuple(f"{KEY}=".encode())
_SPACE, _TAB, _NEWLINE, _COMMA, _SEMICOLON, _BAR, _DOT, _MINUS, _ZERO, _HASH = b" \t\n,;|.-0#"
_POS, _REF, _ALT, _INFO, _REST, _END = 1, 3, 4, 7, 8, 9  # columns of `Block._cells`
_RESERVED = re.compile(r"[|,;=%\s\x00-\x1f\x7f]")
_WIDEST_NUMBERS = 60  # an entry's characters besides its allele and gene


class Variants(NamedTuple):
    """A row for each ALT of a block's records."""

    records: Array
    starts: Array  # 0-based, of REF
    ends: Array
    alleles: Alleles


class Entries(NamedTuple):
    """The INFO entries of a block, in the order of `variants`."""

    variants: Array
    genes: Array  # indexes into a list of names
    deltas: Array  # NaN where there is no score
    turnover: Array  # hexamers lost and gained


class Block:
    """Whole lines of a VCF's body. Blank lines are dropped."""

    def __init__(self, source: str, first_line: int, text: bytes) -> None:
        self._text, self._bytes = text, np.frombuffer(text, np.uint8)
        self._cells, positions, self._is_new_sequence, faulty = _split(self._bytes, text.count(b"\n"))
        if faulty >= 0:
            line = text[faulty : text.index(b"\n", faulty)].decode()
            raise _fault(f"{source}, line {first_line + text.count(_NEWLINE, 0, faulty)}", line)
        letters, records, self._alts, bounds = _alleles(self._bytes, self._cells)
        alleles = Alleles(dna.encode(letters.tobytes().decode("latin-1")), *bounds)
        starts = positions[records] - 1
        self.variants = Variants(records, starts, starts + alleles.ref_ends - alleles.ref_starts, alleles)

    def __len__(self) -> int:
        return len(self._cells)

    def sequences(self) -> tuple[list[str], Array]:
        """CHROM of each run of records that share it, and each record's run."""
        bounds = self._cells[self._is_new_sequence, : _POS + 1].tolist()
        return [self._text[start : end - 1].decode() for start, end in bounds], np.cumsum(
            self._is_new_sequence
        ) - 1

    def annotated(self, entries: Entries, genes: list[str], is_judged: Array) -> bytes:
        """The lines with these entries. Judged records lose any that an earlier run gave them."""
        labels = [(_RESERVED.sub("_", gene) or ".").encode() for gene in genes]
        label_bounds, alleles = np.cumsum([0, *map(len, labels)]), self.variants.alleles
        # The loop copies each entry's two texts from one array, by their starts and sizes.
        pool = np.frombuffer(b"".join([self._text, *labels]), np.uint8)
        texts = (
            self._alts[entries.variants],
            (alleles.alt_ends - alleles.alt_starts)[entries.variants],
            len(self._text) + label_bounds[entries.genes],
            np.diff(label_bounds)[entries.genes],
        )
        records = self.variants.records[entries.variants]
        return _join(
            pool, self._cells, is_judged, records, *texts, entries.deltas, entries.turnover
        ).tobytes()


def _fault(place: str, line: str) -> AnnotError:
    cells = line.split("\t")
    if line.startswith("#"):
        return AnnotError(f"{place}: a header line among the records. Join VCFs with `bcftools concat`.")
    if len(cells) <= _INFO:
        return AnnotError(f"{place}: {excerpt(line)} lacks some of VCF's 8 tab-separated columns.")
    return AnnotError(f"{place}: POS is {excerpt(cells[_POS])}, not a whole number in plain digits.")


@kernel
def _split(text: Array, lines: int) -> tuple[Array, Array, Array, int]:
    """Each record's cells' starts, POS, and whether CHROM changed; then the first faulty line's start, or -1."""
    cells, positions, is_new = (
        np.empty((lines, _END + 1), np.int64),
        np.zeros(lines, np.int64),
        np.ones(lines, np.bool_),
    )
    count = end = 0
    for _ in range(lines):
        start, column, is_blank = end, 0, True
        cells[count, 0] = start
        while text[np.uint64(end)] != _NEWLINE:
            is_blank &= text[np.uint64(end)] <= _SPACE
            if column < _REST and text[np.uint64(end)] == _TAB:
                column += 1
                cells[count, column] = end + 1
            end += 1
        end += 1
        if is_blank:
            continue
        if column < _INFO or text[start] == _HASH or not 1 < cells[count, _POS + 1] - cells[count, _POS] < 19:
            return cells, positions, is_new, start
        cells[count, _END] = end
        if column == _INFO:
            cells[count, _REST] = end
        for i in range(cells[count, _POS], cells[count, _POS + 1] - 1):
            if not _ZERO <= text[i] <= _ZERO + 9:
                return cells, positions, is_new, start
            positions[count] = 10 * positions[count] + text[i] - _ZERO
        if count:
            i = 0
            while text[start + i] == text[cells[count - 1, 0] + i] != _TAB:
                i += 1
            is_new[count] = text[start + i] != text[cells[count - 1, 0] + i]
        count += 1
    return cells[:count], positions[:count], is_new[:count], -1


@kernel
def _alleles(text: Array, cells: Array) -> tuple[Array, Array, Array, Array]:
    """The REF and ALT cells end to end, and each ALT's record, start in `text` and bounds as in `Alleles`."""
    letters = np.empty((cells[:, _ALT + 1] - cells[:, _REF]).sum(), np.uint8)
    columns, filled, count = np.empty((6, len(letters)), np.int64), 0, 0
    for record in range(len(cells)):
        shift, alt = filled - cells[record, _REF], cells[record, _ALT]
        for i in range(cells[record, _REF], cells[record, _ALT + 1]):
            letters[i + shift] = text[i]
            if i >= alt and (text[i] == _COMMA or text[i] == _TAB):
                columns[0, count], columns[1, count] = record, alt
                columns[2, count], columns[3, count] = filled, cells[record, _ALT] - 1 + shift
                columns[4, count], columns[5, count] = alt + shift, i + shift
                alt, count = i + 1, count + 1
        filled = cells[record, _ALT + 1] + shift
    return letters, columns[0, :count].copy(), columns[1, :count].copy(), columns[2:, :count].copy()


@inlined
def _copy(text: Array, start: int, end: int, out: Array, at: int) -> int:
    for i in range(end - start):
        out[np.uint64(at + i)] = text[np.uint64(start + i)]
    return at + end - start


@inlined
def _put(character: int, out: Array, at: int) -> int:
    out[np.uint64(at)] = character
    return at + 1


@inlined
def _put_number(number: int, digits: int, out: Array, at: int) -> int:
    """With at least so many digits."""
    while number >= 10**digits:
        digits += 1
    for i in range(digits - 1, -1, -1):
        out[np.uint64(at + i)] = _ZERO + number % 10
        number //= 10
    return at + digits


@inlined
def _copy_other_keys(text: Array, start: int, end: int, out: Array, at: int) -> int:
    """Copy an INFO cell without KEY."""
    is_first = True
    while start <= end:
        stop, is_ours = start, end - start >= len(_PREFIX)
        while stop < end and text[np.uint64(stop)] != _SEMICOLON:
            stop += 1
        for i, character in enumerate(_PREFIX):
            is_ours = is_ours and text[np.uint64(start + i)] == character
        if not is_ours:
            at = _copy(text, start if is_first else start - 1, stop, out, at)
            is_first = False
        start = stop + 1
    return _put(_DOT, out, at) if is_first else at


@kernel
def _join(
    pool: Array,
    cells: Array,
    is_judged: Array,
    records: Array,
    alts: Array,
    alt_sizes: Array,
    genes: Array,
    gene_sizes: Array,
    deltas: Array,
    turnover: Array,
) -> Array:
    out = np.empty(len(pool) + (alt_sizes + gene_sizes + _WIDEST_NUMBERS).sum(), np.uint8)
    at = entry = 0
    for record in range(len(cells)):
        if not is_judged[record]:
            at = _copy(pool, cells[record, 0], cells[record, _END], out, at)
            continue
        info = _copy(pool, cells[record, 0], cells[record, _INFO], out, at)
        at, first = _copy_other_keys(pool, cells[record, _INFO], cells[record, _REST] - 1, out, info), entry
        while entry < len(records) and records[entry] == record:
            if entry > first:
                at = _put(_COMMA, out, at)
            else:
                while at > info and out[at - 1] == _SPACE:
                    at -= 1
                if at == info + 1 and out[info] == _DOT:
                    at = info
                elif at > info and out[at - 1] != _SEMICOLON:
                    at = _put(_SEMICOLON, out, at)
                for character in _PREFIX:
                    at = _put(character, out, at)
            at = _put(_BAR, out, _copy(pool, alts[entry], alts[entry] + alt_sizes[entry], out, at))
            at = _copy(pool, genes[entry], genes[entry] + gene_sizes[entry], out, at)
            if np.isnan(deltas[entry]):
                for _ in range(3):
                    at = _put(_DOT, out, _put(_BAR, out, at))
            else:
                steps = round(deltas[entry] * 10**DECIMALS)
                at = _put(_BAR, out, at)
                at = _put(_MINUS, out, at) if steps < 0 else at
                at = _put(_DOT, out, _put_number(abs(steps) // 10**DECIMALS, 1, out, at))
                at = _put_number(abs(steps) % 10**DECIMALS, DECIMALS, out, at)
                for column in range(2):
                    at = _put_number(turnover[entry, column], 1, out, _put(_BAR, out, at))
            entry += 1
        at = _copy(pool, cells[record, _REST] - 1, cells[record, _END], out, at)
    return out[:at]
