"""Logistic regression with a combined oligo kernel, in the primal, straight into a folded table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from annot.arrays import Array, sigmoid


class Oligo(NamedTuple):
    """One term of the kernel: words of length k, whose weights `mixing` spreads over the table's rows."""

    k: int
    mixing: Array


def smoothing(rows: int, sigma: float, scale: float) -> Array:
    """The Gaussians of Mersch et al.'s equation 1, scaled so that a weight's prior spread is `scale`."""
    centres = np.arange(0, rows, max(int(sigma), 1))
    bumps = np.exp(-0.5 * np.square((np.arange(rows)[:, None] - centres) / sigma))
    return np.asarray(scale * bumps / np.linalg.norm(bumps, axis=1, keepdims=True))


def design_matrix(cells: Array, bounds: Array, size: int) -> csr_array:
    """Example i reads cells[bounds[i] : bounds[i + 1]] of a flattened table."""
    return csr_array(
        (np.ones(len(cells), np.float32), cells.astype(np.int32), bounds.astype(np.int32)),
        (len(bounds) - 1, size),
    )


def fit_table(
    design: csr_array,
    labels: Array,
    weights: Array,
    offsets: Array | float,
    terms: Sequence[Oligo],
    iterations: int = 40,
) -> tuple[Array, float]:
    """The table and intercept. A row has a cell per word of the longest k, and a last one for unknown words."""
    rows, longest = len(terms[0].mixing), max(term.k for term in terms)
    sizes = [term.mixing.shape[1] * 4**term.k for term in terms]
    # The same words recur in every example; centring them spares L-BFGS most of its steps.
    average = (weights * labels).astype(np.float32) @ design / (weights @ labels)

    def fold(parameters: Array) -> Array:
        table = np.zeros((rows, 4**longest + 1), np.float32)
        for (k, mixing), part in zip(terms, np.split(parameters, np.cumsum(sizes)), strict=False):
            table[:, :-1] += np.repeat(mixing @ part.reshape(-1, 4**k), 4 ** (longest - k), axis=1)
        return table

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        table = fold(parameters).ravel()
        logits = design @ table + (parameters[-1] - average @ table) + offsets
        errors = (weights * (sigmoid(logits) - labels)).astype(np.float32)
        by_cell = (errors @ design - errors.sum() * average).reshape(rows, -1)[:, :-1]
        slopes = [(mixing.T @ by_cell.reshape(rows, 4**k, -1).sum(axis=2)).ravel() for k, mixing in terms]
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + 0.5 * parameters[:-1] @ parameters[:-1]
        return float(loss), np.append(np.concatenate(slopes) + parameters[:-1], errors.sum())

    start = np.zeros(sum(sizes) + 1)
    fitted = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations}
    ).x
    table = fold(fitted)
    return table, float(fitted[-1] - average @ table.ravel())
