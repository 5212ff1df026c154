"""VCF as lines of text, so that all but one INFO key passes through exactly as it came.

pysam would reformat the records, and can neither read plain gzip nor write a contig that the header lacks.
"""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple, NoReturn, TextIO

import numpy as np
import pysam

from annot import dna
from annot.arrays import Array
from annot.errors import AnnotError
from annot.io.outputs import output_file
from annot.io.text import PathLike, display_name, excerpt, open_text
from annot.splicing.edits import Alleles

KEY = "ESE"
_DECLARATION = f"##INFO=<ID={KEY},"
_MEANING = (
    "Predicted change in exon inclusion (negative is less; . is not scored, as at a splice site), and the "
    "number of enhancer hexamers lost and gained. Format: ALLELE|GENE|DELTA|LOST|GAINED"
)
_INFO = 7
_LINES_AT_ONCE, _CHARACTERS_AT_ONCE = 30_000, 8_000_000
_POSITIONS = re.compile(r"[0-9]{1,18}(?:\t[0-9]{1,18})*")
_RESERVED = re.compile(r"[|,;=%\s\x00-\x1f\x7f]")


def info_text(text: str) -> str:
    return _RESERVED.sub("_", text) or "."


class Variants(NamedTuple):
    """A row for each ALT of a batch's records."""

    records: Array
    starts: Array  # 0-based, of REF
    alts: list[str]
    alleles: Alleles

    @property
    def ends(self) -> Array:
        return np.asarray(self.starts + self.alleles.ref_ends - self.alleles.ref_starts)


class Batch:
    """Consecutive lines of a VCF's body. Blank lines are dropped."""

    def __init__(self, source: str, first_line: int, lines: list[str]) -> None:
        self._source, self._first_line, self._lines = source, first_line, lines
        rows = [line.rstrip("\n").split("\t", _INFO + 1) for line in lines]
        if min(map(len, rows)) <= _INFO:
            rows = [row for row in rows if "".join(row).strip()]
        self._rows = rows
        if rows and (min(map(len, rows)) <= _INFO or not _POSITIONS.fullmatch("\t".join(self._column(1)))):
            self._refuse()
        self.sequences = self._column(0)

    def __len__(self) -> int:
        return len(self._rows)

    def _column(self, index: int) -> list[str]:
        return [row[index] for row in self._rows]

    def variants(self) -> Variants:
        refs, alt_lists = self._column(3), self._column(4)
        alts = ",".join(alt_lists).split(",") if refs else []
        counts = np.fromiter(map(str.count, alt_lists, repeat(",")), np.int64, len(refs)) + 1
        records = np.repeat(np.arange(len(refs)), counts)
        ends = np.cumsum(np.fromiter(map(len, chain(refs, alts)), np.int64, len(refs) + len(alts)))
        starts = np.append(0, ends)[:-1]
        letters = dna.encode("".join(refs) + "".join(alts))
        alleles = Alleles(letters, starts[records], ends[records], starts[len(refs) :], ends[len(refs) :])
        positions = np.fromiter(map(int, self._column(1)), np.int64, len(refs))
        return Variants(records, positions[records] - 1, alts, alleles)

    def annotated(self, values: Mapping[int, str], is_judged: Array) -> str:
        """The lines with these records' values for KEY. Judged records lose the value of an earlier run."""
        rows = self._rows
        if f"{KEY}=" in "".join(self._column(_INFO)):
            for record in np.flatnonzero(is_judged).tolist():
                kept = [pair for pair in rows[record][_INFO].split(";") if not pair.startswith(f"{KEY}=")]
                rows[record][_INFO] = ";".join(kept) or "."
        for record, value in values.items():
            row = rows[record]
            row[_INFO] = (
                f"{KEY}={value}" if row[_INFO] in (".", "") else f"{row[_INFO].rstrip(';')};{KEY}={value}"
            )
        return "\n".join([*map("\t".join, rows), ""])

    def _refuse(self) -> NoReturn:
        for number, line in enumerate(self._lines, self._first_line):
            place, cells = f"{self._source}, line {number}", line.rstrip("\n").split("\t")
            if line.startswith("#"):
                raise AnnotError(
                    f"{place}: a header line among the records. Join VCFs with `bcftools concat`."
                )
            if line.strip() and len(cells) <= _INFO:
                raise AnnotError(
                    f"{place}: {excerpt(line.strip())} lacks some of VCF's 8 tab-separated columns."
                )
            if line.strip() and not _POSITIONS.fullmatch(cells[1]):
                raise AnnotError(f"{place}: POS is {excerpt(cells[1])}, not a whole number in plain digits.")
        raise AssertionError("no faulty line")


class VcfReader:
    def __init__(self, path: PathLike) -> None:
        self.name = display_name(path)
        if os.fspath(path).lower().endswith(".bcf"):
            raise AnnotError(f"{self.name} is BCF: pipe it through `bcftools view` and give - as the VCF.")
        self._lines = open_text(path)
        self._header: list[str] = []
        for line in self._lines:
            self._header.append(line.rstrip("\n") + "\n")
            if line.startswith("#CHROM"):
                return
            if line.strip() and not line.startswith("#"):
                break
        raise AnnotError(
            f"{self.name} is not a VCF, or lacks its header: no #CHROM line comes before the data."
        )

    @property
    def contigs(self) -> list[str]:
        return re.findall(r"^##contig=<ID=([^,>]+)", "".join(self._header), re.MULTILINE)

    def annotated_header(self) -> str:
        *kept, columns = (line for line in self._header if line.strip() and not line.startswith(_DECLARATION))
        return "".join([*kept, f'{_DECLARATION}Number=.,Type=String,Description="{_MEANING}">\n', columns])

    def chunks(self) -> Iterator[tuple[int, list[str]]]:
        """The lines of each batch, after the number of its first."""
        number, lines, size = len(self._header) + 1, [], 0
        for line in self._lines:
            lines.append(line)
            size += len(line)
            if size >= _CHARACTERS_AT_ONCE or len(lines) == _LINES_AT_ONCE:
                yield number, lines
                number, lines, size = number + len(lines), [], 0
        if lines:
            yield number, lines


@contextmanager
def vcf_output(path: PathLike, inputs: Iterable[Path | None]) -> Iterator[TextIO | codecs.StreamWriter]:
    """Standard output for -, bgzip for a name in .gz or .bgz, and otherwise plain text."""
    if os.fspath(path) == "-":
        yield sys.stdout
        return
    if Path(path).suffix.lower() == ".bcf":
        raise AnnotError(f"annot writes no BCF: name the output .vcf or .vcf.gz, not {Path(path).name}.")
    with output_file(Path(path), inputs) as staged:
        is_packed = staged.suffix.lower() in (".gz", ".bgz")
        with pysam.BGZFile(str(staged), "wb", None) if is_packed else staged.open("wb") as raw:
            yield codecs.getwriter("utf-8")(raw)
