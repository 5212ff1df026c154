"""Each classifier of `annot compare` against a hand-worked case or a literal reading of its equations."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit
from sequences import random_text
from sklearn.cross_decomposition import PLSRegression
from sklearn.svm import SVC

from annot import dna
from annot.splicing.motifs import ESEFINDER
from annot.splicing.oligo import combined_kernel
from annot.splicing.windows import MOTIF_START, WINDOW
from annot.studies import coding_methods, ese_methods, markov
from annot.studies.protocol import Examples


def examples(inputs, labels):
    return Examples(inputs, np.array(labels, bool), np.arange(len(labels)))


def encoded(*texts):
    return np.array([dna.encode(text) for text in texts])


@pytest.fixture
def points():
    """Classes of unequal size, so that a misplaced threshold shows; and points to score."""
    random, labels = np.random.default_rng(0), np.arange(30) < 12
    return examples(random.normal(size=(30, 4)) + labels[:, None], labels), random.normal(size=(9, 4))


def scores(name, training, inputs, step=0, **settings):
    return coding_methods.METHODS[name].learn(training, inputs, [step], **settings)[0]


def rbf(left, right, gamma):
    return np.exp(-gamma / left.shape[1] * cdist(left, right, "sqeuclidean"))


def explicit_features(training, inputs, gamma):
    """Vectors whose dot products are the RBF kernel's."""
    both = np.vstack([training.inputs, inputs])
    return np.split(np.linalg.cholesky(rbf(both, both, gamma)), [len(training.inputs)])


def fisher(known, labels, asked, penalty):
    means = known[labels].mean(axis=0), known[~labels].mean(axis=0)
    within = known - np.where(labels[:, None], *means)
    direction = np.linalg.solve(within.T @ within + penalty * np.eye(known.shape[1]), means[0] - means[1])
    return (asked - (means[0] + means[1]) / 2) @ direction


def assert_proportional(ours, theirs):
    np.testing.assert_allclose(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), atol=1e-7)


def test_fda_is_fishers_direction_cut_midway(points):
    training, inputs = points
    assert_proportional(scores("fda", training, inputs), fisher(*training[:2], inputs, 0))


def test_kfda_is_penalised_fisher_in_the_kernels_feature_space(points):
    known, asked = explicit_features(*points, 0.7)
    assert_proportional(scores("kfda", *points, 0.3, gamma=0.7), fisher(known, points[0].labels, asked, 0.3))


@pytest.mark.parametrize(("name", "penalty"), [("ls", 0), ("ridge", 5)])
def test_least_squares_and_ridge_solve_the_normal_equations(points, name, penalty):
    (known, labels, _), inputs = points
    centred, signs = known - known.mean(axis=0), 2.0 * labels - 1
    weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(4), centred.T @ signs)
    expected = (inputs - known.mean(axis=0)) @ weights + signs.mean()
    np.testing.assert_allclose(scores(name, *points, penalty), expected)


def test_pls_and_kpls_match_nipals_at_every_step(points):
    training, inputs = points
    for ours, (known, asked) in (
        (coding_methods.pls(training, inputs, [1, 3]), (training.inputs, inputs)),
        (coding_methods.kpls(training, inputs, [1, 3], 0.7), explicit_features(training, inputs, 0.7)),
    ):
        fits = [PLSRegression(n, scale=False).fit(known, 2.0 * training.labels - 1) for n in (1, 3)]
        np.testing.assert_allclose(ours, [fitted.predict(asked) for fitted in fits], atol=1e-8)


def test_svm_of_two_points_has_them_on_its_margins():
    pair, asked = examples(np.array([[1.0, 0], [-1, 0]]), [1, 0]), np.array([[1.0, 0], [0, 3], [-2, 0]])
    # γ / 2 features = 1/4, so α = 1 / (1 − e⁻¹).
    expected = [1, 0, (np.exp(-9 / 4) - np.exp(-1 / 4)) / (1 - np.exp(-1))]
    np.testing.assert_allclose(scores("svm", pair, asked, 100, gamma=0.5), expected, atol=1e-3)


