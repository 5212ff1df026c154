import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from annot import dna
from annot.splicing.alignment import alignment, fit_sigmas
from annot.splicing.oligo import combined_kernel
from annot.splicing.oligo_svm import OligoSVC

LENGTHS, SIGMAS = (3, 4, 5, 6, 7, 8), (0.4, 2.0, 5.0, 11.0, 30.0, 150.0)


def oligos(window, k):
    text = dna.decode(window)
    return [(p, text[p : p + k]) for p in range(len(text) - k + 1) if "N" not in text[p : p + k]]


def equation_2(a, b, k, sigma):
    theirs = oligos(b, k)
    return sum(
        np.exp(-((p - q) ** 2) / (4 * sigma**2))
        for p, one in oligos(a, k)
        for q, other in theirs
        if one == other
    )


def equation_4(a, b):
    return np.mean(
        [
            equation_2(a, b, *term) / np.sqrt(equation_2(a, a, *term) * equation_2(b, b, *term))
            for term in zip(LENGTHS, SIGMAS, strict=True)
        ]
    )


def related_windows(count, width):
    """Shifted copies of one sequence with a few changes and unknown bases, so that long oligos match too."""
    rng = np.random.default_rng(0)
    source = np.tile(rng.integers(0, 4, 90, np.uint8), 4)
    windows = np.array([source[shift : shift + width] for shift in rng.integers(0, 90, count)])
    changed = rng.random(windows.shape) < 0.06
    windows[changed] = rng.integers(0, 5, changed.sum())
    return windows


def planted(count, jitter, seed=0, width=60):
    """Every window has GAAGAA and TTTCTT. The order of the two tells the class."""
    rng = np.random.default_rng(seed)
    windows, labels = rng.integers(0, 4, (count, width), np.uint8), np.arange(count) % 2 == 0
    for window, label in zip(windows, labels, strict=True):
        for word, start in zip(("GAAGAA", "TTTCTT"), (10, 40) if label else (40, 10), strict=True):
            start += rng.integers(-jitter, jitter + 1)
            window[start : start + 6] = dna.encode(word)
    return windows, labels


@pytest.mark.parametrize("width", [31, 200])
def test_the_kernel_equals_the_papers_equations(width):
    windows = related_windows(3, width)
    expected = [[equation_4(a, b) for b in windows] for a in windows]
    np.testing.assert_allclose(combined_kernel(windows, windows, LENGTHS, SIGMAS), expected, atol=1e-7)


def test_the_folded_table_equals_the_sum_over_support_vectors():
    windows = related_windows(9, 200)
    svm = OligoSVC(LENGTHS, SIGMAS).fit(windows[:6], [0, 1, 0, 1, 1, 0])
    expected = [
        sum(
            weight * (equation_4(windows[i], window) + 1)
            for i, weight in zip(svm.support_, svm.dual_coef_, strict=True)
        )
        for window in windows[6:]
    ]
    np.testing.assert_allclose(svm.decision_function(windows[6:]), expected, atol=1e-5)


def test_a_window_without_oligos_scores_the_bias():
    svm = OligoSVC((3, 4), (2, 2)).fit(*planted(21, 0))
    assert svm.decision_function(np.full((1, 60), dna.UNKNOWN)) == pytest.approx(svm.folded_.bias)


def test_the_solver_agrees_with_libsvm():
    (windows, labels), (new, _) = planted(120, 4), planted(50, 4, seed=1)
    ours = OligoSVC(LENGTHS, SIGMAS, C=2, tol=1e-3).fit(windows, labels)
    theirs = SVC(C=2, kernel="precomputed").fit(combined_kernel(windows, windows, LENGTHS, SIGMAS), labels)
    expected = theirs.decision_function(combined_kernel(new, windows, LENGTHS, SIGMAS))
    # Only the bias differs: ours is penalised like a weight.
    np.testing.assert_allclose(ours.decision_function(new), expected, atol=0.01)


@pytest.mark.parametrize("centring", [0, 0.2, 1])
def test_the_alignment_gradient_matches_finite_differences(centring):
    windows, signs = related_windows(14, 70), np.where(np.arange(14) < 5, 1.0, -1.0)
    lengths, at = np.array(LENGTHS), np.log(SIGMAS)

    def value(log_sigmas):
        return alignment(windows, signs, lengths, log_sigmas, centring)[0]

    expected = [(value(at + step) - value(at - step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    np.testing.assert_allclose(
        alignment(windows, signs, lengths, at, centring)[1], expected, rtol=1e-4, atol=1e-9
    )


def test_plain_alignment_is_the_cosine_with_the_labels():
    windows, signs = related_windows(8, 50), np.array([1.0, 1, 1, -1, -1, 1, -1, 1])
    gram = combined_kernel(windows, windows, LENGTHS, SIGMAS)
    expected = signs @ gram @ signs / (8 * np.linalg.norm(gram))
    assert alignment(windows, signs, np.array(LENGTHS), np.log(SIGMAS), 0)[0] == pytest.approx(expected)


def test_sigma_grows_with_the_motifs_freedom_to_move():
    fixed, loose = (
        fit_sigmas(windows, 2.0 * labels - 1, np.array([5]), 0.2)[0]
        for windows, labels in (planted(150, 0), planted(150, 8))
    )
    assert 1.5 * fixed < loose < 15


def test_the_estimator_works_in_a_grid_search():
    (windows, labels), (new, truth) = planted(90, 3), planted(60, 3, seed=1)
    names = np.array(["silent", "enhancer"])
    grid = {"C": [0.5, 2], "sigmas": [(1000, 1000), None]}
    search = GridSearchCV(OligoSVC((4, 5)), grid, cv=3).fit(windows, names[labels.astype(int)])
    assert search.best_params_["sigmas"] is None
    assert pickle.loads(pickle.dumps(search)).score(new, names[truth.astype(int)]) > 0.95


def test_weight_functions_equal_equation_5():
    windows, labels = planted(20, 2)
    svm = OligoSVC((3, 4), (2.0, 3.0)).fit(windows, labels)
    expected = sum(
        weight
        * np.exp(-((np.arange(57) - p) ** 2) / (2 * 3.0**2))
        / (2 * np.sqrt(equation_2(window, window, 4, 3.0)))
        for window, weight in zip(windows[svm.support_], svm.dual_coef_, strict=True)
        for p, word in oligos(window, 4)
        if word == "GAAG"
    )
    np.testing.assert_allclose(svm.folded_.weight_functions(4)[0b10_00_00_10], expected, atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"lengths": (9,)}, {"sigmas": (1, 2)}, {"C": 0}, {"lengths": (3,), "sigmas": (0,)}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError):
        OligoSVC(**settings).fit(*planted(10, 0))
