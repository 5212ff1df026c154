import random
import shutil
import subprocess

import pytest
from gene_fixtures import Gene, load, outline, private_cache, tabbed, write  # noqa: F401

from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genes.rewrite import Edit, write_checked, write_repaired

BLANK = {"chr1": "N" * 500, "chr2": "N" * 500}


def written(models, writer, changes):
    """The output's rows, once GenomeTools, if it is installed, has accepted them."""
    path = models.path.with_name("out.gff3")
    writer(models, path, changes)
    if shutil.which("gt"):
        result = subprocess.run(
            ["gt", "gff3validator", "-typecheck", "so", path], capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
    return [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#")]


def intervals(rows, kind):
    return [[int(row[3]) - 1, int(row[4])] for row in rows if row[2] == kind]


def test_scores_land_on_their_rows_and_the_inputs_text_survives(tmp_path):
    gene = Gene(strand=-1)
    models = gene.load(tmp_path, gene.gff3().replace("g1.cds;", "g1.cds;Note=a%3Bb,c;probability=9;"))
    scores = {0: {"probability": "0.1"}, 1: {"probability": ""}, 2: {"probability": "0.3", "note": "x;y=z"}}
    assert [row[8] for row in written(models, write_checked, {0: scores}) if row[2] == "CDS"] == [
        f"ID=g1.cds;Parent=g1.t1;Note=a%3Bb,c;input_probability=9{ours}"
        for ours in (";probability=0.1", "", ";probability=0.3;note=x%3By%3Dz")
    ]


def test_gtf_becomes_gff3_with_parents_and_the_genomes_names(tmp_path):
    rows = '1 x CDS 11 40 . + . gene_id "a"; transcript_id "a"; tag "x,y"; tag "z"; FPKM 2;'
    assert [" ".join(row) for row in written(load(tmp_path, BLANK, tabbed(rows)), write_checked, {})] == [
        "chr1 x gene 11 40 . + . ID=gene-a;Name=a",
        "chr1 x mRNA 11 40 . + . ID=a;Parent=gene-a",
        "chr1 x CDS 11 40 . + 0 Parent=a;gene_id=a;transcript_id=a;tag=x%2Cy,z;fpkm=2",
    ]


def test_every_row_survives_in_any_order_with_unique_ids(tmp_path):
    lines = tabbed("""
        chr1 x repeat_region 1 400 . . . Name=r
        chr1 x gene 11 90 . + . ID=g
        chr1 x lnc_RNA 11 90 . + . ID=t;Parent=g
        chr1 x exon 11 90 . + . Parent=t
        chr2 x gene 11 90 . - . ID=g
        chr2 x mRNA 11 90 . - . ID=t;Parent=g
        chr2 x CDS 11 40 . - 0 Parent=t
        chr2 x match_part 11 40 . - . Parent=lost
        chr2 x exon 111 140 . . . Parent=unstranded
        chr9 x exon 11 90 . + . Parent=elsewhere
    """).splitlines(True)
    rows = written(load(tmp_path, BLANK, "".join(lines)), write_repaired, {})
    assert {tuple(line.split("\t")[:7]) for line in lines} <= {tuple(row[:7]) for row in rows}
    assert ["chr2", "x", "mRNA", "11", "90", ".", "-", ".", "ID=t-2;Parent=g-2;input_id=t"] in rows
    random.Random(0).shuffle(lines)
    assert written(load(tmp_path, BLANK, "".join(lines)), write_repaired, {}) == rows


@pytest.mark.parametrize("strand", [1, -1])
@pytest.mark.parametrize("pieces", [(30, 30), (58, 2), (57, 3)])
def test_the_stop_codon_moves_from_the_utr_into_the_cds(tmp_path, strand, pieces):
    gene = Gene(pieces, strand)
    last = gene.exons[::strand][-1]
    stop = gene.rows_of(-3, None)[::strand][-1]
    before, after = (
        ([stop[0], last[1]], [stop[1], last[1]]) if strand > 0 else ([last[0], stop[1]], [last[0], stop[0]])
    )
    models = gene.load(tmp_path, gene.gtf() + gene.row("UTR", *before, text='transcript_id "g1.t1";'))
    rows = written(models, write_checked, {})
    assert (intervals(rows, "CDS"), intervals(rows, "UTR")) == (gene.cds, [after])


@pytest.mark.parametrize("strand", [1, -1])
@pytest.mark.parametrize("dialect", [Gene.gff3, Gene.gtf])
def test_edits_restore_a_gene_with_its_exons_introns_and_phases(tmp_path, strand, dialect):
    true, wrong = Gene((31, 22, 20, 23), strand), Gene((31, 22, 20, 23), strand)
    first, missing, shifted, last = map(tuple, true.cds)
    # The wrong gene has the same stop, a longer first piece, and a false piece for a true one.
    longer, false = (first[0], first[1] + 4), (shifted[1] + 20, shifted[1] + 20 + missing[1] - missing[0] - 1)
    cds = [longer, (shifted[0] + 3, shifted[1]), false, last]
    wrong.exons = [[true.exons[0][0], longer[1]], *cds[1:3], true.exons[-1]]
    wrong._places = [place for piece in cds for place in range(*piece)][::strand]
    edits = [
        Edit("shift", longer, first, 0.9),
        Edit("insert", None, missing, 0.95),
        Edit("shift", cds[1], shifted, 0.9),
        Edit("remove", false, None, 0.99),
    ]
    models = true.load(tmp_path, dialect(wrong))
    rows = written(models, write_repaired, {0: edits})
    repaired = GeneModels(tmp_path / "out.gff3", models.genome)
    assert outline(repaired) == [true.outline()] and not repaired.notes
    assert intervals(rows, "exon") == true.exons
    assert intervals(rows, "intron") == intervals(
        [row.split("\t") for row in dialect(true).splitlines()], "intron"
    )
    assert f"insert:{missing[0] + 1}-{missing[1]}:0.950" in rows[1][8] and "remove:" in rows[1][8]
    inserted = [row for row in rows if "edit=insert" in row[8]]
    assert [row[2] for row in inserted] == ["exon", "CDS"] and "rank" not in inserted[0][8]


def test_a_shared_row_is_split_only_where_its_parents_differ(tmp_path):
    rows = "chr1 x mRNA 11 240 . + . ID=a\nchr1 x mRNA 11 240 . + . ID=b\n" + "".join(
        f"chr1 x {kind} {first} {first + 29} . + {phase} ID={kind}{first};Parent=a,b\n"
        for kind, phase in (("exon", "."), ("CDS", 0))
        for first in (11, 111, 211)
    )
    models = load(tmp_path, BLANK, tabbed(rows))
    output = written(models, write_repaired, {0: [Edit("shift", (110, 140), (107, 140), 0.9)]})
    assert sum("Parent=a,b" in row[8] for row in output) == 4
    repaired = GeneModels(tmp_path / "out.gff3", models.genome)
    assert [t.exons[1].tolist() for t in repaired.transcripts()] == [[107, 140], [110, 140]]


def test_a_split_start_codon_follows_its_exon(tmp_path):
    rows = """
        chr1 x CDS 11 11 . + 0 Parent=t
        chr1 x CDS 111 145 . + 2 Parent=t
        chr1 x start_codon 11 11 . + 0 Parent=t
        chr1 x start_codon 111 112 . + 2 Parent=t
    """
    edit = Edit("insert", None, (50, 56), 0.9)
    output = written(load(tmp_path, BLANK, tabbed(rows)), write_repaired, {0: [edit]})
    assert [(row[3], row[4], row[7]) for row in output if row[2] == "start_codon"] == [
        ("11", "11", "0"),
        ("51", "52", "2"),
    ]


@pytest.mark.parametrize(
    ("old", "new"), [(None, (70, 74)), (None, (45, 54)), ((20, 51), (17, 51)), ((112, 133), None)]
)
def test_an_edit_that_breaks_the_cds_is_refused(tmp_path, old, new):
    with pytest.raises(ValueError, match="would break"):
        write_repaired(Gene().load(tmp_path), tmp_path / "out", {0: [Edit("shift", old, new, 1)]})


def test_an_input_changed_since_it_was_read_is_refused(tmp_path):
    models = Gene().load(tmp_path)
    write(models.path, Gene(name="g2").gff3())
    with pytest.raises(AnnotError, match="changed during the run"):
        write_checked(models, tmp_path / "out", {})
