"""Fit, calibrate and threshold the small networks."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.neural_network import MLPClassifier

from annot.arrays import Array, sigmoid
from annot.network import Network

_STEPS = 10_000
_BATCH = 256
_AVERAGED = 8


class Examples(NamedTuple):
    rows: Array
    labels: Array
    weights: Array
    held_out: Array

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "Examples":
        return Examples(*(column[chosen] for column in self))


def thin_negatives(labels: Array, logits: Array, always_from: float, seed: int = 0) -> tuple[Array, Array]:
    """Rows to keep, and the weights that make up for dropping most of the easy negatives."""
    chances = np.where(labels, 1, np.clip(sigmoid(logits) / always_from, 0.05, 1))
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(labels)) < chances)
    return kept, 1 / chances[kept]


def fit_network(examples: Examples, hidden: tuple[int, ...] = (64,), penalty: float = 0.02) -> Network:
    """Fit on the rows that are not held out, and calibrate on the others."""
    rows, labels, weights, _ = examples.take(~examples.held_out)
    means, spreads = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64) + 1e-3
    rows = ((rows - means) / spreads).astype(np.float32)
    # The same prior for any amount of data: scikit-learn's alpha is per batch.
    alpha = penalty * 100_000 / len(rows)
    mlp = MLPClassifier(
        hidden, alpha=alpha, batch_size=min(_BATCH, len(rows)), learning_rate_init=2e-3, random_state=0
    )
    random = np.random.default_rng(0)
    per_stage = min(_STEPS * _BATCH, 40 * len(rows)) // (2 * _AVERAGED)
    snapshots = []
    for _ in range(2 * _AVERAGED):
        drawn = random.integers(len(rows), size=per_stage)
        mlp.partial_fit(
            rows[drawn], labels[drawn], classes=[False, True], sample_weight=weights[drawn] / weights.mean()
        )
        snapshots.append([layer.copy() for layer in mlp.coefs_ + mlp.intercepts_])
    # Averaging the later snapshots cancels the noise of the constant learning rate.
    layers = [np.mean(layer, axis=0) for layer in zip(*snapshots[_AVERAGED:], strict=True)]
    matrices, biases = layers[: len(mlp.coefs_)], layers[len(mlp.coefs_) :]
    matrices[0], biases[0] = matrices[0] / spreads[:, None], biases[0] - (means / spreads) @ matrices[0]
    network = Network(
        tuple(m.astype(np.float32) for m in matrices), tuple(b.astype(np.float32) for b in biases)
    )
    return _calibrated(network, examples.take(examples.held_out))


def _calibrated(network: Network, held_out: Examples) -> Network:
    """Platt scaling. Two uncertain examples of each class keep it finite on a tiny or separable set."""
    logits = np.append(network(held_out.rows), [-2, -2, 2, 2])
    labels, weights = (
        np.append(held_out.labels, [0, 1, 0, 1]),
        np.append(held_out.weights, [4.4, 0.6, 0.6, 4.4]),
    )
    link = LogisticRegression(C=np.inf).fit(logits[:, None], labels, weights)
    return network.recalibrated(link.coef_[0, 0], link.intercept_[0])


def best_threshold(probabilities: Array, labels: Array, weights: Array, true_weight: float) -> float:
    """The threshold of highest F1, where `true_weight` includes the positives that have no row."""
    if not labels.any():
        return 0.5
    precision, recall, thresholds = precision_recall_curve(labels, probabilities, sample_weight=weights)
    recall = recall * weights[labels].sum() / true_weight
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    # F1 is flat near its peak, so the middle of the plateau is steadier than the peak itself.
    plateau = thresholds[f1 >= f1.max() - 0.004]
    return round(float(np.clip((plateau.min() + plateau.max()) / 2, 0.05, 0.95)), 2)


def agreement(right: float, called: float, true: float) -> dict[str, float]:
    shares = {"precision": (right, called), "recall": (right, true), "f1": (2 * right, called + true)}
    return {name: round(float(part / whole), 3) if whole else 0.0 for name, (part, whole) in shares.items()}