def test_gaussian_process_follows_the_mode_of_the_posterior(points):
    (known, labels, _), inputs = points
    gram, cross = 3 * rbf(known, known, 0.7), 3 * rbf(inputs, known, 0.7)
    weights = minimize(
        lambda a: np.logaddexp(0, (1 - 2 * labels) * (gram @ a)).sum() + a @ gram @ a / 2,
        np.zeros(30),
        tol=1e-9,
    ).x
    fitted = expit(gram @ weights)
    noisy = gram + np.diag(1 / (fitted * (1 - fitted)))
    variances = 3 - (cross * np.linalg.solve(noisy, cross.T).T).sum(axis=1)
    nodes, masses = np.polynomial.hermite_e.hermegauss(40)
    expected = expit((cross @ weights)[:, None] + np.sqrt(variances)[:, None] * nodes) @ masses / masses.sum()
    np.testing.assert_allclose(scores("gp", *points, variance=3, gamma=0.7), expected - 0.5, atol=2e-3)


def test_inhomogeneous_chain_by_hand():
    known, asked = encoded("ACG", "ACT", "GCG"), encoded("ACG", "ANG")
    first, second, third = (2 + 1) / (3 + 4), (2 + 1) / (2 + 4), (2 + 1) / (3 + 4)
    (likelihoods,) = np.exp(markov.log_likelihoods(known, asked, [1], order=1, period=3))
    np.testing.assert_allclose(likelihoods, [first * second * third, first])


def test_coding_chain_is_three_periodic_against_a_homogeneous_one():
    def literal(texts, text, period):
        total = 0
        for end in range(len(text)):
            start = max(end - 5, 0)
            size = end - start
            seen = [
                other[i + size]
                for other in texts
                for i in range(start % period, len(other) - size, period)
                if other[i : i + size] == text[start:end]
            ]
            total += np.log((seen.count(text[end]) + 0.5) / (len(seen) + 2))
        return total

    *texts, asked = (random_text(30, seed, gc=0.05) for seed in range(41))
    ours = scores("markov", examples(encoded(*texts), np.arange(40) < 20), encoded(asked), 0.5)
    assert ours == pytest.approx([literal(texts[:20], asked, 3) - literal(texts[20:], asked, 1)])


@pytest.mark.parametrize(("reach", "degree"), [(1, 1), (4, 3)])
def test_locality_kernel_is_equation_8(reach, degree):
    def literal(a, b):
        return sum(
            sum(
                (0.5 - 0.4 * abs(t - p) / reach) * (a[t] == b[t] != "N")
                for t in range(max(p - reach, 0), min(p + reach + 1, len(a)))
            )
            ** degree
            for p in range(len(a))
        )

    texts = [random_text(37, 1), random_text(37, 2), random_text(30, 1) + "N" * 7]
    expected = np.array([[literal(a, b) for b in texts] for a in texts]) / literal(texts[0], texts[0])
    ours = ese_methods.locality_kernel(encoded(*texts), encoded(*texts), reach, degree)
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


@pytest.mark.parametrize(("name", "lengths"), [("combined-oligo", range(3, 9)), ("oligo-4", [4])])
def test_oligo_svms_agree_with_libsvm_on_the_gram_matrix(name, lengths):
    labels = np.arange(60) % 2 == 0
    windows = encoded(*(random_text(50, seed, 0.3 if labels[seed] else 0.7) for seed in range(60)))
    gram = combined_kernel(windows, windows[:40], lengths, [4] * len(lengths))
    expected = SVC(C=1.5, kernel="precomputed").fit(gram[:40], labels[:40]).decision_function(gram[40:])
    (ours,) = ese_methods.METHODS[name].learn(
        examples(windows[:40], labels[:40]), windows[40:], [1.5], sigma=4
    )
    np.testing.assert_allclose(ours, expected, atol=0.06)


def around(*middles):
    return encoded(*(("N" * MOTIF_START + middle).ljust(WINDOW, "N") for middle in middles))


def test_middle_motif_votes():
    training = examples(around("GAAGAA", "GAAGAA", "GAAGAA", "GGAGGA"), [1, 1, 0, 0])
    votes = ese_methods.middle_motif(training, around("GAAGAA", "GGAGGA", "TGAAGAA"), [0])
    assert votes.tolist() == [[1, -1, 0]]


def test_esefinder_counts_only_hits_on_the_middle():
    best = "".join("ACGT"[base] for base in np.argmax(ESEFINDER[0].weights, axis=0))
    assert ese_methods.esefinder(None, around(best, "TTTTTTTT" + best), [0]).tolist() == [[1, -1]]
