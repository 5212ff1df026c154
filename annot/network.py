"""The small neural network that turns a row of evidence into log odds."""

from dataclasses import dataclass

import numpy as np

from annot.arrays import Array, require, require_array
from annot.compiled import summing_kernel

_BATCH = 1024  # rows whose hidden layers stay in the processor's cache


@dataclass(frozen=True)
class Network:
    """Affine layers with rectifiers between them. Input scaling and calibration are folded in."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    def __post_init__(self) -> None:
        require(0 < len(self.weights) == len(self.biases), "a network has a bias for each layer")
        width = None
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_array("a layer's weights", weights, np.float32, width, None)
            width = weights.shape[1]
            require_array("a layer's biases", biases, np.float32, width)
        require(width == 1, "a network has one output")

    def require_inputs(self, count: int) -> None:
        require(len(self.weights[0]) == count, f"a network takes {len(self.weights[0])} inputs, not {count}")

    def __call__(self, evidence: Array) -> Array:
        self.require_inputs(evidence.shape[1])
        logits = np.empty(len(evidence), np.float32)
        for first in range(0, len(evidence), _BATCH):
            layer = np.ascontiguousarray(evidence[first : first + _BATCH], np.float32)
            for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
                layer = np.maximum(affine(layer, weights, biases), 0)
            logits[first : first + _BATCH] = _dot_rows(layer, self.weights[-1].ravel()) + self.biases[-1]
        return logits

    def recalibrated(self, slope: float, intercept: float) -> "Network":
        weights = np.float32(slope) * self.weights[-1]
        biases = np.float32(slope) * self.biases[-1] + np.float32(intercept)
        return Network((*self.weights[:-1], weights), (*self.biases[:-1], biases))


@summing_kernel
def _dot_rows(rows: Array, weights: Array) -> Array:
    results = np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        total = np.float32(0)
        for i in range(len(weights)):
            total += rows[row, i] * weights[i]
        results[row] = total
    return results


@summing_kernel
def affine(rows: Array, weights: Array, biases: Array) -> Array:
    """rows @ weights + biases. BLAS rounds a row differently by its place in the batch; this does not."""
    inputs, outputs = weights.shape
    results = np.empty((len(rows), outputs), np.float32)
    for row in range(len(rows)):
        for j in range(outputs):
            results[row, j] = biases[j]
        for i in range(0, inputs - 3, 4):
            k = np.uint64(i)
            one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
            a, b, c, d = rows[row, k], rows[row, k + one], rows[row, k + two], rows[row, k + three]
            for j in range(outputs):
                results[row, j] += (
                    a * weights[k, j]
                    + b * weights[k + one, j]
                    + c * weights[k + two, j]
                    + d * weights[k + three, j]
                )
        for i in range(inputs - inputs % 4, inputs):
            a = rows[row, i]
            for j in range(outputs):
                results[row, j] += a * weights[i, j]
    return results
