import gzip
import io
import logging
import pickle
import sys
from itertools import pairwise

import gffutils
import pytest
from gene_fixtures import Gene, load, outline, private_cache, tabbed, write  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.io.genes import GeneModels, rows, settling, table
from annot.io.genes.rewrite import write_checked
from annot.io.records import Span

BLANK = {"chr1": "N" * 500, "chr2": "N" * 500}


EDGES = st.sampled_from([50 * step + offset for step in range(10) for offset in (-1, 0, 1)])


@st.composite
def genes(draw):
    pieces = draw(st.lists(st.sampled_from([1, 2, 3, 4, 20, 30]), min_size=1, max_size=5))
    pieces[draw(st.integers(0, len(pieces) - 1))] += 12 + -sum(pieces) % 3
    return Gene(tuple(pieces), draw(st.sampled_from([1, -1])), seed=draw(st.integers(0, 99)))


DIALECTS = [
    Gene.gff3,
    Gene.gtf,
    lambda gene: gene.gtf(stop_rows=False),
    lambda gene: gene.gff3(phase=lambda _: "."),
    lambda gene: gene.gff3(phase=lambda phase: -phase % 3),
    lambda gene: gene.gff3(phase=lambda _: 1),
    lambda gene: gene.gff3() * 2,
    lambda gene: gene.gtf().replace('"', '""').replace("\tgene_id", '\t"gene_id').replace("\n", '"\n'),
    lambda gene: gene.gtf().replace("\t", " "),
    lambda gene: gene.gtf().replace("\tgene_id", "\t gene_id").replace("\n", " cds_type=x; # note\n"),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(genes(), st.sampled_from(DIALECTS), st.randoms(), st.booleans())
def test_every_dialect_and_order_gives_the_gene_and_writes_it_back(
    tmp_path_factory, gene, dialect, random, from_windows
):
    lines = dialect(gene).splitlines()
    random.shuffle(lines)
    data = gzip.compress(("\ufeff" + "\r\n".join(lines)).encode()) if from_windows else "\n".join(lines)
    folder = tmp_path_factory.mktemp("genes")
    models = gene.load(folder, data)
    assert outline(models) == [gene.outline()]
    write_checked(models, folder / "checked.gff3", {})
    again = GeneModels(folder / "checked.gff3", models.genome)
    assert outline(again) == [gene.outline()] and not again.notes


def test_stop_convention_is_settled_for_each_transcript(tmp_path):
    inside, outside = Gene(name="in"), Gene(name="out")
    models = inside.load(tmp_path, inside.gff3() + outside.gtf())
    assert [(t.id, t.has_start, t.has_stop, t.stop_in_rows) for t in models.transcripts()] == [
        ("in.t1", True, True, True),
        ("out.t1", True, True, False),
    ]


def test_a_cds_tagged_as_unfinished_gains_no_stop(tmp_path):
    gene = Gene()
    rows = gene.gtf(stop_rows=False).replace("\n", ' tag "cds_end_NF";\n')
    assert not gene.load(tmp_path, rows).transcripts()[0].has_stop


@pytest.mark.parametrize("strand", [1, -1])
@pytest.mark.parametrize("stated", [str, lambda _: ".", lambda phase: -phase % 3])
def test_a_gene_without_its_start_keeps_its_frame(tmp_path, strand, stated):
    gene = Gene((101, 100, 99), strand)
    pieces = gene.rows_of(4, None)
    rows = "".join(gene.row("CDS", start, end, stated(phase), text="t") for start, end, phase in pieces)
    (transcript,) = gene.load(tmp_path, rows).transcripts()
    assert transcript.phases.tolist() == [phase for _, _, phase in pieces]
    assert (transcript.has_start, transcript.has_stop, transcript.oddity) == (False, True, "")


def test_a_stated_phase_decides_between_open_frames(tmp_path):
    models = load(tmp_path, {"chr1": "C" * 99}, tabbed("chr1 x CDS 1 30 . + 2 t\nchr1 x CDS 61 90 . + 0 t"))
    assert models.transcripts()[0].phases.tolist() == [2, 2]
    assert models.notes == {"CDS rows whose phase was corrected": 1}


def test_snaps_exon_types_are_coding(tmp_path):
    gene = Gene()
    kinds = zip(["Einit", "Exon", "Eterm"], gene.cds, strict=True)
    models = gene.load(
        tmp_path, "".join(gene.row(kind, *piece, text="a", origin="SNAP") for kind, piece in kinds)
    )
    assert outline(models) == [("a", "a", "chr1", 1, gene.cds, gene.cds, gene.phases, True)]


@pytest.mark.parametrize("strand", [1, -1])
def test_exons_alone_get_their_open_frame_unless_other_genes_have_cds(tmp_path, strand):
    gene = Gene((301, 100, 199), strand)
    exons = "".join(line for line in gene.gtf().splitlines(True) if "\texon\t" in line)
    models = gene.load(tmp_path, exons)
    assert outline(models) == [gene.outline()] and models.transcripts()[0].frame_inferred
    mixed = gene.load(tmp_path, exons + Gene((301, 100, 199), strand, name="g2").gff3())
    assert [t.cds.shape for t in mixed.transcripts()] == [(0, 2), (3, 2)]


def test_parents_are_only_labels(tmp_path):
    rows = """
        chr1 x exon 11 20 . + . Parent=a,b%2Cc
        chr1 x exon 61 70 . + . Parent=a
        chr2 x exon 11 20 . + . Parent=a
        chr2 x exon 31 40 . - . Parent=a
        chr2 x exon 81 90 . + . gene_id "g;1"; note "x; Parent=no"; transcript_id "";
        chr1 x mRNA 11 70 . + . ID=a;Parent=g
        chr1 x gene 11 70 . + . ID=g;Name=50%25
    """
    assert [row[:5] for row in outline(load(tmp_path, BLANK, tabbed(rows)))] == [
        ("b,c", "b,c", "chr1", 1, [[10, 20]]),
        ("a", "50%", "chr1", 1, [[10, 20], [60, 70]]),
        ("a", "a", "chr2", 1, [[10, 20]]),
        ("a", "a", "chr2", -1, [[30, 40]]),
        ("g;1", "g;1", "chr2", 1, [[80, 90]]),
    ]


def test_rows_that_name_no_transcript_stand_alone_and_are_counted(tmp_path):
    rows = "chr1 x CDS 1 9 . + 0 .\nchr1 x CDS 21 29 . + 0 my gene\nchr1 x CDS 41 49 . + 0 my gene"
    models = load(tmp_path, BLANK, tabbed(rows))
    assert [(t.id, len(t.cds)) for t in models.transcripts()] == [("CDS-1-9", 1), ("my gene", 2)]
    assert models.notes == {"rows that name no transcript, each read as one": 1}


def test_unusable_transcripts_are_counted_and_said_once(tmp_path, caplog):
    rows = """
        chr1 x CDS 1 9 . + 0 Parent=good
        chr1 x CDS 1 9 . . 0 Parent=dot
        chr1 x CDS 1 9 . ? 0 Parent=half
        chr1 x CDS 21 29 . + 0 Parent=half
        chr1 x mRNA 1 29 . + . ID=both
        chr1 x CDS 1 9 . + 0 Parent=both
        chr1 x CDS 21 29 . - 0 Parent=both
        chr1 x CDS 1 9 . + 0 Parent=marked;exception=trans-splicing
        chr2 x region 1 500 . + . ID=chr2;Is_circular=true
        chr2 x CDS 491 511 . + 0 Parent=round
        chr9 x CDS 1 9 . + 0 Parent=elsewhere
    """
    models = load(tmp_path, BLANK, tabbed(rows))
    assert [t.id for t in models.transcripts()] == ["good"]
    assert models.skipped == {
        "transcripts without a strand": 2,
        "trans-spliced transcripts": 2,
        "transcripts across the origin of a circular sequence": 1,
        "transcripts on sequences not in the genome": 1,
    }
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("name", "extra", "oddity"),
    [
        ("chr1", "", "internal stop"),
        ("chr1", "chr1 x Selenocysteine 7 9 . + . Parent=t", "selenocysteine"),
        ("chr1", "chr1 x mRNA 1 15 . + . ID=t;tag=basic,seleno", "selenocysteine"),
        ("chr1", "chr1 x mRNA 1 15 . + . ID=t;product=selenocysteine lyase", "internal stop"),
        ("chr1", "chr1 x CDS 15 17 . + 0 Parent=t", "frameshift"),
        ("chrM", "", "organelle"),
        ("NC_1", "NC_1 x region 1 20 . + . genome=chloroplast", "organelle"),
    ],
)
def test_odd_genes_are_marked_and_keep_their_frame(tmp_path, name, extra, oddity):
    rows = tabbed(f"{name} x CDS 1 15 . + 0 Parent=t\n{extra}")
    (transcript,) = load(tmp_path, {name: "ATGCCCTGACCCTAACCCCC"}, rows).transcripts()
    assert (transcript.oddity, transcript.phases[0]) == (oddity, 0)


