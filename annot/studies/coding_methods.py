"""Song et al.'s eight classifiers, which take standardised Z-curve features, and the Markov chain."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC

from annot.arrays import Array
from annot.coding.kpls import KernelPLS
from annot.studies.markov import log_odds
from annot.studies.protocol import Examples, Method, Settings, fixed

# γ is in units of 1 / features, so that one grid serves every feature set.
_GAMMAS = fixed(*({"gamma": gamma} for gamma in (0.03, 0.1, 0.3, 1)))
_MOST_FOR_EVIDENCE = 400


def _signs(examples: Examples) -> Array:
    return np.asarray(2.0 * examples.labels - 1)


def fda(training: Examples, inputs: Array, _: Sequence[float]) -> Array:
    fitted = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(training.inputs, training.labels)
    return np.array([fitted.decision_function(inputs)])


def least_squares(training: Examples, inputs: Array, _: Sequence[float]) -> Array:
    return np.array([LinearRegression().fit(training.inputs, _signs(training)).predict(inputs)])


def ridge(training: Examples, inputs: Array, alphas: Sequence[float]) -> Array:
    return np.array([Ridge(alpha).fit(training.inputs, _signs(training)).predict(inputs) for alpha in alphas])


def linear_pls(training: Examples, components: int) -> KernelPLS:
    """With the unit vectors as centres, the weights of the centres are the features' coefficients."""
    centres = np.eye(training.inputs.shape[1])
    return KernelPLS(components, kernel="linear", centres=centres).fit(training.inputs, training.labels)


def pls(training: Examples, inputs: Array, components: Sequence[int]) -> Array:
    return linear_pls(training, max(components)).staged_decision_function(inputs)[np.subtract(components, 1)]


def kpls(training: Examples, inputs: Array, components: Sequence[int], gamma: float) -> Array:
    fitted = KernelPLS(max(components), gamma=gamma / inputs.shape[1]).fit(training.inputs, training.labels)
    return fitted.staged_decision_function(inputs)[np.subtract(components, 1)]


def _rbf(training: Examples, inputs: Array, gamma: float) -> tuple[Array, Array]:
    gamma /= inputs.shape[1]
    return rbf_kernel(training.inputs, gamma=gamma), rbf_kernel(inputs, training.inputs, gamma=gamma)


def kfda(training: Examples, inputs: Array, alphas: Sequence[float], gamma: float) -> Array:
    """Fisher's direction with a penalty on its norm is that of kernel ridge regression on the labels.

    The threshold lies midway between the two classes' means.
    """
    gram, cross = _rbf(training, inputs, gamma)
    centerer, signs = KernelCenterer().fit(gram), _signs(training)
    gram, cross = centerer.transform(gram, copy=False), centerer.transform(cross, copy=False)
    middle = (gram[training.labels].mean(axis=0) + gram[~training.labels].mean(axis=0)) / 2
    fits = (KernelRidge(alpha, kernel="precomputed").fit(gram, signs - signs.mean()) for alpha in alphas)
    return np.array([fitted.predict(cross - middle) for fitted in fits])


def svm_scores(gram: Array, labels: Array, cross: Array, penalties: Sequence[float]) -> Array:
    fits = (SVC(C=penalty, kernel="precomputed").fit(gram, labels) for penalty in penalties)
    return np.array([fitted.decision_function(cross) for fitted in fits])


def svm(training: Examples, inputs: Array, penalties: Sequence[float], gamma: float) -> Array:
    gram, cross = _rbf(training, inputs, gamma)
    return svm_scores(gram, training.labels, cross, penalties)


def gaussian_process(
    training: Examples, inputs: Array, _: Sequence[float], variance: float, gamma: float
) -> Array:
    kernel = ConstantKernel(variance) * RBF(np.sqrt(inputs.shape[1] / (2 * gamma)))
    fitted = GaussianProcessClassifier(kernel, optimizer=None).fit(training.inputs, training.labels)
    return np.array([fitted.predict_proba(inputs)[:, 1] - 0.5])


def _by_evidence(training: Examples) -> list[Settings]:
    """The Gaussian process sets its own kernel, by marginal likelihood on a sample."""
    few, size = training.sample(_MOST_FOR_EVIDENCE), np.sqrt(training.inputs.shape[1])
    start = ConstantKernel(30, (0.1, 1e4)) * RBF(2 * size, (size / 4, 20 * size))
    kernel = GaussianProcessClassifier(start).fit(few.inputs, few.labels).kernel_
    return [{"variance": kernel.k1.constant_value, "gamma": (size / kernel.k2.length_scale) ** 2 / 2}]


ON_FEATURES = {
    "fda": Method(fda),
    "ls": Method(least_squares),
    "ridge": Method(ridge, "alpha", (3000, 1000, 300, 100, 30, 10, 1)),
    "pls": Method(pls, "components", range(1, 16)),
    "kfda": Method(kfda, "alpha", (3, 0.5, 0.1), _GAMMAS),
    "kpls": Method(kpls, "components", range(1, 21), _GAMMAS),
    "svm": Method(svm, "C", (1, 4, 16), _GAMMAS),
    "gp": Method(gaussian_process, grid=_by_evidence),
}
ON_BASES = {"markov": Method(partial(log_odds, order=5, periods=(3, 1)), "pseudocount", (8, 4, 2, 1, 0.5))}
METHODS = ON_FEATURES | ON_BASES
