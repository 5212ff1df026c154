"""The rows of results.tsv."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import wilcoxon
from sklearn.metrics import matthews_corrcoef, recall_score, roc_auc_score, roc_curve

from annot.arrays import Array
from annot.studies.protocol import Examples, Settings, Trial

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
_MEASURES = ("accuracy", "sensitivity", "specificity", "mcc")

Row = dict[str, Any]


class Outcome(NamedTuple):
    """One method's trials on one data set, in the order of the partitions."""

    setting: Mapping[str, Any]  # what names the row: data, method and so on
    examples: Examples
    trials: Sequence[Trial]


def measures(trial: Trial, balanced: bool) -> Array:
    """As in `_MEASURES`. Song et al.'s accuracy is `balanced`: the mean of sensitivity and specificity."""
    calls = trial.scores > 0
    rates = 100 * recall_score(trial.labels, calls, labels=[True, False], average=None)
    accuracy = rates.mean() if balanced else 100 * np.mean(calls == trial.labels)
    return np.array([accuracy, *rates, matthews_corrcoef(trial.labels, calls)])


def summarise(outcome: Outcome, reference: Outcome | None, *, balanced: bool) -> Row:
    """Means and spread over the partitions, and a test against a reference method on the same ones."""
    trials, labels = outcome.trials, outcome.examples.labels
    values = np.array([measures(trial, balanced) for trial in trials])
    row = {**outcome.setting, **dict(zip(_MEASURES, values.mean(axis=0).tolist(), strict=True))}
    row["auc"] = float(np.mean([roc_auc_score(trial.labels, trial.scores) for trial in trials]))
    row["accuracy_sd"] = float(values[:, 0].std(ddof=1)) if len(trials) > 1 else None
    for measure, quartiles in zip(_MEASURES, np.percentile(values, [25, 50, 75], axis=0).T, strict=True):
        row |= zip((f"{measure}_{name}" for name in ("q1", "median", "q3")), quartiles.tolist(), strict=True)
    row["wilcoxon_p"] = None
    if reference is not None and reference is not outcome:
        gaps = values[:, 0] - [measures(trial, balanced)[0] for trial in reference.trials]
        row["wilcoxon_p"] = float(wilcoxon(gaps).pvalue) if gaps.any() else 1.0
    return row | {
        "positives": int(labels.sum()),
        "negatives": int((~labels).sum()),
        "partitions": len(trials),
        "seconds": float(np.mean([trial.seconds for trial in trials])),
        "settings": Counter(_describe(trial.settings) for trial in trials).most_common(1)[0][0],
    }


def _describe(settings: Settings) -> str:
    return " ".join(
        f"{name}={','.join(f'{value:.4g}' for value in np.ravel(values))}"
        for name, values in settings.items()
    )


def median_roc(trials: Sequence[Trial]) -> Array:
    """The median sensitivity at each of FALSE_POSITIVE_RATES."""
    curves = [np.interp(FALSE_POSITIVE_RATES, *roc_curve(t.labels, t.scores)[:2]) for t in trials]
    return np.asarray(np.median(curves, axis=0))