@pytest.mark.parametrize("rows", ["", "##gff-version 3.2.1\n", "##gff-version 3\n##FASTA\n>chr1\nACGT\n"])
def test_no_genes_is_a_valid_result(tmp_path, caplog, rows):
    models = load(tmp_path, BLANK, rows)
    assert "holds no transcripts" in caplog.text
    assert len(models) == 0 and models.transcripts() == []
    assert len(models.parts("intron", [Span("chr1", 0, 500)]).starts) == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("chr1 x CDSpart 1 9 . + 0 src=P", "not gene models.*CDSpart"),
        (">chr1\nACGT", "line 1: this is FASTA"),
        ("# note\nchr1 1 9", "line 2: .* is not a row of GFF3"),
        ("chr1 x CDS 1 9e3 . + 0 t", "line 1: .*whole numbers"),
        ("chr1 x CDS 9 1 . + 0 t", "line 1: the start"),
        ("chr1 x CDS 0 9 . + 0 t", "line 1: the start"),
        ("chr1 x CDS 1 9 . plus 0 t", "line 1: the strand"),
        ("chr1 x CDS 1 99999999999999999999 . + 0 t", "over the limit"),
        ("chr1 x CDS 1 501 . + 0 t", "line 1: .*past the end of chr1"),
        ("NC_000020.10 x CDS 1 9 . + 0 t", "'NC_000020.10'.*'chr1', 'chr2'.*--aliases"),
    ],
)
def test_bad_genes_name_their_cause(tmp_path, rows, cause):
    with pytest.raises(AnnotError, match=cause):
        load(tmp_path, BLANK, tabbed(rows))


