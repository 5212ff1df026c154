from dataclasses import replace

import numpy as np
import pytest
from sequences import random_text, reverse_complement

from annot import dna
from annot.exons import context, repair
from annot.exons.candidates import INITIAL, INTERNAL, MARKOV_UNIT, TERMINAL, Pieces
from annot.exons.evidence import COLUMNS
from annot.exons.model import call_exons
from annot.splicing.sites import consensus_edges
from annot.strand import Duplex, Strand

PAD = "N" * dna.MARGIN
STOPS = {"TAA", "TAG", "TGA"}


def pieces_of(*rows):
    return Pieces(*np.array(rows, np.int64).reshape(-1, 4).T.copy())


def hexamer_code(word):
    return int(word.translate(str.maketrans("ACGT", "0123")), 4)


def test_consensus_edges_are_the_exons_edges():
    bases = dna.encode("NNCAGATGGTCGCNNN")
    assert consensus_edges(bases, "acceptor").tolist() == [5]
    assert consensus_edges(bases, "start").tolist() == [5]
    assert consensus_edges(bases, "donor").tolist() == [8, 11]


def test_candidates_are_the_stop_free_intervals_between_plausible_sites(model):
    text = PAD + random_text(30_000, gc=0.4) + PAD
    strand, proposer = Strand(dna.encode(text)), replace(model.exons.witness.proposer, threshold=-1e6)
    pieces, _ = proposer.propose(strand)
    ours = {
        row[:3] for row in zip(*(column.tolist() for column in pieces), strict=True) if row[3] == INTERNAL
    }
    assert all(
        text[start - 2 : start] == "AG" and text[end : end + 2] in ("GT", "GC") for start, end, _ in ours
    )
    donors, compared = proposer.donor.plausible(strand), 0
    for start in proposer.acceptor.plausible(strand).tolist():
        for phase in range(3):
            near = donors[(donors >= start + 3) & (donors < start + 900)].tolist()
            ends = {
                end for end in near if not {text[i : i + 3] for i in range(start + phase, end - 2, 3)} & STOPS
            }
            found = {end for end in near if (start, end, phase) in ours}
            # Only the best four per site and frame are kept, one of which may end at the stop.
            assert found == ends if len(ends) <= 3 else found <= ends and len(found) >= 3
            compared += len(found)
    assert compared == len(ours) > 500


@pytest.mark.parametrize("unit", ["AG" * 50 + "GT" * 50, "GAA", "TTTTTCCTTTCCCTCCAGGTAAGTCAG", "CAGGTAAGC"])
def test_repeats_cannot_multiply_candidates(model, unit):
    strand = Strand(dna.encode(PAD + (unit * 20_000)[:60_000] + PAD))
    assert len(model.exons.witness.proposer.propose(strand)[1]) < 2 * 60_000


@pytest.mark.parametrize("phase", range(3))
def test_markov_evidence_equals_the_chain_on_each_frame_and_strand(model, phase):
    text = PAD + random_text(400, seed=phase) + PAD
    start, end, witness = 350, 420 + phase, model.exons.witness

    def chain(bases, phase):
        terms = (
            witness.proposer.markov[(i - phase) % 3, hexamer_code(bases[i : i + 6])]
            for i in range(len(bases) - 5)
        )
        total = sum(map(int, terms)) * MARKOV_UNIT
        return total / np.sqrt(1 + abs(total) / 8)

    row = witness.evidence(
        Strand(dna.encode(text)), pieces_of((start, end, phase, INTERNAL)), model.fragments, model.repeats
    )
    evidence, exon = dict(zip(COLUMNS, row[0], strict=True)), text[start:end]
    for name, shift in (("markov", 0), ("frame_1", 1), ("frame_2", 2)):
        assert evidence[name] == pytest.approx(chain(exon, phase + shift), abs=1e-4)
    assert evidence["antisense"] == pytest.approx(
        chain(reverse_complement(exon), len(exon) - phase), abs=1e-4
    )


def masses(plus, minus=(), offsets=(0,)):
    """What certain pieces say about the first piece."""
    pieces = {1: pieces_of(*plus), -1: pieces_of(*minus)}
    logits = {sign: np.full(len(one.starts), 20, np.float32) for sign, one in pieces.items()}
    duplex = Duplex(np.zeros(100_000, np.uint8), np.array(offsets))
    row = context.context(duplex, pieces, logits, {1: len(plus), -1: len(minus)})[1][0]
    return {name for name, value in zip(context.COLUMNS[:-1], row, strict=False) if value > np.log(0.9)}


def test_context_tells_neighbours_by_frame_and_strand():
    exon = (5000, 5100, 1, INTERNAL)  # the next exon must have phase 0
    assert {"up_fits_far", "down_fits_far", "needed"} <= masses(
        [exon, (4000, 4101, 0, INTERNAL), (6000, 6090, 0, INTERNAL)]
    )
    assert {"up_clashes", "down_gene_end"} <= masses(
        [exon, (4000, 4090, 0, INTERNAL), (6000, 6090, 0, INITIAL)]
    )
    assert {"antisense", "down_opposite"} <= masses(
        [exon], [(94_950, 95_050, 0, INTERNAL), (90_000, 90_090, 0, INTERNAL)]
    )
    assert masses([exon, (5000, 5130, 1, INTERNAL)]) == {"same_start", "odds", "up_nothing", "down_nothing"}


def test_context_ends_at_a_sequences_end_and_at_a_fixed_distance():
    exon, alone = (5000, 5100, 1, INTERNAL), {"up_nothing", "down_nothing"}
    assert masses([exon, (6000, 6090, 0, INTERNAL)], offsets=(0, 5500)) == alone
    assert masses([exon, (66_000, 66_090, 0, INTERNAL)]) == alone


def test_of_overlapping_rivals_only_the_best_is_called():
    pieces = pieces_of(
        (0, 90, 0, INTERNAL),
        (30, 120, 0, INTERNAL),
        (200, 260, 0, INTERNAL),
        (200, 500, 0, INTERNAL),
        (600, 660, 0, INTERNAL),
    )
    assert call_exons(pieces, np.array([0.5, 0.6, 0.5, 0.7, 0.3]), 0.4).tolist() == [1]


def chain_of(rows, worths, own, text="C" * 1000):
    ranks = np.where(np.arange(len(rows)) < own, np.arange(len(rows)), -1)
    return repair.best_chain(dna.encode(text), pieces_of(*rows), np.array(worths, float), ranks).tolist()


def test_a_repair_never_breaks_the_frame():
    gene = [(0, 30, 0, INITIAL), (300, 331, 0, INTERNAL), (900, 932, 2, TERMINAL)]
    assert chain_of(gene, [1, -1, 1], 3) == [0, 1, 2]
    assert chain_of([*gene, (500, 540, 0, INTERNAL)], [1, -1, 1, 0.1], 3) == [0, 3, 2]
    assert chain_of([*gene, (500, 540, 2, INTERNAL)], [1, 1, 1, 0.4], 3) == [0, 1, 2]
    assert chain_of([*gene, (500, 530, 2, INTERNAL)], [1, 1, 1, 0.4], 3) == [0, 1, 3, 2]


def test_a_repair_never_splices_a_stop_together():
    gene = [(0, 31, 0, INITIAL), (300, 330, 2, INTERNAL), (900, 932, 2, TERMINAL)]
    text = "C" * 30 + "T" + "C" * 869 + "{}" + "C" * 98
    assert chain_of(gene, [1, -1, 1], 3, text.format("AC")) == [0, 2]
    assert chain_of(gene, [1, -1, 1], 3, text.format("AA")) == [0, 1, 2]
