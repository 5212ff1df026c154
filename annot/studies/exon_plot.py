"""One exon with its coding score, splice sites and enhancers."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from annot.arrays import Array, sigmoid
from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.records import Span
from annot.jobs.chunks import Chunk, widen
from annot.jobs.exon_track import as_parts, called_exons
from annot.jobs.scanner import REACH
from annot.model import Model
from annot.splicing.calls import ElementOptions, Profile, call_enhancers, call_silencers
from annot.splicing.motifs import HEXAMER
from annot.splicing.windows import Exons
from annot.studies.report import BLUE, GREEN, GREY, ORANGE, PINK, RED

_WINDOW, _FLANK = 42, 100


class Exon(NamedTuple):
    span: Span
    strand: int
    gene: str
    has_acceptor: bool
    has_donor: bool


class ExonView:
    """The exon that fits `region` best: of `genes` by its overlap, or else the most probable candidate."""

    def __init__(self, model: Model, genome: Genome, genes: GeneModels | None, region: Span) -> None:
        self._model = model
        if genes is not None:
            self.exon = _annotated(genes, region)
            region = self.exon.span
        self._chunk = chunk = Chunk(genome, [widen(region, REACH, genome.lengths)])
        called = called_exons(chunk, model.exons.score(chunk.duplex, model.fragments, model.repeats), 0)
        parts, probabilities = as_parts(chunk, called), called.values["probability"]
        if genes is None:
            rows = np.flatnonzero((parts.starts < region.end) & (parts.ends > region.start))
            if not len(rows):
                raise AnnotError(
                    "The region has no candidate exon of up to 192 nt: give gene models with -a."
                )
            best = rows[probabilities[rows].argmax()]
            span = Span(region.sequence, int(parts.starts[best]), int(parts.ends[best]))
            self.exon = Exon(span, int(parts.strands[best]), "", True, True)
        span, strand = self.exon[:2]
        same = (parts.starts == span.start) & (parts.ends == span.end) & (parts.strands == strand)
        self.probability = float(probabilities[same][0]) if same.any() else None

        self._strand = chunk.duplex.strands[strand]
        edges = chunk.orient(strand, *chunk.positions(np.zeros(1, int), np.array([[span.start], [span.end]])))
        self._exons = Exons(self._strand.bases, *edges, *np.array(self.exon[3:])[:, None])
        self._shown = np.arange(edges[0][0] - _FLANK, edges[1][0] + _FLANK)

    @property
    def title(self) -> str:
        (sequence, start, end), strand, gene = self.exon[:3]
        place = f"{sequence}:{start + 1:,}-{end:,} ({'+' if strand > 0 else '−'}), {end - start:,} nt"
        verdict = "" if self.probability is None else f"probability {self.probability:.3f}"
        return ", ".join(filter(None, [gene, place, verdict]))

    def figure(self) -> Figure:
        figure = Figure((9, 5.6))
        panels = figure.subplots(3, sharex=True)
        for axes, draw in zip(panels, (self._coding, self._sites, self._enhancers), strict=True):
            axes.axvspan(self.exon.span.start + 0.5, self.exon.span.end + 0.5, color="#eeeeee", zorder=0)
            draw(axes)
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        panels[-1].set(xlim=self._x(self._shown[[0, -1]]), xlabel="Coordinate, 5′ to 3′; the exon is shaded")
        panels[-1].xaxis.set_major_formatter("{x:,.0f}")
        panels[-1].locator_params("x", nbins=6)
        figure.suptitle(self.title)
        return figure

    def _x(self, positions: Array) -> Array:
        """The 1-based coordinates of positions on the exon's strand."""
        forward, _ = self._chunk.orient(self.exon.strand, positions, positions + 1)
        return self._chunk.coordinates(np.zeros(1, int), forward) + 1

    def _coding(self, axes: Axes) -> None:
        for phase, colour in enumerate((BLUE, ORANGE, GREEN)):
            codons = self._shown[(self._shown - self._exons.starts[0]) % 3 == phase]
            starts = codons - _WINDOW // 2
            is_open = self._strand.enclosing_barriers(starts)[1] >= starts + _WINDOW
            scores = np.zeros(len(starts))
            starts = starts[is_open]
            scores[is_open] = sigmoid(
                self._model.fragments.logits(self._strand.bases, starts, starts + _WINDOW)
            )
            axes.plot(self._x(codons), scores, color=colour, lw=1.2, label=f"phase {phase}")
        axes.set(ylim=(-0.03, 1.03), ylabel=f"Coding probability\nof {_WINDOW} nt, at even odds")

    def _sites(self, axes: Axes) -> None:
        proposer = self._model.exons.witness.proposer
        for site, colour, marker in (proposer.acceptor, BLUE, ">"), (proposer.donor, RED, "<"):
            edges = np.intersect1d(site.plausible(self._strand), self._shown)
            places, scores = self._x(edges - 0.5), site.scores(self._strand, edges)
            axes.vlines(places, 0, scores, colour, lw=1)
            axes.plot(places, scores, marker, color=colour, label=site.kind)
        axes.axhline(0, color=GREY, lw=0.6)
        axes.set_ylabel("Splice sites,\nlog likelihood ratio")

    def _enhancers(self, axes: Axes) -> None:
        model = self._model.enhancers
        profile = Profile(model.activity, self._exons)
        starts, _, activities = profile.hexamers
        axes.plot(self._x(starts + (HEXAMER - 1) / 2), activities, color="black", lw=1, label="hexamer")
        for call, bottom, colour, label in (
            (call_enhancers, 0.93, GREEN, "enhancer"),
            (call_silencers, 0, PINK, "silencer"),
        ):
            elements = call(model, profile, ElementOptions())
            lefts, rights = self._x(elements.starts - 0.5), self._x(elements.ends - 0.5)
            axes.broken_barh(
                np.column_stack([lefts, rights - lefts]).tolist(),
                (bottom, 0.07),
                transform=axes.get_xaxis_transform(),
                facecolor=colour,
                label=label,
            )
        axes.axhline(0, color=GREY, lw=0.6)
        axes.margins(y=0.15)
        axes.set_ylabel("Activity: fall in\ninclusion if mutated")


def _annotated(genes: GeneModels, region: Span) -> Exon:
    exons = genes.parts("exon", [region])
    if not len(exons.starts):
        raise AnnotError(
            "The genes have no exon in the region: give another, or leave out -a for a prediction."
        )
    shared = np.minimum(exons.ends, region.end) - np.maximum(exons.starts, region.start)
    either = np.maximum(exons.ends, region.end) - np.minimum(exons.starts, region.start)
    _, start, end, *rest = (column.tolist()[(shared / either).argmax()] for column in exons)
    return Exon(Span(region.sequence, start, end), *rest)
