"""Array types, and the checks that keep a damaged model out of the compiled loops."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bases = NDArray[np.uint8]


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def require_array(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Raise ValueError unless `array` is finite and has this type and shape (None is any size)."""
    fits = array.ndim == len(shape) and all(
        want in (None, got) for want, got in zip(shape, array.shape, strict=True)
    )
    require(
        array.dtype == dtype and fits, f"{name} is {array.dtype}{array.shape}, not {np.dtype(dtype)}{shape}"
    )
    require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} holds values that are not finite")


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def count_overlaps(starts: Array, ends: Array, lows: Array, highs: Array) -> Array:
    """How many of the first intervals overlap each of the second."""
    return np.asarray(
        np.searchsorted(np.sort(starts), highs) - np.searchsorted(np.sort(ends), lows, side="right")
    )


def expand(firsts: Array, lasts: Array) -> tuple[Array, Array]:
    """Every (i, j) with firsts[i] <= j < lasts[i], in order."""
    counts = np.maximum(lasts - firsts, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts - np.cumsum(counts) + counts)[owners]
