"""The oligo-kernel SVM as a scikit-learn estimator. Scans use its `folded_` and never import this file."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from annot.arrays import Array, require
from annot.splicing.alignment import fit_sigmas
from annot.splicing.folded import FoldedSvm, descend, empty_table, first_rows, smoothers
from annot.splicing.oligo import LONGEST_OLIGO, gaussians, inverse_norms

PAPER_LENGTHS = (3, 4, 5, 6, 7, 8)


class OligoSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A soft-margin SVM with the normalised combined oligo kernel. Rows of X are windows of encoded bases.

    It trains on the folded table, not on a Gram matrix, so time and memory are linear in the windows.
    With `sigmas=None`, each σ is fitted by alignment on `alignment_size` of the training windows;
    `centring=0` gives the paper's plain alignment.
    """

    def __init__(
        self,
        lengths: Sequence[int] = PAPER_LENGTHS,
        sigmas: Sequence[float] | None = None,
        C: float = 1.0,
        centring: float = 0.2,
        alignment_size: int = 600,
        tol: float = 0.05,
        max_iter: int = 1000,
        random_state: int = 0,
    ) -> None:
        self.lengths = lengths
        self.sigmas = sigmas
        self.C = C
        self.centring = centring
        self.alignment_size = alignment_size
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        windows, y = validate_data(self, X, y, dtype=np.uint8, order="C")
        self.classes_, labels = np.unique(y, return_inverse=True)
        lengths, signs = np.array(self.lengths, np.int64), 2.0 * labels - 1
        require(len(self.classes_) == 2, "y must hold two classes")
        require(set(lengths) <= set(range(1, LONGEST_OLIGO + 1)), f"lengths must be 1 to {LONGEST_OLIGO}")
        require(self.C > 0, "C must be positive")
        rng = np.random.default_rng(self.random_state)
        if self.sigmas is None:
            sample = rng.permutation(len(windows))[: self.alignment_size]
            self.sigmas_ = fit_sigmas(windows[sample], signs[sample], lengths, self.centring)
        else:
            self.sigmas_ = np.array(self.sigmas, float)
            require(self.sigmas_.shape == lengths.shape, "sigmas needs one value per oligo length")
            require((self.sigmas_ > 0).all(), "sigmas must be positive")

        scales = inverse_norms(windows, lengths, gaussians(self.sigmas_, windows.shape[1]))
        coefficients = self._solve(windows, signs, scales, lengths, rng) * signs
        self.support_ = np.flatnonzero(coefficients)
        self.dual_coef_ = coefficients[self.support_]
        weights = (self.dual_coef_[:, None] * scales[self.support_] / len(lengths)).astype(np.float32)
        bias = float(coefficients.sum())
        self.folded_ = FoldedSvm(lengths, self.sigmas_, windows[self.support_], weights, bias)
        return self

    def _solve(
        self, windows: Array, signs: Array, scales: Array, lengths: Array, rng: np.random.Generator
    ) -> Array:
        rows, width = first_rows(lengths), windows.shape[1]
        table, alphas = empty_table(lengths, width), np.zeros(len(windows))
        problem = (windows, signs, scales, lengths, rows, smoothers(self.sigmas_, width), float(self.C))
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            if descend(table, alphas, rng.permutation(len(windows)), *problem, self.tol / 2) <= self.tol:
                return alphas
        warnings.warn("The oligo SVM did not converge; raise max_iter.", ConvergenceWarning, stacklevel=3)
        return alphas

    def decision_function(self, X: Array) -> Array:
        check_is_fitted(self)
        return self.folded_.score(validate_data(self, X, dtype=np.uint8, reset=False))

    def predict(self, X: Array) -> Array:
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])
