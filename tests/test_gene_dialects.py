"""Real gene finders' and databases' files."""

import shutil
import subprocess
from collections import Counter

import pytest
from gene_fixtures import mirrored, outline, private_cache, write  # noqa: F401

from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genes.rewrite import write_checked
from annot.io.genome import Genome

# File: its genome, transcripts, and whether the stop codon is in the CDS rows.
WITH_GENOME = {
    "augustus_X1.gff": ("X1", 31, True),
    "augustus_X1.gff3": ("X1", 31, True),
    "augustus_stop_excluded_X1.gff": ("X1", 11, False),
    "augustus_utr.gff": ("augustus_example", 2, True),
    "braker_X1.gtf": ("X1", 28, True),
    "genemark_X1.gtf": ("X1", 28, True),
    "geneid_1.5.gff3": ("geneid_example1", 1, True),
    "glimmerhmm_via_evm.gff3": ("evm_contig1", 12, True),
    "helixer_small.gff3": ("helixer_small", 2, True),
    "snap_X1.gff": ("X1", 37, True),
}
# File: transcripts and CDS pieces.
WITHOUT_GENOME = {
    "braker2.gff3": (28, 84),
    "braker2.gtf": (45, 125),
    "ensembl_large_coords.gtf": (1, 2),
    "ensembl_old.gtf": (2, 15),
    "gencode_lifted.gff3": (10, 53),
    "gencode_stop_own_exon.gtf": (1, 1),
    "gencode_stop_split.gtf": (1, 1),
    "gencode_v19.gtf": (4, 0),
    "geneid_1.4.gff": (37, 154),
    "helixer.gff3": (10, 47),
    "helixer_no_genes.gff3": (0, 0),
    "maker_with_fasta.gff": (3, 6),
    "miniprot.gff3": (99, 114),
    "refseq_brca2.gtf": (1, 0),
    "refseq_gnomon.gff3": (4, 5),
    "snap_8col.gff": (5, 8),
    "stringtie.gtf": (8, 0),
    "tiberius_toy.gtf": (2, 3),
    "transdecoder_transcript.gff3": (20, 20),
    "ucsc_refgene.gtf": (17, 154),
}
AMINO_ACIDS = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"


class UnknownGenome(Genome):
    """Stands in for genomes that we lack, some of which would fill gigabytes."""

    def __init__(self, path, names):
        super().__init__(write(path, ">unknown\nN\n"))
        self.lengths |= dict.fromkeys(names, 2**30)

    def text(self, sequence, start, end):
        return "N" * (end - start)


def open_sample(shared_data, name):
    folder = shared_data / "dialects"
    return GeneModels(folder / name, Genome(folder / "genomes" / f"{WITH_GENOME[name][0]}.fa"))


def protein(genome, transcript):
    text = "".join(genome.text(transcript.sequence, *piece) for piece in transcript.cds.tolist()).upper()
    text = (text if transcript.strand > 0 else mirrored(text))[transcript.phases[:: transcript.strand][0] :]
    digits = text.translate(str.maketrans("ACGT", "0123"))
    return "".join(AMINO_ACIDS[int(digits[i : i + 3], 4)] for i in range(0, len(digits) - 2, 3))


def check_rewriting(genes, path, typecheck=True):
    write_checked(genes, path, {})
    assert outline(GeneModels(path, genes.genome)) == outline(genes)
    if shutil.which("gt"):
        command = ["gt", "gff3validator", *["-typecheck", "so"] * typecheck, path]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", WITH_GENOME)
def test_finders_genes_are_open_and_end_in_their_stop(shared_data, tmp_path, name):
    genes = open_sample(shared_data, name)
    _, count, stop_in_rows = WITH_GENOME[name]
    assert len(genes) == count and not genes.skipped
    assert {t.stop_in_rows for t in genes.transcripts() if t.has_stop} == {stop_in_rows}
    for transcript in genes.transcripts():
        residues = protein(genes.genome, transcript)
        assert "*" not in residues[:-1] and residues.endswith("*") == transcript.has_stop
    check_rewriting(genes, tmp_path / "checked.gff3")


@pytest.mark.skipif(not shutil.which("gffread"), reason="gffread is not installed")
@pytest.mark.parametrize("name", WITH_GENOME)
def test_proteins_match_gffreads(shared_data, tmp_path, name):
    genes = open_sample(shared_data, name)
    text = genes.path.read_text()
    if name == "snap_X1.gff":  # gffread knows neither SNAP's types nor its bare names.
        rows = [line.split("\t") for line in text.splitlines()]
        text = "".join("\t".join([*row[:2], "CDS", *row[3:8], f"Parent={row[8]}\n"]) for row in rows)
    fasta = shutil.copy(genes.genome.path, tmp_path)
    command = ["gffread", "-g", fasta, "-y", "-", write(tmp_path / name, text)]
    records = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(">")[1:]
    theirs = Counter("".join(record.splitlines()[1:]).rstrip(".") for record in records)
    assert Counter(protein(genes.genome, t).rstrip("*") for t in genes.transcripts()) == theirs


@pytest.mark.parametrize("name", WITHOUT_GENOME)
def test_every_cds_row_finds_its_transcript(shared_data, tmp_path, name):
    path = shared_data / "dialects" / name
    names = {line.split("\t")[0] for line in path.read_text().splitlines()}
    genes = GeneModels(path, UnknownGenome(tmp_path / "genome.fa", sorted(names)))
    assert (len(genes), sum(len(t.cds) for t in genes.transcripts())) == WITHOUT_GENOME[name]
    assert not genes.skipped and "CDS rows whose phase was corrected" not in genes.notes
    # MAKER's own protein alignments fail the check of types.
    check_rewriting(genes, tmp_path / "checked.gff3", typecheck=name != "maker_with_fasta.gff")


def test_makers_shared_exons_make_whole_genes(shared_data, tmp_path):
    path = shared_data / "dialects" / "maker_with_fasta.gff"
    genome = Genome(write(tmp_path / "genome.fa", path.read_text().partition("##FASTA\n")[2]))
    assert {(t.has_start, t.stop_in_rows, t.oddity) for t in GeneModels(path, genome).transcripts()} == {
        (True, True, "")
    }


def test_hints_are_not_gene_models(shared_data):
    folder = shared_data / "dialects"
    with pytest.raises(AnnotError, match="not gene models"):
        GeneModels(folder / "braker_hints_X1.gff", Genome(folder / "genomes" / "X1.fa"))