@pytest.mark.parametrize(("module", "limit"), [(rows, "MAX_ROWS"), (settling, "MAX_SPLICED_LENGTH")])
def test_limits_are_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(AnnotError, match="over the limit of 5 "):
        Gene().load(tmp_path)


def test_genes_of_another_assembly_are_refused(tmp_path):
    gene = Gene((9,) * 12)
    assert len(gene.load(tmp_path)) == 1
    with pytest.raises(AnnotError, match="only 0 of 11 introns"):
        load(tmp_path, {"chr1": "CCCCC" + gene.text}, gene.gff3())


def test_the_cache_serves_repeats_and_follows_every_input(tmp_path, monkeypatch, caplog):
    gene, builds, build = Gene(sequence="1"), [], table.build_table
    monkeypatch.setattr(table, "build_table", lambda *arguments: builds.append(build(*arguments)))
    first = load(tmp_path, {"chr1": gene.text}, gene.gff3())
    with caplog.at_level(logging.INFO):
        assert outline(GeneModels(first.path, first.genome)) == outline(pickle.loads(pickle.dumps(first)))
    assert len(builds) == 1 and caplog.text.count("reading '1' as 'chr1'") == 1
    assert not load(tmp_path, {"chr1": "C" * len(gene.text)}, gene.gff3()).transcripts()[0].has_stop
    for name in ("chr1", "chr2"):
        aliases = write(tmp_path / "aliases", f"1\t{name}\n")
        assert load(tmp_path, BLANK, gene.gff3(), aliases=aliases).transcripts()[0].sequence == name


