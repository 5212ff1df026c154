import gzip
import subprocess
import sys

import numpy as np
import pysam
import pytest
from sequences import random_text, read_rows, reverse_complement, write_fasta, write_rows

import annot
from annot import dna
from annot.io import vcf as vcf_module
from annot.splicing.activity import Baseline, hexamer_activities
from annot.splicing.windows import Exons

ACCEPTOR, DONOR = "CTAACCACATTTTTTTTTTTTTTTTTTTTTTTTTCAG", "GTTAGC"
MIDDLE = "GAT" + random_text(37, 5) + "CGAAGAAGAAGAACT" + random_text(42, 6) + "AAG"
PIECES = [random_text(300), random_text(60, 1), DONOR + random_text(300, 2) + ACCEPTOR, MIDDLE]
PIECES += [DONOR + random_text(300, 3) + ACCEPTOR, random_text(400, 4), random_text(300, 7)]
TEXT = "".join(PIECES)
EXONS = np.cumsum([len(piece) for piece in PIECES[:-1]]).reshape(3, 2).tolist()
START, END = EXONS[1]
HEADER = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]


def other(base):
    return "C" if base == "A" else "A"


def snv(position):
    return position, TEXT[position], other(TEXT[position])


def record(position, ref, alt, sequence="plus", info="."):
    return f"{sequence}\t{position + 1}\t.\t{ref}\t{alt}\t.\t.\t{info}"


def mirrored(position, ref, alt):
    return record(len(TEXT) - position - len(ref), reverse_complement(ref), reverse_complement(alt), "minus")


def exon_rows(gene, exons, transcript="1", sequence="plus", strand="+"):
    names = f'gene_id "{gene}"; transcript_id "{gene}.{transcript}";'
    return [(sequence, ".", "exon", start + 1, end, ".", strand, ".", names) for start, end in exons]


class Case:
    """One three-exon gene, on the plus strand of one sequence and the minus strand of its mirror."""

    def __init__(self, folder):
        self.genome = write_fasta(folder / "genome.fa", plus=TEXT, minus=reverse_complement(TEXT))
        self.genes, self.vcf, self.output = folder / "genes.gtf", folder / "in.vcf", folder / "out.vcf"
        self.add_genes([])

    def add_genes(self, rows):
        flipped = [(len(TEXT) - end, len(TEXT) - start) for start, end in EXONS]
        write_rows(self.genes, [*exon_rows("G", EXONS), *exon_rows("G", flipped, "2", "minus", "-"), *rows])

    def write(self, lines, header=HEADER):
        self.vcf.write_text("".join(f"{line}\n" for line in [*header, *lines]))
        return "variants", self.genome, self.vcf, "-a", self.genes, "-o", self.output

    def infos(self, lines, **options):
        self.write(lines)
        self.counts = annot.variants(self.genome, self.vcf, self.genes, self.output, **options)
        return [row[7] for row in read_rows(self.output)]

    def scores(self, lines):
        return [info.split("|")[2:] for info in self.infos(lines)]


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path)


def random_edits(exon, count):
    """SNVs, multi-base changes, insertions and deletions, clear of the exon's ends."""
    rng, (start, end) = np.random.default_rng(0), EXONS[exon]
    for seed in range(count):
        position, removed, added = int(rng.integers(start + 8, end - 16)), *rng.choice([1, 1, 2, 3, 7], 2)
        if (ref := TEXT[position : position + removed]) != (alt := random_text(added, seed)):
            yield position, ref, alt


def as_exon(text, exon):
    start, end = EXONS[exon]
    bounds = np.array([start]), np.array([end + len(text) - len(TEXT)])
    return Exons(dna.encode(text), *bounds, np.array([exon > 0]), np.array([exon < 2]))


def edited(position, ref, alt):
    return TEXT[:position] + alt + TEXT[position + len(ref) :]


@pytest.mark.parametrize("exon", range(3))
def test_delta_equals_rescoring_the_edited_genome(case, model, exon):
    edits, inclusion = list(random_edits(exon, 60)), model.enhancers.activity.inclusion
    for edit, (delta, _, _) in zip(edits, case.scores([record(*edit) for edit in edits]), strict=True):
        expected = inclusion(as_exon(edited(*edit), exon)) - inclusion(as_exon(TEXT, exon))
        assert float(delta) == pytest.approx(expected[0], abs=6e-6)


def test_a_variant_and_its_mirror_get_one_score(case):
    edits = [edit for exon in range(3) for edit in random_edits(exon, 60)]
    edits += [(p, TEXT[p : p + 2], TEXT[p]) for p in range(START - 50, END + 20)]
    assert case.scores([record(*edit) for edit in edits]) == case.scores([mirrored(*edit) for edit in edits])


