"""The plots of `annot compare`."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from annot.studies.report import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY
from annot.studies.results import FALSE_POSITIVE_RATES, Outcome, Row, median_roc


def _values(rows: Sequence[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))


def coding_accuracy(rows: Sequence[Row]) -> Figure:
    """A panel per data set and feature set. The Markov chain, which has no features, is in each."""
    data_sets, methods = _values(rows, "data"), _values(rows, "method")
    feature_sets = [name for name in _values(rows, "features") if name] or [""]
    lengths = sorted({row["length"] for row in rows})
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(lengths)))
    figure = Figure((2 + 4.2 * len(feature_sets), 3.4 * len(data_sets)))
    panels = figure.subplots(len(data_sets), len(feature_sets), sharey=True, squeeze=False)
    handles = {}
    for (line, column), axes in np.ndenumerate(panels):
        data, features = data_sets[line], feature_sets[column]
        here = [row for row in rows if row["data"] == data and row["features"] in (features, "")]
        for rank, length in enumerate(lengths):
            if shown := [row for row in here if row["length"] == length]:
                shift = 0.5 * (rank + 0.5) / len(lengths) - 0.25
                handles[length] = axes.errorbar(
                    [methods.index(row["method"]) + shift for row in shown],
                    [row["accuracy"] for row in shown],
                    [row["accuracy_sd"] or 0 for row in shown],
                    fmt="o",
                    markersize=4,
                    elinewidth=0.8,
                    color=colours[rank],
                )
        axes.set_xticks(range(len(methods)), methods)
        axes.set_title(f"{data}, {features.replace('p', '′') or 'no'} features")
        axes.set_ylabel("" if column else "Accuracy, % (mean ± SD)")
        axes.grid(axis="y", alpha=0.3)
    longest_first = lengths[::-1]
    figure.legend(
        [handles[n] for n in longest_first], [f"{n} nt" for n in longest_first], loc="outside right center"
    )
    return figure


def ese_accuracy(rows: Sequence[Row]) -> Figure:
    figure = Figure((6.5, 1 + 0.24 * len(rows)))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        colour = BLUE if row["data"] == "motifs" else RED
        axes.plot([row["accuracy_q1"], row["accuracy_q3"]], [place, place], color=colour)
        axes.plot(row["accuracy_median"], place, "o", color=colour, markersize=4)
        larger = 100 * max(row["positives"], row["negatives"]) / (row["positives"] + row["negatives"])
        (chance,) = axes.plot(larger, place, "|", color=GREY, markersize=11)
    axes.set_yticks(range(len(rows)), [f"{row['data']}: {row['method']}" for row in rows])
    axes.set(xlabel="Accuracy, % (median and quartiles)", ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    figure.legend([chance], ["always guessing the larger class"], loc="outside upper right")
    return figure


def roc_curves(outcomes: Sequence[Outcome]) -> Figure:
    figure = Figure((6, 4.2))
    axes = figure.subplots()
    colours = cycle(("black", SKY, GREEN, ORANGE, BLUE, RED, PINK, GREY, "#8c6d31"))
    for outcome, colour in zip(outcomes, colours, strict=False):
        name = outcome.setting["method"]
        dashes = "-" if "oligo" in name else "--"
        axes.plot(FALSE_POSITIVE_RATES, median_roc(outcome.trials), dashes, color=colour, label=name, lw=1.2)
    axes.plot([0, 1], [0, 1], ":", color=GREY, lw=0.8)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1))
    axes.set_title(f"Median ROC curves of {len(outcomes[0].trials)} partitions")
    figure.legend(loc="outside right center")
    return figure
