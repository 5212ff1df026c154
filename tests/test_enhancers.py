import csv
import gzip
import itertools

import numpy as np
import pytest
from sequences import (
    attributes,
    random_text,
    read_fasta,
    read_rows,
    reverse_complement,
    write_fasta,
    write_rows,
)

import annot
from annot import dna
from annot.cli import main
from annot.jobs.elements import ElementOptions, sequence_elements
from annot.splicing.calls import Profile, _tightest
from annot.splicing.motifs import ESEFINDER, RESCUE_ESE, sr_proteins
from annot.splicing.structure import unpaired_fractions
from annot.splicing.windows import Exons

ACCEPTOR, DONOR = "TACTAACTTTTTCTTTTTCCAG", "GTAAGT"


def one_exon(text, acceptor=ACCEPTOR, donor=DONOR):
    before, after = random_text(300, 1) + acceptor, donor + random_text(300, 2)
    sites = np.array([bool(acceptor)]), np.array([bool(donor)])
    return Exons(
        dna.encode(before + text + after), np.array([len(before)]), np.array([len(before + text)]), *sites
    )


def elements(model, text, **options):
    return list(sequence_elements(model.enhancers, [("exon", text)], ElementOptions(**options)))


def covered(rows):
    return {position for row in rows for position in range(row.start, row.end)}


@pytest.mark.parametrize(("acceptor", "donor"), [(ACCEPTOR, DONOR), ("", DONOR), (ACCEPTOR, ""), ("", "")])
def test_a_loss_is_the_mean_fall_in_inclusion_over_three_substitutions(model, acceptor, donor):
    activity, text = model.enhancers.activity, random_text(30) + "N" + random_text(30, 3)
    exon = one_exon(text, acceptor, donor)
    losses = activity.losses(exon)
    for p in (3, 9, 28, 33, 57):
        mutants = [
            one_exon(text[:p] + base + text[p + 1 :], acceptor, donor) for base in "ACGT" if base != text[p]
        ]
        falls = [activity.inclusion(exon) - activity.inclusion(mutant) for mutant in mutants]
        assert losses[p] == pytest.approx(np.mean(falls), abs=1e-6)
    assert np.flatnonzero(np.isnan(losses)).tolist() == [30]


def test_a_weak_exon_has_more_to_lose(model):
    text = "GAT" + "CTGGAAGAAGACATCGTGGACCTGCTGAAGGAG" * 3 + "AAG"
    strong, weak = one_exon(text), one_exon(text, donor="GTCTGC")
    activity = model.enhancers.activity
    assert activity.inclusion(weak) < activity.inclusion(strong)
    assert activity.losses(weak).mean() > 1.5 * activity.losses(strong).mean() > 0


def test_known_motifs_are_called_for_what_they_are(model):
    text = "GTCCTCTCACTCTGCTCACT" + "GAAGAAGAA" + "CTCACTCTGCTCTCACTCTC" + "TTAGGG" + "CTCACTCTGCTCACTCTCAG"
    profile = Profile(model.enhancers.activity, exons := one_exon(text))
    for sign, threshold, motif in (
        (1, model.enhancers.enhancer_prominence, range(20, 29)),
        (-1, model.enhancers.silencer_prominence, range(49, 55)),
    ):
        starts = profile.hexamers.positions[profile.called(threshold, sign)] - exons.starts[0]
        assert len({start + i for start in starts for i in range(6)} & set(motif)) >= 5


@pytest.mark.parametrize("seed", range(8))
def test_calls_are_the_union_of_hexamers_with_the_best_total(seed):
    losses, bar = np.random.default_rng(seed).normal(0.3, 1, 19), 0.2
    activities = np.append(np.convolve(losses, np.ones(6) / 6, "valid"), [np.nan] * 5)

    def total(starts):
        return sum(losses[p] - bar for p in {start + i for start in starts for i in range(6)})

    passing = np.flatnonzero(activities > bar)
    subsets = (chosen for size in range(len(passing) + 1) for chosen in itertools.combinations(passing, size))
    called = np.flatnonzero(_tightest(losses, activities, np.array([19]), np.array([bar]), 1))
    assert total(called) == pytest.approx(max(map(total, subsets)))


def test_merging_joins_exactly_the_hexamers_that_overlap(model):
    text = random_text(250)
    merged, single = elements(model, text), elements(model, text, merge=False)
    assert covered(merged) == covered(single) and len(merged) < len(single)
    assert all(row.sequence == row.hexamer == text[row.start : row.start + 6] for row in single)
    assert all(left.end <= right.start for left, right in itertools.pairwise(merged))
    for row in merged:
        assert row.activity == max(one.activity for one in single if row.start <= one.start < row.end - 5)
        assert (row.to_acceptor, row.to_donor) == (row.start, 250 - row.end)


def test_the_papers_rule_calls_rescue_hexamers_that_the_svm_accepts(model):
    text = random_text(600, gc=0.4)
    everything = elements(model, text, rule="paper", merge=False, threshold=0)
    assert [row.start for row in everything] == [p for p in range(595) if text[p : p + 6] in RESCUE_ESE]
    called = elements(model, text, rule="paper", merge=False)
    assert [row.start for row in called] == [row.start for row in everything if row.svm >= 0] != []
    assert len(elements(model, text, rule="paper", merge=False, threshold=0, all_hexamers=True)) == 595
    for row in everything:
        window = dna.encode(("N" * 97 + text + "N" * 97)[row.start : row.start + 200])
        assert row.svm == model.enhancers.svm.score(window[None])[0]
        assert row.flank == ("" if 97 <= row.start <= 497 else "incomplete")