def test_padded_and_trimmed_spellings_get_one_score(case):
    edits = list(random_edits(1, 60))
    padded = [
        (
            p - 11,
            TEXT[p - 11 : p + len(ref) + 300],
            TEXT[p - 11 : p] + alt.lower() + TEXT[p + len(ref) : p + len(ref) + 300],
        )
        for p, ref, alt in edits
    ]
    assert case.scores([record(*edit) for edit in edits]) == case.scores([record(*edit) for edit in padded])


def test_an_indel_gets_one_score_anywhere_along_its_repeat(case):
    places = range(START + 40, START + 50)
    for spellings in (
        [(p, TEXT[p : p + 4], TEXT[p]) for p in places],
        [(p, TEXT[p], TEXT[p : p + 4]) for p in places],
    ):
        first, *rest = case.scores([record(*edit) for edit in spellings])
        assert float(first[0]) != 0 and all(scores == first for scores in rest)


def test_destroying_an_enhancer_lowers_inclusion(case):
    ((delta, lost, gained),) = case.scores([record(START + 44, "GAAGAA", "TTAGGG")])
    assert float(delta) < -0.03 and int(lost) > int(gained)


def test_lost_counts_the_enhancer_hexamers_over_an_snv(case, model):
    exon, enhancers = as_exon(TEXT, 1), model.enhancers
    losses = enhancers.activity.losses(exon)
    activities = hexamer_activities(losses, np.array([len(MIDDLE)]))
    is_enhancer = activities > Baseline.of(losses, exon).bars(enhancers.enhancer_prominence)
    offsets = range(5, len(MIDDLE) - 3)
    lost = [int(scores[1]) for scores in case.scores([record(*snv(START + p)) for p in offsets])]
    for p, count in zip(offsets, lost, strict=True):
        words = [MIDDLE[start : start + 6] for start in range(p - 5, p + 1) if is_enhancer[start]]
        after = edited(*snv(START + p))[START + p - 5 : START + p + 6]
        assert sum(word not in after for word in words) <= count <= len(words)
    assert max(lost) > 0


def test_what_touches_a_splice_site_is_never_given_a_score(case):
    touching = [snv(p) for p in (START - 20, START - 1, START + 2, END - 3, END, END + 5)]
    touching.append((START - 30, TEXT[START - 30 : END + 300], "T"))  # the whole exon
    touching.append((START - 28, "TT", "T"))  # spelled outside the site, but free to slide into it
    touching.append((END - 1, TEXT[END - 1], TEXT[END - 1] + "CC"))
    for spell in (record, mirrored):
        assert case.scores([spell(*edit) for edit in touching]) == [[".", ".", "."]] * 9
        assert (case.counts.scored, case.counts.unscored) == (0, {"at a splice site": 9})
    infos = case.infos([record(*snv(p)) for p in (START - 21, END + 6, START + 3, END - 4)])
    assert infos[:2] == [".", "."] and case.counts.scored == 2


def test_an_alt_that_equals_ref_has_no_entry(case):
    assert case.infos([record(START + 30, TEXT[START + 30], TEXT[START + 30])]) == ["."]


def test_a_transcripts_own_end_is_no_splice_site(case):
    first = EXONS[0][0]
    scores = case.scores([record(*snv(first)), record(first - 4, TEXT[first - 4 : first + 9], "ACCA")])
    assert scores[0][0] != "." == scores[1][0]
    assert case.counts.unscored == {"over the end of a transcript": 1}


def test_each_allele_and_gene_has_one_entry(case):
    position, ref, _ = snv(START + 50)
    alts = [base for base in "ACGT" if base != ref][:2]
    alone = case.infos([record(position, ref, alt) for alt in alts])
    case.add_genes([*exon_rows("G", [EXONS[0], (START, END - 20)], "3"), *exon_rows("a|b, c=é", EXONS)])
    (info,) = case.infos([record(position, ref, f"{alts[0]},*,<DEL>,{alts[1]}")])
    entries = [one.removeprefix("ESE=") for one in alone]
    assert info == "ESE=" + ",".join(f"{one},{one.replace('|G|', '|a_b__c_é|', 1)}" for one in entries)
    assert case.counts.scored == 2 and sum(case.counts.unscored.values()) == 2


def test_another_isoforms_splice_site_outranks_a_score(case):
    case.add_genes(exon_rows("G", [EXONS[0], (START, START + 50), EXONS[2]], "3"))
    assert case.scores([record(*snv(START + 50))]) == [[".", ".", "."]]


