"""Everything that a model knows about splicing enhancers and silencers."""

from dataclasses import dataclass

import numpy as np

from annot.arrays import Array, require, require_array
from annot.splicing.activity import ActivityModel
from annot.splicing.folded import FoldedSvm
from annot.splicing.windows import WINDOW, SiteMatrices

_SHARES = np.linspace(0, 1, 1001)


@dataclass(frozen=True, eq=False)
class Percentiles:
    """How a score is spread over the hexamers of the training exons."""

    quantiles: Array

    def __post_init__(self) -> None:
        require_array("the quantiles", self.quantiles, np.float64, len(_SHARES))
        require((np.diff(self.quantiles) >= 0).all(), "the quantiles do not rise")

    @classmethod
    def of(cls, scores: Array) -> "Percentiles":
        return cls(np.quantile(scores[np.isfinite(scores)], _SHARES))

    def shares_below(self, scores: Array) -> Array:
        return np.asarray(np.interp(scores, self.quantiles, _SHARES))

    def score_at(self, share: float) -> float:
        """The ends are open, so that a threshold of 0 passes scores lower than any seen in training."""
        return float(np.interp(share, _SHARES[1:-1], self.quantiles[1:-1], -np.inf, np.inf))


@dataclass(frozen=True, eq=False)
class EnhancerModel:
    svm: FoldedSvm
    site_matrices: SiteMatrices
    activity: ActivityModel
    svm_percentiles: Percentiles  # over RESCUE-ESE hexamers only
    prominence_percentiles: Percentiles
    enhancer_prominence: float  # the default thresholds: at least this for an enhancer,
    silencer_prominence: float  # and at most this for a silencer

    def __post_init__(self) -> None:
        require(self.svm.width == WINDOW, f"the enhancer SVM's windows are not {WINDOW} bases wide")
        require(
            self.silencer_prominence <= self.enhancer_prominence, "the element thresholds are out of order"
        )