def test_a_threshold_is_the_lowest_percentile(model):
    text = random_text(300)
    strict = elements(model, text, threshold=0.95, merge=False)
    assert 0 < len(strict) < len(elements(model, text, merge=False))
    assert min(row.percentile for row in strict) >= 0.95
    with pytest.raises(annot.AnnotError, match="percentile from 0 to 1"):
        ElementOptions(threshold=90)


@pytest.mark.parametrize("text", ["", "GAAGA", "GAAGAA", "N" * 50])
def test_next_to_no_sequence_has_no_enhancers(model, text):
    assert elements(model, text) == []


def test_ef_tells_a_stem_from_a_loop():
    stem = "A" * 27 + "GCC" + "GGAGGC" + "GCAAAAGCGCCTCCGGC" + "A" * 13
    loop = "N" * 20 + "GGCGCGGCAA" + "AAGAAA" + "AAGCCGCGCC" + "N" * 20
    paired, unpaired = unpaired_fractions(np.array([dna.encode(stem), dna.encode(loop)]))
    assert paired < 0.05 and unpaired > 0.95


def test_structure_is_computed_only_on_request(model):
    assert all(np.isnan(row.ef) for row in elements(model, random_text(90)))
    assert {0 <= row.ef <= 1 for row in elements(model, random_text(90), structure=True)} == {True}


def test_sr_proteins_need_a_hit_on_a_whole_hexamer():
    bases = dna.encode("TTTTTTTT" + "CACACGA" + "TTTTTTTT")
    starts = np.array([8, 9, 10])  # SRSF5 matches TCACACG, and SRSF1 CACACGA.
    assert sr_proteins(bases, starts, starts + 6).tolist() == ["SRSF1|SRSF5", "SRSF1", ""]


def test_the_matrices_give_the_esefinder_servers_scores(shared_data):
    matrices = {matrix.name: matrix for matrix in ESEFINDER}
    with gzip.open(shared_data / "motifs" / "esefinder_server_hits.tsv.gz", "rt") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            score = matrices[row["matrix"]].scores(dna.encode(row["motif"]), np.array([0]))[0]
            assert score == pytest.approx(float(row["score"]), abs=0.03)


def test_score_lists_the_enhancers_of_plain_sequences(model, tmp_path, capsys):
    text = random_text(120)
    fasta = write_fasta(tmp_path / "exons.fa", short="ACG", rna=text.lower().replace("t", "u"))
    assert main(["score", "--ese", str(fasta)]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines(), delimiter="\t"))
    assert [(row["id"], row["sequence"]) for row in rows] == [
        ("rna", row.sequence) for row in elements(model, text)
    ]


def test_records_describe_their_exon(example, tmp_path):
    folder = annot.scan(example[0], tmp_path, genes=example[1], tracks="ese,ess").folder
    _, text = read_fasta(example[0])
    exons = {(row[6], f"{row[3]}-{row[4]}") for row in read_rows(example[1]) if row[2] == "exon"}
    for track, sign in (("ese", 1), ("ess", -1)):
        reached = {"+": 0, "-": 0}
        for row in read_rows(folder / f"{track}.gff3"):
            start, end, strand, fields = int(row[3]) - 1, int(row[4]), row[6], attributes(row)
            assert start >= reached[strand] and (strand, fields["exon"]) in exons and fields["gene"]
            reached[strand], bases = end, text[start:end].upper()
            assert fields["hexamer"] in (bases if strand == "+" else reverse_complement(bases))
            assert sign * float(fields["activity"]) >= 0 and "svm" in fields
            first, last = map(int, fields["exon"].split("-"))
            distances = (max(start - first + 1, 0), max(last - end, 0))[:: 1 if strand == "+" else -1]
            for name, distance in zip(("to_acceptor", "to_donor"), distances, strict=True):
                assert int(fields.get(name, distance)) == distance
        assert min(reached.values()) > 0


def test_isoforms_that_share_an_exon_or_stop_short_in_it_add_nothing(tmp_path):
    pieces = [
        random_text(50),
        DONOR,
        random_text(90, 1),
        ACCEPTOR,
        random_text(120, 2),
        DONOR,
        random_text(90, 3),
        ACCEPTOR,
        random_text(50, 4),
    ]
    genome = write_fasta(tmp_path / "genome.fa", s="".join(pieces))
    whole, short = [(1, 50), (169, 288), (407, 456)], [(1, 50), (169, 230)]

    def track(*transcripts):
        rows = [
            ("s", ".", "exon", *exon, ".", "+", ".", f'gene_id "g"; transcript_id "t{i}";')
            for i, exons in enumerate(transcripts)
            for exon in exons
        ]
        genes = write_rows(tmp_path / f"{len(transcripts)}.gtf", rows)
        return read_rows(annot.scan(genome, tmp_path / "out", genes=genes, tracks="ese").folder / "ese.gff3")

    assert track(whole, whole, short) == track(whole) != []