def test_everything_else_passes_through_in_order(case, monkeypatch):
    header = ["##fileformat=VCFv4.3", "##source=née", HEADER[1] + "\tFORMAT\tS1\tS2"]
    lines = [
        record(*snv(START + 30), info="DP=3;NESE=1") + "\tGT:DP\t0|1:007\t./.",
        record(*snv(10), "unplaced", "ESE=kept") + "\tGT\t1\t0",
        record(-1, "N", ".") + "\tGT\t1\t0",
        record(START + 9, TEXT[START + 9], "G]plus:17]") + "\tGT\t1\t0",
        record(10**15, "A", "C") + "\tGT\t1\t0",
        mirrored(*snv(START + 9)) + "\tGT\t1\t0",
    ] * 40
    case.write(lines, header)
    assert annot.variants(case.genome, case.vcf, case.genes, case.output).scored == 80
    whole = case.output.read_text()
    written = whole.splitlines()
    assert written.pop(2).startswith("##INFO=<ID=ESE,Number=.") and written[:3] == header
    for before, after in zip(lines, written[3:], strict=True):
        old, new = before.split("\t"), after.split("\t")
        assert new.pop(7).startswith(old.pop(7).strip(".")) and new == old
    monkeypatch.setattr(vcf_module, "_CHARACTERS_AT_ONCE", 400)
    annot.variants(case.genome, case.vcf, case.genes, case.output, threads=2)
    assert case.output.read_text() == whole


def test_a_second_run_replaces_the_first(case):
    infos = ["ESE=x", "A=1;ESE=x;B", "ESE=x;B", "A=1;", ". "]
    (new,) = case.infos([record(*snv(START + 30))])
    expected = [new, f"A=1;B;{new}", f"B;{new}", f"A=1;{new}", new, "."]
    assert (
        case.infos([*(record(*snv(START + 30), info=info) for info in infos), record(*snv(5), info="ESE=x")])
        == expected
    )
    annot.variants(case.genome, case.output, case.genes, case.vcf)
    assert case.vcf.read_text() == case.output.read_text()


def test_regions_choose_what_is_scored(case):
    infos = case.infos([record(*snv(START + 30)), record(*snv(START + 31))], regions=f"plus:1-{START + 31}")
    assert infos[0].startswith("ESE=") and infos[1] == "."


def test_compressed_windows_text_in_and_bgzip_out(case):
    expected = case.infos([record(*snv(START + 30), "chrplus")])
    case.vcf.write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + case.vcf.read_bytes().replace(b"\n", b"\r\n") + b"\r\n ")
    )
    packed = case.output.with_suffix(".vcf.gz")
    annot.variants(case.genome, case.vcf, case.genes, packed)
    pysam.tabix_index(str(packed), preset="vcf")
    with pysam.VariantFile(packed) as read:
        assert ["ESE=" + ",".join(one.info["ESE"]) for one in read.fetch("chrplus")] == expected


def test_a_pipe_gives_what_a_file_does(case):
    case.infos([record(*snv(START + 30))])
    command = [sys.executable, "-m", "annot", "variants", case.genome, "-", "-a", case.genes, "-o", "-"]
    done = subprocess.run(command, input=case.vcf.read_bytes(), capture_output=True, check=True)
    assert done.stdout == case.output.read_bytes() and b"Scored 1 " in done.stderr


@pytest.mark.parametrize("lines", [[], [""]])
def test_no_records_give_a_header(case, lines):
    assert case.infos(lines) == [] and case.counts.records == 0


def test_a_few_wrong_refs_are_counted(case):
    position, ref, alt = snv(START + 30)
    infos = case.infos([record(position, alt, ref), *[record(position, ref, alt)] * 5])
    assert infos[0] == "." and case.counts.unscored == {"with a REF that differs from the genome": 1}


@pytest.mark.parametrize(
    ("header", "lines", "cause"),
    [
        ([], [], "is not a VCF"),
        ([], [record(*snv(5))], "is not a VCF"),
        (HEADER, [record(*snv(5)), "", "plus 6 . A C . . ."], "line 5: 'plus 6 . A C . . .' lacks"),
        (HEADER, ["plus\t1,006\t.\tA\tC\t.\t.\t."], "line 3: POS is '1,006'"),
        (HEADER, [record(*snv(5)), *HEADER], "line 4: a header line"),
        (HEADER, [record(*snv(5), "NC_1")], "('NC_1') that are not in genome.fa"),
        ([HEADER[0], "##contig=<ID=NC_1>", HEADER[1]], [], "('NC_1') that are not in genome.fa"),
        (HEADER, [record(p, other(TEXT[p]), "G") for p in range(20)], "REF differs from genome.fa"),
    ],
)
def test_a_bad_vcf_gets_one_line_and_no_output(case, refusal, header, lines, cause):
    assert cause in refusal(*case.write(lines, header))
    assert not case.output.exists()


def test_the_input_is_never_overwritten(case, refusal):
    assert "overwrite an input" in refusal(*case.write([record(*snv(5))])[:-1], case.vcf)
