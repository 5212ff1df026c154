"""The odds that a fragment of any length is coding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array, Bases, require, require_array
from annot.coding.machine import Machine
from annot.coding.zcurve import FEATURES, SELECTED, ZCurve

SHORTEST = 21
LONGEST = 600  # calibration goes this far; longer fragments are scored whole and calibrated as this long
# Song et al.'s nine lengths, and one for their class of longer exons.
LENGTHS = np.array([21, 30, 42, 63, 87, 108, 129, 162, 192, 330])
CLASS_STARTS = np.append(SHORTEST, np.ceil(np.sqrt(LENGTHS[:-1] * LENGTHS[1:]))).astype(int)


def calibration_terms(scores: Array, lengths: Array, typical_length: int) -> Array:
    stretch = np.log(np.minimum(lengths, LONGEST) / typical_length)
    return np.column_stack([np.ones(len(scores)), scores, stretch, scores * stretch])


@dataclass(frozen=True)
class FragmentModel:
    """One KPLS machine per length class, on the 93′ features."""

    features: Array
    pls_coefficients: Array  # of all 252 features, per length class: how `features` were chosen
    machines: tuple[Machine, ...]
    calibrations: Array  # per class, the weights of `calibration_terms`

    def __post_init__(self) -> None:
        require_array("features", self.features, np.int64, SELECTED)
        require(self.features.min() >= 0 and self.features.max() < len(FEATURES), "a feature is unknown")
        require_array("pls_coefficients", self.pls_coefficients, np.float32, len(LENGTHS), len(FEATURES))
        require(len(self.machines) == len(LENGTHS), f"there must be {len(LENGTHS)} length classes")
        require_array("calibrations", self.calibrations, np.float64, len(LENGTHS), 4)

    @cached_property
    def zcurve(self) -> ZCurve:
        return ZCurve(self.features)

    def logits(self, bases: Bases, starts: Array, ends: Array) -> Array:
        """Log odds, at even prior odds, for stop-free fragments that start on a codon. NaN below SHORTEST."""
        logits = np.full(len(starts), np.nan, np.float32)
        classes = np.searchsorted(CLASS_STARTS, ends - starts, side="right") - 1
        for index, machine in enumerate(self.machines):
            rows = np.flatnonzero(classes == index)
            if len(rows):
                scores = machine(self.zcurve(bases, starts[rows], ends[rows]))
                terms = calibration_terms(scores, ends[rows] - starts[rows], LENGTHS[index])
                logits[rows] = (terms * self.calibrations[index]).sum(axis=1)
        return logits
