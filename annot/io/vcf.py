"""VCF as lines of text, so that all but one INFO key passes through exactly as it came.

pysam would reformat the records, and can neither read plain gzip nor write a contig that the header lacks.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pysam

from annot.errors import AnnotError
from annot.io.outputs import output_file
from annot.io.text import MAX_LINE, PathLike, display_name, require_text, text_stream
from annot.io.vcf_records import KEY

_DECLARATION = f"##INFO=<ID={KEY},"
_MEANING = (
    "Predicted change in exon inclusion (negative is less; . is not scored, as at a splice site), and the "
    "number of enhancer hexamers lost and gained. Format: ALLELE|GENE|DELTA|LOST|GAINED"
)
_CHARACTERS_AT_ONCE = 1 << 20


class VcfReader:
    def __init__(self, path: PathLike) -> None:
        self.name = display_name(path)
        if os.fspath(path).lower().endswith(".bcf"):
            raise AnnotError(f"{self.name} is BCF: pipe it through `bcftools view` and give - as the VCF.")
        self._texts = _header_lines_then_blocks(path)
        self._header: list[str] = []
        for line in self._texts:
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

    def annotated_header(self) -> bytes:
        *kept, columns = (line for line in self._header if line.strip() and not line.startswith(_DECLARATION))
        return "".join(
            [*kept, f'{_DECLARATION}Number=.,Type=String,Description="{_MEANING}">\n', columns]
        ).encode()

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """The body as UTF-8, some whole lines at a time, each block after the number of its first line."""
        number = len(self._header) + 1
        for text in self._texts:
            block = text.encode() if text.endswith("\n") else text.encode() + b"\n"
            yield number, block
            number += block.count(b"\n")


def _header_lines_then_blocks(path: PathLike) -> Iterator[str]:
    with text_stream(path) as stream:
        ahead = 0
        while text := stream.read(ahead) + (rest := stream.readline(MAX_LINE)):
            if len(rest) == MAX_LINE:
                raise AnnotError(
                    f"{display_name(path)} has a line over the limit of {MAX_LINE:,} characters."
                )
            require_text(path, text)
            yield text
            ahead = _CHARACTERS_AT_ONCE if text.startswith("#CHROM") else ahead


@contextmanager
def vcf_output(path: PathLike, inputs: Iterable[Path | None]) -> Iterator[BinaryIO | pysam.BGZFile]:
    """Standard output for -, bgzip for a name in .gz or .bgz, and otherwise plain text."""
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        return
    if Path(path).suffix.lower() == ".bcf":
        raise AnnotError(f"annot writes no BCF: name the output .vcf or .vcf.gz, not {Path(path).name}.")
    with output_file(Path(path), inputs) as staged:
        is_packed = staged.suffix.lower() in (".gz", ".bgz")
        with pysam.BGZFile(str(staged), "wb", None) if is_packed else staged.open("wb") as stream:
            yield stream
