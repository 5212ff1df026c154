"""Fit each oligo length's σ by gradient ascent on kernel-target alignment (Igel et al. 2007)."""

import numpy as np
from scipy.optimize import minimize

from annot.arrays import Array, Bases
from annot.splicing.oligo import gaussians, lag_sums

_FIRST_SIGMA = 10.0
_SMALLEST_SIGMA = 0.25  # already counts exact positions only


def alignment(
    windows: Bases, signs: Array, lengths: Array, log_sigmas: Array, centring: float
) -> tuple[float, Array]:
    """The cosine between the combined kernel and yyᵀ, and its gradient in log σ.

    `centring` is the share of the mean that is first taken from the windows' features and labels. At 0, as in
    the paper, what all windows share drives the short oligos' σ to zero; at 1 every σ comes out wide.
    """

    def centred(matrix: Array) -> Array:
        matrix = matrix - centring * matrix.mean(axis=0)
        return np.asarray(matrix - centring * matrix.mean(axis=1, keepdims=True))

    sigmas, width = np.exp(log_sigmas), windows.shape[1]
    by_lag = gaussians(sigmas, width)
    slopes_by_lag = by_lag * np.arange(width) ** 2 / (2 * sigmas[:, None] ** 2)
    sums = lag_sums(windows, windows, np.tile(lengths, 2), np.vstack([by_lag, slopes_by_lag]))
    raw, raw_slopes = np.split(sums, 2, axis=2)
    own = np.maximum(np.einsum("iik->ik", raw), 1e-12)
    scales, own_slopes = own**-0.5, np.einsum("iik->ik", raw_slopes) / own

    gram = centred(np.einsum("ijk,ik,jk->ij", raw, scales, scales))
    target = centred(np.outer(signs, signs))
    target /= max(np.linalg.norm(target), 1e-12)
    size = max(np.linalg.norm(gram), 1e-12)
    value = (gram * target).sum() / size

    by_entry = centred(target - value * gram / size) / size
    slopes = raw_slopes - raw * own_slopes[:, None, :]  # by symmetry, one side stands for both norms
    return float(value), np.einsum("ij,ijk,ik,jk->k", by_entry, slopes, scales, scales)


def fit_sigmas(windows: Bases, signs: Array, lengths: Array, centring: float, steps: int = 8) -> Array:
    def loss(log_sigmas: Array) -> tuple[float, Array]:
        value, gradient = alignment(windows, signs, lengths, log_sigmas, centring)
        return -100 * value, -100 * gradient  # in percent, so that the first step is of a useful size

    bounds = [(np.log(_SMALLEST_SIGMA), np.log(windows.shape[1]))] * len(lengths)
    start = np.full(len(lengths), np.log(_FIRST_SIGMA))
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": steps})
    return np.asarray(np.exp(fitted.x))
