"""Damaged files are read or refused, and never crash. ANNOT_FUZZ sets how many files each test tries."""

import os
import random
from contextlib import suppress

import pytest
from gene_fixtures import Gene, private_cache, tabbed, write  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.io.genes import GeneModels, rows
from annot.io.genes.rewrite import write_checked
from annot.io.genome import Genome, read_records
from annot.io.regions import read_bed, read_regions

FILES = int(os.environ.get("ANNOT_FUZZ", "150"))
GENE = Gene((31, 58, 1), -1)
TOKENS = [
    *(bytes([byte]) for byte in b'\t\n\r ;=,"%#>.+-?019\x00\xff\x0b\x1c'),
    *b"ID= Parent= g1 g1.t1 CDS exon gene mRNA intron stop_codon UTR %2C %ff %20 99999999999 chr1 1".split(),
    *(b'transcript_id "', b'gene_id "', b"\xc2\xa0", b"\xe2\x80\xa8", b"##FASTA\n", b";Parent=g1.t1,g1"),
]


def damaged(data, seed):
    pick = random.Random(seed)
    for _ in range(pick.randint(1, 5)):
        table = [line.split(b"\t") for line in data.split(b"\n")]
        row, other, start = pick.choice(table), pick.choice(table), pick.randint(0, len(data))
        if pick.random() < 0.5:
            data = data[:start] + pick.choice([b"", *TOKENS]) + data[start + pick.choice([0, 0, 1, 3, 20]) :]
        else:
            column = pick.randrange(min(len(row), len(other)))
            row[column] = pick.choice([other[column], other[column], pick.choice(TOKENS)])
            data = b"\n".join(map(b"\t".join, table))
    return data


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    return Genome(write(tmp_path_factory.mktemp("genome") / "genome.fa", f">chr1\n{GENE.text}\n"))


def structures(genes):
    return sorted((t.strand, t.exons.tolist(), t.cds.tolist()) for t in genes.transcripts())


def check_genes(path, genome):
    """Whatever is read can be written, and what is written reads the same."""
    try:
        genes = GeneModels(path, genome)
    except AnnotError as error:
        assert "\n" not in str(error)
        return
    output = path.with_name("checked.gff3")
    write_checked(
        genes, output, {t.index: {0: {"probability": "1"}} for t in genes.transcripts() if len(t.cds)}
    )
    assert all(line.count("\t") == 8 for line in output.read_text().split("\n")[:-1] if line[0] != "#")
    assert structures(GeneModels(output, genome)) == structures(genes), path.read_bytes()


@pytest.mark.parametrize("text", [GENE.gff3(), GENE.gtf()], ids=["gff3", "gtf"])
def test_damaged_genes(tmp_path, genome, text):
    for seed in range(FILES):
        check_genes(write(tmp_path / "genes", damaged(text.encode(), seed)), genome)


def test_a_row_without_a_strand_stays_with_its_transcript(tmp_path, genome):
    check_genes(write(tmp_path / "genes", GENE.gtf().replace("\t-\t", "\t.\t", 1)), genome)


def test_a_quoted_name_does_not_become_another_transcripts(tmp_path, genome):
    check_genes(write(tmp_path / "genes", GENE.gff3() + GENE.row("CDS", 0, 9, text='"g1.t1";')), genome)


def test_a_stray_carriage_return_is_not_a_base(tmp_path):
    assert Genome(write(tmp_path / "genome", ">c\nG\rCCAA\nTT\n")).text("c", 0, 7) == "GCCAATT"


def test_damaged_fasta(tmp_path):
    for seed in range(FILES):
        path = write(tmp_path / "genome", damaged(b">a b\nACGTAC\nGTacgt\nNN\n>c\nGGCCAA\nTT\n", seed))
        try:
            records = dict(read_records(path))
        except AnnotError:
            continue
        genome = Genome(path)
        assert {name: genome.text(name, 0, length) for name, length in genome.lengths.items()} == records
        assert len(list(genome.headers())) == len(records)


def test_damaged_bed(tmp_path, genome):
    for seed in range(FILES):
        path = write(tmp_path / "regions", damaged(b"chr1\t5\t90\tx\t0\t-\nchr1\t100\t200\n", seed))
        with suppress(AnnotError):
            spans = read_regions([path], genome) + [row[0] for row in read_bed(path, genome)]
            assert all(0 <= start <= end <= genome.lengths[name] for name, start, end in spans)


WORDS = ["Parent=a", "ID=b", 'gene_id "g"; ', 'transcript_id "t"', "transcript_id", "Parent", *';; ,="%x']


@settings(derandomize=True, max_examples=2 * FILES)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_the_quick_reading_of_labels_equals_the_full_one(text):
    assert rows.quick_transcript_labels(text) == rows.transcript_labels(rows.parse_attributes(text))
