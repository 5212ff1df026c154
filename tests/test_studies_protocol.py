"""The partitions, the choice of settings, the measures and the data of `annot compare`."""

from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from sequences import read_fasta, read_rows, reverse_complement
from test_gene_dialects import AMINO_ACIDS

from annot import GeneModels, Genome, dna
from annot.jobs.inputs import open_regions
from annot.studies import coding, neutral, results
from annot.studies.protocol import Examples, Method, Partition, Trial, cross_validation, repeated, try_method
from annot.studies.sequences import Library, distinct


@pytest.fixture(scope="module")
def library(example):
    genome = Genome(example[0])
    return Library(GeneModels(example[1], genome), open_regions(None, genome))


@pytest.fixture
def numbered():
    rows = np.arange(200)
    return Examples(rows[:, None], rows % 2 == 0, rows // 5)


@pytest.mark.parametrize("by_gene", [True, False])
def test_each_example_is_tested_once_and_only_random_partitions_split_genes(numbered, by_gene):
    partitions = list(cross_validation(numbered, 4, by_gene))
    assert sorted(np.concatenate([test.inputs[:, 0] for _, test in partitions])) == list(range(200))
    assert all(set(training.genes).isdisjoint(test.genes) for training, test in partitions) == by_gene


def test_repeated_partitions_differ(numbered):
    assert len({test.inputs.tobytes() for _, test in repeated(numbered, 2, True, 10)}) == 10


def test_a_sample_keeps_a_rare_class(numbered):
    assert numbered._replace(labels=np.arange(200) == 7).sample(3).has_both_classes


def test_settings_are_chosen_without_the_test_part(numbered):
    def parity(_, inputs, signs):
        return np.outer(signs, 1 - 2 * (inputs[:, 0] % 2))

    contrary = numbered._replace(labels=~numbered.labels)
    trial = try_method(Method(parity, "sign", (-1, 1)), Partition(numbered, contrary), True)
    assert trial.settings == {"sign": 1}
    assert not np.any((trial.scores > 0) == trial.labels)


def outcome(*wrong_negatives):
    """Trials of 4 positives, one of them missed, and 8 negatives."""
    labels = np.arange(12) < 4
    scores = [np.array([1, 1, 1, -1] + [1] * n + [-1] * (8 - n)) for n in wrong_negatives]
    return results.Outcome({}, Examples(labels, labels, labels), [Trial(labels, s, {}, 0) for s in scores])


def test_measures_by_hand():
    row = results.summarise(outcome(0, 2, 4), None, balanced=True)
    assert (row["sensitivity"], row["specificity"], row["accuracy"], row["accuracy_sd"]) == (75, 75, 75, 12.5)
    assert (row["specificity_q1"], row["specificity_median"], row["specificity_q3"]) == (62.5, 75, 87.5)
    assert row["mcc_median"] == pytest.approx((3 * 6 - 2 * 1) / np.sqrt(5 * 4 * 8 * 7))
    assert results.summarise(outcome(0), None, balanced=False)["accuracy"] == pytest.approx(100 * 11 / 12)


def test_wilcoxon_of_six_losses_and_of_a_draw():
    reference = outcome(0, 0, 0, 0, 0, 0)
    assert results.summarise(outcome(1, 2, 3, 4, 5, 6), reference, balanced=True)["wilcoxon_p"] == 2 / 2**6
    assert results.summarise(outcome(0, 0, 0, 0, 0, 0), reference, balanced=True)["wilcoxon_p"] == 1


def test_median_roc_is_the_middle_curve():
    curve = results.median_roc(outcome(0, 2, 4).trials)
    np.testing.assert_allclose(curve, np.interp(results.FALSE_POSITIVE_RATES, [0, 0.25, 1], [0, 0.75, 1]))


def test_coding_fragments_are_distinct_and_in_frame(library, example):
    _, text = read_fasta(example[0])
    in_frame = set()
    for _, _, kind, first, last, _, strand, phase, _ in read_rows(example[1]):
        if kind == "CDS":
            piece = text[int(first) - 1 : int(last)].upper()
            piece = (piece if strand == "+" else reverse_complement(piece))[int(phase) :]
            in_frame.update([piece[:63]] if 63 <= len(piece) < 87 + 3 else [])
    fragments = coding.CodingStudy(library, (), (), 2, True, 1).fragments("exons", 63)
    positives = list(map(dna.decode, fragments.inputs[fragments.labels]))
    assert len(positives) == len(set(positives)) == (~fragments.labels).sum() > 0.8 * len(in_frame)
    assert set(positives) <= in_frame


def test_starts_are_spliced_open_frames_after_the_atg(library):
    spliced = set()
    for transcript in library.genes.transcripts():
        text = "".join(
            library.genes.genome.text(transcript.sequence, *piece) for piece in transcript.cds.tolist()
        ).upper()
        spliced.add((text if transcript.strand > 0 else reverse_complement(text))[3:195])
    starts = distinct(library.coding_starts(192))
    assert {(start.strand, len(start.intervals) > 1) for start in starts} >= {(1, True), (-1, True)}
    for text in map(dna.decode, library.read(starts, 192)[0]):
        assert text in spliced
        assert not {text[i : i + 3] for i in range(0, 192, 3)} & {"TAA", "TAG", "TGA"}


def test_intron_fragments_meet_no_exon(library, example):
    exons = np.array([row[3:5] for row in read_rows(example[1]) if row[2] == "exon"], int)
    fragments = library.intron_fragments(np.full(500, 192), np.random.default_rng(0))
    assert 300 < len(fragments) < 500
    for _, start, end in (fragment.span for fragment in fragments):
        assert not np.any((exons[:, 0] <= end) & (exons[:, 1] > start))


def test_93_prime_is_chosen_without_the_tested_genes():
    random, rows, telling = np.random.default_rng(0), np.arange(400), np.arange(20, 24)
    labels, features = rows % 2 == 0, random.normal(size=(400, 252))
    features[np.ix_(labels & (rows >= 200), telling)] += 2
    everything = Examples(features, labels, rows)
    chosen = coding.unseen_93_prime(
        [everything], Partition(everything.take(rows < 200), everything.take(rows >= 200))
    )
    assert np.isin(telling, coding.choose_93_prime([everything])).all()
    assert np.isin(telling, chosen).sum() < 3


def words(rows, size, step):
    texts = [dna.decode(row).rstrip("N") for row in rows]
    return [[text[i : i + size] for i in range(0, len(text) - size + 1, step)] for text in texts]


def test_neutralising_keeps_proteins_codon_usage_and_dinucleotides(library):
    rows, _ = library.read([piece for piece in distinct(library.coding_pieces) if piece.length <= 300], 300)
    neutralised = neutral.neutralise(rows, np.random.default_rng(0))
    codes = [dna.kmer_codes(one.ravel(), 3)[::3] for one in (rows, neutralised)]
    np.testing.assert_array_equal(*(np.array([*AMINO_ACIDS, "?"])[one] for one in codes))
    assert np.mean((codes[0] != codes[1])[codes[0] < 64]) > 0.4
    for size, step in (3, 3), (2, 1):
        before, after = (
            Counter(w for row in words(one, size, step) for w in row) for one in (rows, neutralised)
        )
        assert before == after


def test_shuffles_are_uniform_over_the_sequences_with_the_same_dinucleotides():
    text = "ACAGCAAG"
    alike = {"".join(one) for one in permutations(text) if Counter(pairwise(one)) == Counter(pairwise(text))}
    rows = np.tile(dna.encode(text + "NN"), (300 * len(alike), 1))
    drawn = Counter(map(dna.decode, neutral.shuffle_dinucleotides(rows, np.random.default_rng(0))))
    assert set(drawn) == {one + "NN" for one in alike}
    assert 240 < min(drawn.values()) <= max(drawn.values()) < 360
