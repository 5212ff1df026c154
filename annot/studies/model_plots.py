"""What a model has learnt, drawn as in the two papers' figures."""

from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from annot.arrays import Array
from annot.coding.fragments import FragmentModel
from annot.coding.zcurve import ANY_POSITION, FEATURES, NAMES, PUBLISHED, importances
from annot.splicing.folded import FoldedSvm
from annot.splicing.motifs import HEXAMER
from annot.splicing.windows import ACCEPTOR, DONOR, MOTIF_START, SiteMatrices
from annot.studies.report import BLUE, GREEN, GREY, ORANGE, RED

_NAMED_FEATURES, _RANKED, _IMAGED = 12, 10, 25
_OLIGO_LENGTHS = (3, 4, 5, 6)


class Ranking(NamedTuple):
    """The oligomers of one length, in falling order of the norm of their weight functions."""

    oligomers: list[str]
    norms: Array  # Mersch et al.'s equation 7, as a share of the largest
    functions: Array  # equation 5, as a share of the largest weight

    def peaks(self, count: int) -> Array:
        """The weight furthest from zero, for each of the first oligomers."""
        functions = self.functions[:count]
        return np.asarray(functions[np.arange(len(functions)), np.abs(functions).argmax(axis=1)])


def rankings(svm: FoldedSvm) -> dict[int, Ranking]:
    ranked = {}
    for length in np.intersect1d(svm.lengths, _OLIGO_LENGTHS).tolist():
        functions, names = svm.weight_functions(length), list(map("".join, product("ACGT", repeat=length)))
        norms = np.linalg.norm(functions, axis=1)
        order = np.argsort(-norms, kind="stable")
        ranked[length] = Ranking(
            [names[i] for i in order], norms[order] / norms.max(), functions[order] / np.abs(functions).max()
        )
    return ranked


def feature_rows(fragments: FragmentModel) -> list[dict[str, object]]:
    sizes = importances(fragments.pls_coefficients)
    return [
        {
            "feature": name,
            "coefficient": sizes[index] / sizes.max(),
            "in_93p": "published"
            if index in PUBLISHED
            else "chosen"
            if index in fragments.features
            else "no",
        }
        for index, name in enumerate(NAMES)
    ]


def pls_coefficients(fragments: FragmentModel) -> Figure:
    rows, figure = feature_rows(fragments), Figure((10, 3.8))
    sizes, kinds = (np.array([row[column] for row in rows]) for column in ("coefficient", "in_93p"))
    axes = figure.subplots()
    for kind, colour, label in (
        ("published", BLUE, "in 93′, named by Song et al."),
        ("chosen", RED, "in 93′, chosen for this model"),
        ("no", GREY, "not in 93′"),
    ):
        axes.bar(np.flatnonzero(kinds == kind), sizes[kinds == kind], 0.85, color=colour, label=label)
    named: list[int] = []
    for index in np.argsort(-sizes)[:_NAMED_FEATURES].tolist():
        if all(abs(index - other) > 3 for other in named):  # nearer labels would overprint
            named.append(index)
            axes.text(index, sizes[index] + 0.02, NAMES[index], rotation=90, ha="center", fontsize=8)
    groups = [
        (key, len(list(group)))
        for key, group in groupby(FEATURES, lambda f: (f.position == ANY_POSITION, len(f.prefix) + 1))
    ]
    widths = np.array([width for _, width in groups])
    edges = np.cumsum(widths) - 0.5
    axes.set_xticks(
        edges - widths / 2, [f"{size}{'*' if anywhere else ''}" for (anywhere, size), _ in groups]
    )
    axes.tick_params(axis="x", length=0)
    axes.vlines(edges[:-1], 0, 1.15, GREY, ":", lw=0.8)
    axes.set(xlim=(-2, len(NAMES)), ylim=(0, 1.15), ylabel="|PLS coefficient|, mean over length classes")
    axes.set_xlabel("The 252 Z-curve features by word length, per codon position or (*) regardless of it")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def oligomer_ranking(ranked: dict[int, Ranking]) -> Figure:
    figure = Figure((10, 3))
    panels = figure.subplots(1, len(ranked), squeeze=False)[0]
    for axes, (length, ranking) in zip(panels, ranked.items(), strict=True):
        colours = [RED if peak > 0 else BLUE for peak in ranking.peaks(_RANKED)]
        axes.barh(ranking.oligomers[:_RANKED], ranking.norms[:_RANKED], color=colours)
        axes.invert_yaxis()
        axes.set_title(f"{length}-mers")
        axes.tick_params(axis="y", labelfontfamily="monospace")
    figure.supxlabel(
        "Norm of the weight function. At its peak, red speaks for an enhancer and blue against.", fontsize=9
    )
    return figure


def oligomer_weights(ranked: dict[int, Ranking]) -> Figure:
    figure = Figure((10, 4.2))
    panels = figure.subplots(1, len(ranked), squeeze=False)[0]
    for axes, (length, ranking) in zip(panels, ranked.items(), strict=True):
        rows = np.argsort(-ranking.peaks(_IMAGED))
        left, right = np.array([0, ranking.functions.shape[1]]) - MOTIF_START - 0.5
        extent = (left, right, len(rows) - 0.5, -0.5)
        image = axes.imshow(
            ranking.functions[rows],
            "RdBu_r",
            aspect="auto",
            interpolation="nearest",
            vmin=-1,
            vmax=1,
            extent=extent,
        )
        axes.axvspan(-0.5, HEXAMER - 0.5, fill=False, linestyle=":", lw=0.6)
        axes.set_yticks(
            range(len(rows)), [ranking.oligomers[row] for row in rows], family="monospace", size=8
        )
        axes.set_title(f"{length}-mers")
    figure.colorbar(image, ax=panels, label="Weight; above 0 speaks for an enhancer", shrink=0.7, pad=0.02)
    figure.supxlabel(
        "Where the oligomer starts, from the first base of the middle hexamer (dotted)", fontsize=9
    )
    return figure


def splice_sites(matrices: SiteMatrices) -> Figure:
    figure = Figure((10, 3))
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[len(ACCEPTOR), len(DONOR)])
    sites = (
        ("3′ splice site: intron | exon", matrices.acceptor, ACCEPTOR),
        ("5′ splice site: exon | intron", matrices.donor, DONOR),
    )
    for axes, (title, log_odds, offsets) in zip(panels, sites, strict=True):
        shares = 2**log_odds / 4
        tops = np.cumsum(shares, axis=0)
        for letter, colour, share, top in zip("ACGT", (GREEN, BLUE, ORANGE, RED), shares, tops, strict=True):
            bars = axes.bar(offsets, share, 0.9, top - share, color=colour)
            axes.bar_label(bars, np.where(share > 0.08, letter, ""), label_type="center", color="white")
        axes.axvline(-0.5, color="black", lw=1.5)
        axes.set_xticks(offsets, [f"{offset + (offset >= 0):+}" for offset in offsets], size=7)
        axes.set(title=title, ylim=(0, 1), xlim=(offsets.start - 0.6, offsets.stop - 0.4))
    panels[0].set_ylabel("Share of each base")
    return figure
