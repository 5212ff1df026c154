"""Fit a KPLS machine with few centres."""

from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.coding.kpls import KernelPLS
from annot.coding.machine import Machine

_GAMMAS = (0.125, 0.25, 0.5, 1)  # times 1 / features, on standardised features
_MOST_COMPONENTS = 40
_BATCH = 512


class Labelled(NamedTuple):
    features: Array
    labels: Array


class Settings(NamedTuple):
    gamma: float
    components: int


def fit_machine(
    training: Labelled, validation: Labelled, centres: int, steps: int = 8_000
) -> tuple[Machine, Settings]:
    """Choose γ and the number of latent variables on the validation fragments. Rows come shuffled."""
    scales = (
        1
        / (training.features.std(axis=0) + np.float32(1e-3))
        / np.sqrt(np.float32(training.features.shape[1]))
    )
    rows, checks = training.features * scales, validation.features * scales
    few = slice(10_000)
    trials = [
        KernelPLS(_MOST_COMPONENTS, gamma=_GAMMAS[0], centres=centres).fit(rows[few], training.labels[few])
    ]
    trials += [
        KernelPLS(_MOST_COMPONENTS, gamma=g, centres=trials[0].centres_).fit(rows[few], training.labels[few])
        for g in _GAMMAS[1:]
    ]
    start = min(trials, key=lambda trial: _errors(trial, checks[few], validation.labels[few]).min())

    gamma = float(start.get_params()["gamma"])
    root = np.float32(np.sqrt(gamma))
    steps = min(steps, 12 * len(rows) // _BATCH)
    stretch, moved = _refine(
        rows * root, 2 * training.labels.astype(np.float32) - 1, start.centres_ * root, steps
    )
    scales = scales * root * stretch
    kpls = KernelPLS(_MOST_COMPONENTS, gamma=1, centres=moved).fit(
        training.features * scales, training.labels
    )
    best = int(np.argmin(_errors(kpls, validation.features * scales, validation.labels)))
    machine = Machine(
        scales, moved, kpls.coef_path_[best].astype(np.float32), float(kpls.intercept_path_[best])
    )
    return machine, Settings(gamma, best + 1)


def _errors(kpls: KernelPLS, rows: Array, labels: Array) -> Array:
    """The squared hinge loss after each latent variable."""
    return np.square(np.maximum(1 - kpls.staged_decision_function(rows) * (2 * labels - 1), 0)).mean(axis=1)  # type: ignore[no-any-return]


def _refine(rows: Array, targets: Array, centres: Array, steps: int) -> tuple[Array, Array]:
    """Move the centres, and stretch each feature, by Adam on the squared error that KPLS minimises.

    A few dozen centres placed this way do the work of several hundred from k-means.
    """
    mean = rows.mean(axis=0)
    centres = (centres - mean).astype(np.float32)
    stretch, weights, bias = np.ones_like(mean), np.zeros(len(centres), np.float32), np.zeros(1, np.float32)
    parameters, rates = (centres, stretch, weights, bias), (0.003, 0.01, 0.03, 0.01)
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    random = np.random.default_rng(0)
    for step in range(1, steps + 1):
        drawn = random.integers(len(rows), size=_BATCH)
        raw = rows[drawn] - mean
        x = raw * stretch
        kernels = np.exp(
            2 * x @ centres.T - np.square(x).sum(axis=1, keepdims=True) - np.square(centres).sum(axis=1)
        )
        errors = (kernels @ weights + bias - targets[drawn]) / _BATCH
        pulls = 2 * errors[:, None] * weights * kernels
        slopes = (
            pulls.T @ x - pulls.sum(axis=0)[:, None] * centres,
            ((pulls @ centres - pulls.sum(axis=1, keepdims=True) * x) * raw).sum(axis=0),
            errors @ kernels,
            errors.sum(keepdims=True),
        )
        pace = min(1, 2 * (1 - step / steps)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for parameter, rate, slope, (first, second) in zip(parameters, rates, slopes, moments, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope * slope - second)
            parameter -= rate * pace * first / (np.sqrt(second) + 1e-9)
    return stretch, centres + mean * stretch
