"""Small genomes whose genes are known by construction, and those genes in each dialect."""

import random
from dataclasses import dataclass
from itertools import pairwise, product

import pytest

from annot.io.genes import GeneModels
from annot.io.genome import Genome

STOPS = ("TAA", "TAG", "TGA")
SENSE = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in STOPS]


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOT_CACHE", str(folder))
        yield folder


def mirrored(text):
    return text[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tabbed(text):
    """Rows written with spaces, indented."""
    return "".join("\t".join(line.split(None, 8)) + "\n" for line in text.strip().splitlines())


def load(folder, sequences, rows, **options):
    fasta = "".join(f">{name}\n{text}\n" for name, text in sequences.items())
    return GeneModels(
        write(folder / "genes.gff", rows), Genome(write(folder / "genome.fa", fasta)), **options
    )


def outline(genes):
    return [
        (t.id, t.gene, t.sequence, t.strand, t.exons.tolist(), t.cds.tolist(), t.phases.tolist(), t.has_stop)
        for t in genes.transcripts()
    ]


@dataclass
class Gene:
    """`pieces` are the lengths of the CDS's pieces from 5′ to 3′, stop codon included."""

    pieces: tuple[int, ...] = (31, 22, 37)
    strand: int = 1
    sequence: str = "chr1"
    name: str = "g1"
    seed: int = 0

    def __post_init__(self):
        choose = random.Random(self.seed).choices
        self.coding = "ATG" + "".join(choose(SENSE, k=sum(self.pieces) // 3 - 2)) + "TAA"
        self.text, self._places, used = "C" * 20, [], 0
        for length in self.pieces:
            self.text += "GT" + "C" * 56 + "AG" if used else ""
            self._places += range(len(self.text), len(self.text) + length)
            self.text += self.coding[used : used + length]
            used += length
        self.text += "C" * 20
        if self.strand < 0:
            self.text = mirrored(self.text)
            self._places = [len(self.text) - 1 - place for place in self._places]
        self.cds = [row[:2] for row in self.rows_of(0, used)]
        self.phases = [row[2] for row in self.rows_of(0, used)]
        self.exons = [list(piece) for piece in self.cds]
        self.exons[0][0] -= 10
        self.exons[-1][1] += 10

    def rows_of(self, first, last):
        """[start, end, phase] of each run of these coding bases, found base by base."""
        runs = []
        for index, place in list(enumerate(self._places))[first:last]:
            if runs and place in (runs[-1][0] - 1, runs[-1][1]):
                runs[-1][:2] = min(runs[-1][0], place), max(runs[-1][1], place + 1)
            else:
                runs.append([place, place + 1, -index % 3])
        return sorted(runs)

    def outline(self):
        return (
            f"{self.name}.t1",
            self.name,
            self.sequence,
            self.strand,
            self.exons,
            self.cds,
            self.phases,
            True,
        )

    def row(self, kind, start, end, phase=".", *, text, origin="test"):
        strand = "+" if self.strand > 0 else "-"
        return f"{self.sequence}\t{origin}\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t{phase}\t{text}\n"

    def gff3(self, phase=str):
        name, span = self.name, (self.exons[0][0], self.exons[-1][1])
        child = f"Parent={name}.t1"
        return "".join(
            [
                self.row("gene", *span, text=f"ID={name}"),
                self.row("mRNA", *span, text=f"ID={name}.t1;Parent={name}"),
                *(
                    self.row("exon", *exon, text=f"ID={name}.e{i};{child};rank={i}")
                    for i, exon in enumerate(self.exons)
                ),
                *(self.row("intron", left[1], right[0], text=child) for left, right in pairwise(self.exons)),
                *(
                    self.row("CDS", start, end, phase(true), text=f"ID={name}.cds;{child}")
                    for start, end, true in self.rows_of(0, None)
                ),
            ]
        )

    def gtf(self, stop_rows=True):
        """The stop codon is outside the CDS, and there are no parent rows."""
        text = f'gene_id "{self.name}"; transcript_id "{self.name}.t1";'
        stops = self.rows_of(-3, None) if stop_rows else []
        return "".join(
            [
                *(self.row("exon", *exon, text=text) for exon in self.exons),
                *(self.row("CDS", *piece, text=text) for piece in self.rows_of(0, -3)),
                *(self.row("stop_codon", *piece, text=text) for piece in stops),
            ]
        )

    def load(self, folder, rows=None):
        return load(folder, {self.sequence: self.text}, self.gff3() if rows is None else rows)
