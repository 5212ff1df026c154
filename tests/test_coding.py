import numpy as np
import pytest
from sequences import random_text
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from zcurvepy_oracle import NAMES as ORACLE_NAMES
from zcurvepy_oracle import zcurvepy_features

from annot import dna
from annot.coding import zcurve
from annot.coding.kpls import KernelPLS
from annot.coding.regions import Seeds, merge_windows
from annot.coding.sliding import WINDOW
from annot.coding.zcurve import ZCurve
from annot.network import affine
from annot.strand import Strand


def features_of(text, chosen=zcurve.FEATURE_SETS["252"]):
    return ZCurve(chosen)(dna.encode(text), np.array([0]), np.array([len(text)]))[0]


@pytest.mark.parametrize("length", [21, 22, 23, 96, 500])
def test_features_equal_zcurvepy(length):
    text = random_text(length, seed=length)
    theirs = dict(zip(ORACLE_NAMES, zcurvepy_features(text), strict=True))
    assert len(theirs) == 252
    np.testing.assert_allclose(features_of(text), [theirs[name] for name in zcurve.NAMES], atol=1e-6)


def test_feature_sets_have_the_papers_sizes():
    assert all(len(chosen) == int(name) for name, chosen in zcurve.FEATURE_SETS.items())


def test_93_prime_keeps_the_published_features_and_adds_the_most_important():
    importance = np.zeros(252)
    importance[[zcurve.NAMES.index("x1TA"), zcurve.NAMES.index("xAA")]] = 1
    names = {zcurve.NAMES[index] for index in zcurve.select_93_prime(importance)}
    assert len(names) == 93
    assert {"x1TA", "zGG", "y2"} <= names
    assert "xAA" not in names  # the open places are for phase-specific features


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    rows = random.normal(size=(120, 8))
    return rows, rows[:, 0] * rows[:, 1] + 0.5 * rows[:, 2] > 0


@pytest.mark.parametrize("centres", [None, 20])
@pytest.mark.parametrize("components", [1, 3, 8])
def test_linear_kpls_equals_pls(problem, components, centres):
    rows, labels = problem
    ours = KernelPLS(components, kernel="linear", centres=centres).fit(rows[:80], labels[:80])
    theirs = PLSRegression(components, scale=False).fit(rows[:80], 2.0 * labels[:80] - 1)
    np.testing.assert_allclose(ours.decision_function(rows[80:]), theirs.predict(rows[80:]), atol=1e-7)


def test_kpls_is_pls_on_whitened_nystrom_features(problem):
    rows, labels = problem
    values, vectors = np.linalg.eigh(rbf_kernel(rows[:15], gamma=0.1))
    features = rbf_kernel(rows, rows[:15], gamma=0.1) @ vectors / np.sqrt(values)
    theirs = PLSRegression(4, scale=False).fit(features, 2.0 * labels - 1).predict(features)
    ours = KernelPLS(4, gamma=0.1, centres=rows[:15]).fit(rows, labels)
    np.testing.assert_allclose(ours.decision_function(rows), theirs, atol=1e-7)


def test_every_row_as_a_centre_is_exact_kpls(problem):
    rows, labels = problem
    exact, centred = (KernelPLS(5, gamma=0.2, centres=centres).fit(rows, labels) for centres in (None, rows))
    np.testing.assert_allclose(
        exact.decision_function(rows + 0.1), centred.decision_function(rows + 0.1), atol=1e-6
    )


def test_grid_search_prefers_rbf_on_a_curved_boundary(problem):
    search = GridSearchCV(KernelPLS(5, gamma=0.05), {"kernel": ["linear", "rbf"]}, cv=4).fit(*problem)
    assert search.best_params_ == {"kernel": "rbf"}


@pytest.mark.parametrize(
    "text", [random_text(3000, gc=0.65), "GAA" * 100 + "N" + "A" * 300 + "C" * 300], ids=["random", "extreme"]
)
def test_sliding_scores_every_stop_free_window_as_the_equation_does(model, text):
    text = "N" * dna.MARGIN + text + "N" * dna.MARGIN
    strand, machine = Strand(dna.encode(text)), model.windows.machine
    windows = model.sliding_scorer(strand.bases, *strand.open_stretches(WINDOW))
    starts = [
        s
        for first, end in zip(windows.starts, windows.ends, strict=True)
        for s in range(first, end - WINDOW + 1, 3)
    ]

    def is_open(window):
        return "N" not in window and not {window[i : i + 3] for i in range(0, WINDOW, 3)} & {
            "TAA",
            "TAG",
            "TGA",
        }

    assert sorted(starts) == [s for s in range(len(text) - WINDOW) if is_open(text[s : s + WINDOW])]
    rows = np.array([features_of(text[s : s + WINDOW], model.fragments.features) for s in starts])
    literal = (
        rbf_kernel(rows.astype(float) * machine.scales, machine.centres, gamma=1) @ machine.weights
        + machine.intercept
    )
    np.testing.assert_allclose(windows.scores, literal, atol=2e-3)
    np.testing.assert_allclose(machine(rows), literal, atol=2e-3)


def test_windows_merge_only_where_they_overlap_in_one_frame():
    starts = np.array([0, 3, 93, 189, 192, 4])
    regions = merge_windows(Seeds(starts, np.zeros(6), None), np.array([0.6, 0.9, 0.6, 0.7, 0.1, 0.8]), 0.5)
    assert list(zip(*regions[:3], strict=True)) == [(0, 189, 0.9), (189, 285, 0.7), (4, 100, 0.8)]


def test_a_row_gets_the_same_bits_in_any_batch():
    random = np.random.default_rng(0)
    rows, weights, biases = (
        random.normal(size=shape).astype(np.float32) for shape in ((50, 43), (43, 64), 64)
    )
    whole = affine(rows, weights, biases)
    np.testing.assert_allclose(whole, rows @ weights + biases, atol=1e-4)
    assert (affine(rows[7:10], weights, biases) == whole[7:10]).all()
