"""The two logistic fits behind the activity model's tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from annot.arrays import Array, sigmoid
from annot.splicing.octamers import OLIGO, OLIGOS

FILTERS = 48


class Block(NamedTuple):
    """Features with their prior: the features' weights are `basis` times standard normal parameters."""

    design: sparse.csr_array
    basis: sparse.csr_array


def oligo_basis(longest: int, spreads: Sequence[float]) -> sparse.csr_array:
    """The combined oligo kernel on a table of words: each k-mer inside a word adds its own weight.

    spreads[k - 1] is the prior spread of a k-mer's weight. The last row, for unknown words, is empty.
    """
    words, terms = np.arange(4**longest), []
    for k, spread in enumerate(spreads, 1):
        places = longest - k + 1
        kmers = (words[:, None] >> 2 * np.arange(places)) % 4**k
        cells = (np.full(kmers.size, spread / places), (np.repeat(words, places), kmers.ravel()))
        terms.append(sparse.csr_array(cells, (4**longest + 1, 4**k)))
    return sparse.hstack(terms, "csr")


def _cross_entropy(logits: Array, labels: Array) -> tuple[float, Array]:
    """The loss, and its slope in each logit. Labels may be fractions."""
    return (np.logaddexp(0, logits) - labels * logits).sum(), (sigmoid(logits) - labels).astype(np.float32)


def fit_kernel_machine(
    blocks: Sequence[Block], labels: Array, offsets: Array | float = 0.0, iterations: int = 100
) -> tuple[list[Array], Array]:
    """Logistic regression in the primal. Returns each block's table, and the fitted logits."""
    design = sparse.hstack([block.design for block in blocks], "csr", np.float32)
    basis = sparse.block_diag([block.basis for block in blocks], "csr")
    average = np.full(len(labels), 1 / len(labels), np.float32) @ design  # Centring speeds L-BFGS up.

    def logits(parameters: Array) -> Array:
        table = (basis @ parameters[1:]).astype(np.float32)
        return np.asarray(design @ table + (parameters[0] - average @ table) + offsets)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        loss, errors = _cross_entropy(logits(parameters), labels)
        slopes = (errors @ design - errors.sum() * average) @ basis + parameters[1:]
        return loss + 0.5 * float(parameters[1:] @ parameters[1:]), np.append(errors.sum(), slopes)

    start = np.zeros(basis.shape[1] + 1)
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    bounds = np.cumsum([block.basis.shape[0] for block in blocks])[:-1]
    return np.split(basis @ fitted.x[1:], bounds), logits(fitted.x)


class Task(NamedTuple):
    """One source of labels for `fit_filters`."""

    octamers: sparse.csr_array
    labels: Array
    offsets: Array  # what all but the octamers adds to each logit


def fit_filters(tasks: Sequence[Task], seed: int, iterations: int = 300) -> list[Array]:
    """An octamer table per task, as a weighted sum of motif filters that the tasks share.

    A filter is a weight matrix whose score counts, squared, once it passes zero. Related words share
    evidence through it, which the oligo kernel allows only where they share a substring.
    """
    digits = (np.arange(OLIGOS)[:, None] >> 2 * np.arange(OLIGO)) & 3
    inputs = np.eye(4, dtype=np.float32)[digits].reshape(OLIGOS, -1) - 0.25
    inputs = np.column_stack([inputs, np.ones(OLIGOS, np.float32)])
    designs = [task.octamers[:, :OLIGOS] for task in tasks]
    # Each task has a free intercept, and a free term for the exon's length, which also centres its table.
    nuisances = [np.column_stack([np.ones(d.shape[0]), _standard(d.sum(axis=1))]) for d in designs]
    shapes = ((inputs.shape[1], FILTERS), (FILTERS, 1), (FILTERS, len(tasks)), (len(tasks), 2))
    spreads = (0.2, 0.16, 0.08, 0.3)  # of the matrices, the shared weights, each task's own, the free terms
    bounds = np.cumsum([rows * columns for rows, columns in shapes])

    def forward(parameters: Array) -> tuple[Array, Array, Array, Array]:
        matrices, shared, own, free = (
            (spread * part.reshape(shape)).astype(np.float32)
            for spread, part, shape in zip(spreads, np.split(parameters, bounds), shapes, strict=False)
        )
        hidden = np.maximum(inputs @ matrices, 0)
        tables = (hidden * hidden) @ (shared + own)
        return hidden, shared + own, np.ascontiguousarray((tables - tables.mean(axis=0)).T), free

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        hidden, weights, tables, free = forward(parameters)
        penalised = np.where(np.arange(len(parameters)) < bounds[2], parameters, 0)
        loss, by_table, by_free = (
            0.5 * float(penalised @ penalised),
            np.empty_like(tables),
            np.empty_like(free),
        )
        for i, task in enumerate(tasks):
            logits = designs[i] @ tables[i] + nuisances[i] @ free[i] + task.offsets
            task_loss, errors = _cross_entropy(logits, task.labels)
            loss, by_table[i], by_free[i] = loss + task_loss, errors @ designs[i], errors @ nuisances[i]
        by_table -= by_table.mean(axis=1, keepdims=True)
        by_weights = (by_table @ (hidden * hidden)).T
        hidden *= by_table.T @ (2 * weights.T)
        slopes = (inputs.T @ hidden, by_weights.sum(axis=1), by_weights, by_free)
        return loss, penalised + np.concatenate([a * b.ravel() for a, b in zip(spreads, slopes, strict=True)])

    start = np.zeros(bounds[-1])
    start[: bounds[1]] = np.random.default_rng(seed).normal(size=bounds[1])
    start[bounds[0] - FILTERS : bounds[0]] = -1  # Filters begin by passing a minority of words.
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    return [np.append(table, 0.0) for table in forward(fitted.x)[2]]


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean()) / max(values.std(), 1e-3))