@pytest.mark.parametrize("dialect", [Gene.gff3, Gene.gtf])
def test_databases_and_standard_input_give_the_same_genes(tmp_path, monkeypatch, dialect):
    gene = Gene()
    models = gene.load(tmp_path, dialect(gene))
    stored, in_memory = (
        gffutils.create_db(str(models.path), place, merge_strategy="create_unique")
        for place in (str(tmp_path / "genes.db"), ":memory:")
    )
    with write(tmp_path / "piped", gzip.compress(dialect(gene).encode())).open("rb") as piped:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        for source in (tmp_path / "genes.db", stored, in_memory, "-"):
            other = GeneModels(source, models.genome)
            write_checked(other, tmp_path / "checked.gff3", {})
            assert outline(other) == outline(GeneModels(tmp_path / "checked.gff3", models.genome))
            assert outline(other) == [gene.outline()]


def test_a_damaged_database_is_named(tmp_path):
    with pytest.raises(AnnotError, match="not a whole gffutils database"):
        load(tmp_path, BLANK, b"SQLite format 3\0" + bytes(200))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(BLANK)),
            st.sampled_from("+-"),
            st.sampled_from("ab"),
            st.sets(st.integers(0, 9), min_size=2),
        ),
        max_size=6,
    ),
    st.lists(
        st.builds(Span, st.sampled_from([*BLANK, "other"]), EDGES, EDGES),
        max_size=4,
    ),
)
def test_queries_match_a_search_of_everything(tmp_path_factory, shapes, spans):
    lines = []
    for number, (sequence, strand, gene, edges) in enumerate(shapes):
        edges = sorted(50 * edge for edge in edges)
        for start, end in zip(edges[::2], edges[1::2], strict=False):
            text = f'gene_id "{gene}"; transcript_id "t{number}";'
            lines.append(f"{sequence} x exon {start + 1} {end} . {strand} . {text}")
            lines.append(f"{sequence} x CDS {start + 1 + number % 2} {end} . {strand} . {text}")
    models = load(tmp_path_factory.mktemp("genes"), BLANK, tabbed("\n".join(lines)))
    everything = models.transcripts()

    def hits(t, start, end):
        return [
            i
            for i, s in enumerate(spans)
            if s.sequence == t.sequence and max(start, s.start) < min(end, s.end)
        ]

    assert len(everything) == len(shapes)
    assert [t.index for t in models.transcripts(spans)] == [
        t.index for t in everything if hits(t, t.exons[0, 0], t.exons[-1, 1])
    ]
    for kind in ("exon", "cds", "intron"):
        expected = {}
        for t in everything:
            introns = [(left[1], right[0]) for left, right in pairwise(t.exons)]
            for start, end in {"exon": t.exons, "cds": t.cds, "intron": introns}[kind]:
                sides = [any(start == i[1] for i in introns), any(end == i[0] for i in introns)][:: t.strand]
                for piece in hits(t, start, end):
                    key = (piece, start, end, t.strand, t.gene)
                    expected[key] = tuple(map(max, sides, expected.get(key, sides)))
        found = list(zip(*models.parts(kind, spans), strict=True))
        assert found == sorted(key + sides for key, sides in expected.items())
