"""Kernel partial least squares (Rosipal and Trejo 2001) as a scikit-learn classifier."""

from typing import Self

import numpy as np
from scipy.linalg import pinvh
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from annot.arrays import Array


class KernelPLS(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """PLS regression of the labels, as -1 and +1, on a kernel's feature space.

    `centres` is None for exact KPLS. A number (of k-means centres) or an array of centres C runs PLS on
    the Nyström features K(X, C)·K(C, C)^(-1/2) instead. Either way the decision function is
    K(x, centres_)·dual_coef_ + intercept_.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        kernel: str = "rbf",
        gamma: float | None = None,
        centres: int | Array | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.centres = centres
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"KernelPLS needs two classes, not {len(self.classes_)}")
        self.centres_ = self._choose_centres(X)
        similarities = self._similarities(X)
        means = similarities.mean(axis=0)
        similarities -= means
        # Whitening the features, and folding that back into the weights, multiplies by K(C, C)^-1.
        inverse = None if self.centres is None else pinvh(self._similarities(self.centres_))
        targets = 2.0 * labels - 1
        self.coef_path_ = _latent_path(similarities, inverse, targets - targets.mean(), self.n_components)
        self.intercept_path_ = targets.mean() - self.coef_path_ @ means
        self.dual_coef_, self.intercept_ = self.coef_path_[-1], self.intercept_path_[-1]
        return self

    def decision_function(self, X: Array) -> Array:
        return self.staged_decision_function(X)[-1]  # type: ignore[no-any-return]

    def staged_decision_function(self, X: Array) -> Array:
        """Row a is the decision function with a + 1 latent variables."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.coef_path_ @ self._similarities(X).T + self.intercept_path_[:, None])

    def predict(self, X: Array) -> Array:
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])

    def _choose_centres(self, X: Array) -> Array:
        if self.centres is None:
            return X
        if np.ndim(self.centres) == 0:
            means = MiniBatchKMeans(self.centres, n_init=1, random_state=self.random_state)
            return np.asarray(means.fit(X).cluster_centers_)
        return np.asarray(self.centres, np.float64)

    def _similarities(self, X: Array) -> Array:
        return np.asarray(
            pairwise_kernels(X, self.centres_, self.kernel, filter_params=True, gamma=self.gamma)
        )


def _latent_path(centred: Array, inverse: Array | None, targets: Array, components: int) -> Array:
    """The centres' weights after each latent variable.

    A latent variable t is the direction of greatest covariance with the residual, made orthogonal to
    the earlier ones. That equals NIPALS for one response, without deflating the kernel matrix.
    """
    latents = np.zeros((components, len(targets)))
    directions = np.zeros((components, centred.shape[1]))
    residual = targets.copy()
    for component in range(components):
        direction = residual.copy() if inverse is None else inverse @ (residual @ centred)
        latent = centred @ direction
        overlaps = latents[:component] @ latent
        latent -= overlaps @ latents[:component]
        direction -= overlaps @ directions[:component]
        size = np.linalg.norm(latent)
        if component == 0:
            negligible = 1e-11 * size
        if size <= negligible:  # the feature space is used up
            break
        latents[component], directions[component] = latent / size, direction / size
        residual -= (latents[component] @ residual) * latents[component]
    return np.cumsum(directions * (latents @ targets)[:, None], axis=0)
