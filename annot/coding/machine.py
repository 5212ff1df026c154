"""A fitted RBF kernel machine on Z-curve features, as plain arrays."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array, require, require_array
from annot.coding.zcurve import SELECTED
from annot.compiled import inlined, summing_kernel
from annot.network import affine

_TAYLOR = tuple(np.float32(1 / math.factorial(power)) for power in range(5, -1, -1))


@dataclass(frozen=True)
class Machine:
    """f(x) = intercept + Σ_j weights[j]·exp(-‖scales·x - centres[j]‖²), so √γ is part of `scales`."""

    scales: Array
    centres: Array
    weights: Array
    intercept: float

    def __post_init__(self) -> None:
        require_array("scales", self.scales, np.float32, SELECTED)
        require_array("centres", self.centres, np.float32, None, SELECTED)
        require_array("weights", self.weights, np.float32, len(self.centres))
        require(0 < len(self.centres) <= 4096, "a kernel machine has 1 to 4,096 centres")

    @cached_property
    def centre_norms(self) -> Array:
        return np.square(self.centres, dtype=np.float64).sum(axis=1).astype(np.float32)  # type: ignore[no-any-return]

    @cached_property
    def _doubled_centres(self) -> Array:
        return np.ascontiguousarray(2 * self.centres.T)

    def __call__(self, features: Array) -> Array:
        scaled = features * self.scales
        closeness = affine(scaled, self._doubled_centres, -self.centre_norms)
        return _sum_kernels(scaled, closeness, self.weights) + np.float32(self.intercept)


@inlined
def decay(distance: np.float32) -> np.float32:
    """exp(-distance) to about 1e-6, as (exp(-distance / 32))³². The library's exp does not vectorise."""
    x = min(distance, np.float32(30)) * np.float32(-1 / 32)
    a5, a4, a3, a2, a1, a0 = _TAYLOR
    value = ((((a5 * x + a4) * x + a3) * x + a2) * x + a1) * x + a0
    for _ in range(5):
        value *= value
    return value


@summing_kernel
def _sum_kernels(scaled: Array, closeness: Array, weights: Array) -> Array:
    """Σ_j weights[j]·exp(-‖x - c_j‖²) for each row x, given closeness = 2x·c_j - ‖c_j‖²."""
    sums = np.empty(len(scaled), np.float32)
    for row in range(len(scaled)):
        norm = total = np.float32(0)
        for column in range(scaled.shape[1]):
            norm += scaled[row, column] * scaled[row, column]
        for centre in range(len(weights)):
            total += weights[centre] * decay(norm - closeness[row, centre])
        sums[row] = total
    return sums
