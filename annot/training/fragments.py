"""Coding and non-coding fragments, and the KPLS machines for each length class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from annot import dna
from annot.arrays import Array, Bases
from annot.coding.fragments import CLASS_STARTS, LENGTHS, LONGEST, FragmentModel, calibration_terms
from annot.coding.kpls import KernelPLS
from annot.coding.machine import Machine
from annot.coding.zcurve import ZCurve, importances, select_93_prime
from annot.errors import AnnotError
from annot.jobs.parallel import run_in_order
from annot.strand import Strand
from annot.training.data import HELD_OUT, Sample, sides
from annot.training.machines import Labelled, fit_machine

_CENTRES = (256, 256, 256, 192, *[128] * 6)  # by length class: short fragments gain most from more
_PER_CLASS = 240_000
_INTRON_SHARE = (
    0.75  # of the non-coding fragments. The paper has introns alone, but a scan meets the rest too.
)
_MOST_BACKGROUND = 180_000_000


class Source:
    """Sequence to draw stop-free fragments from, at the given codons."""

    def __init__(self, bases: Bases, codons: Array, weights: Array) -> None:
        self.bases = bases
        room = Strand(bases).enclosing_barriers(codons)[1] - codons
        order = np.argsort(-room, kind="stable")
        self._codons, self._shortfalls, self._weights = codons[order], -room[order], np.cumsum(weights[order])

    def fitting(self, lengths: Array) -> Array:
        """The number of codons that start a stop-free fragment of each length."""
        return np.asarray(np.searchsorted(self._shortfalls, -(lengths // 3 * 3), side="right"))

    def open_share(self, lengths: Array) -> Array:
        return np.asarray(self._weights[np.maximum(self.fitting(lengths), 1) - 1] / self._weights[-1])

    def draw(self, lengths: Array, random: np.random.Generator) -> tuple[Array, Array]:
        fitting = self.fitting(lengths)
        lengths, fitting = lengths[fitting > 0], fitting[fitting > 0]
        starts = self._codons[
            np.searchsorted(self._weights, random.random(len(lengths)) * self._weights[fitting - 1])
        ]
        return starts, starts + lengths


class Sources(NamedTuple):
    coding: Source
    background: Source

    def draw(self, zcurve: ZCurve, lengths: Array, random: np.random.Generator) -> tuple[Labelled, Array]:
        """Shuffled fragments of both classes, and their lengths."""
        drawn = [source.draw(lengths, random) for source in self]
        if min(len(starts) for starts, _ in drawn) < 50:
            raise AnnotError(
                f"Too few open frames of {lengths.min()} nt to train on: give more sequence and genes."
            )
        features = np.vstack(
            [zcurve(source.bases, *spans) for source, spans in zip(self, drawn, strict=True)]
        )
        order = random.permutation(len(features))
        return Labelled(features[order], order < len(drawn[0][0])), np.concatenate([e - s for s, e in drawn])[
            order
        ]


def _spliced_cds(samples: Sequence[Sample]) -> Source:
    spacer = np.full(6, dna.UNKNOWN, np.uint8)
    spliced, weights = [spacer], [np.zeros(len(spacer))]
    for sample, sign, strand in sides(samples):
        pieces, transcripts = sample.genes[sign][:2]
        _, which, copies = np.unique(pieces.keys, return_inverse=True, return_counts=True)
        # Isoforms share a piece's weight, and a huge exon counts for little more than a long one.
        shares = np.minimum(1, 150 / (pieces.ends - pieces.starts)) / copies[which]
        for rows in np.split(np.arange(len(transcripts)), np.flatnonzero(np.diff(transcripts, prepend=-1)))[
            1:
        ]:
            skipped = pieces.phases[rows[0]]
            cds = np.concatenate([strand.bases[pieces.starts[row] : pieces.ends[row]] for row in rows])[
                skipped:
            ]
            gap = spacer[len(cds) % 3 :]
            spliced += [cds, gap]
            weights += [
                np.repeat(shares[rows], pieces.ends[rows] - pieces.starts[rows])[skipped:],
                np.zeros(len(gap)),
            ]
    by_codon = np.concatenate(weights)[::3]
    return Source(np.concatenate([*spliced, spacer]), 3 * np.flatnonzero(by_codon), by_codon[by_codon > 0])


def _background(samples: Sequence[Sample]) -> Source:
    """The sequence that codes on neither strand."""
    stride = -(-2 * sum(len(sample.chunk.bases) for sample in samples) // _MOST_BACKGROUND)
    strands, introns = [], []
    for sample, sign, strand in sides(samples[::stride]):
        is_coding = (sample.coding_frames(sign) | sample.coding_frames(-sign)[::-1]) > 0
        strands.append(np.where(is_coding, np.uint8(dna.UNKNOWN), strand.bases))
        introns.append(np.zeros(len(is_coding), bool))
        for start, end in np.unique(sample.genes[sign].introns, axis=0).tolist():
            introns[-1][start:end] = True
    bases = np.concatenate(strands)
    places = np.unique(np.random.default_rng(0).integers(len(bases), size=4_000_000))
    places = places[bases[places] < dna.UNKNOWN]
    in_intron = np.concatenate(introns)[places]
    # At most twentyfold, or a genome with few introns would offer the same fragments again and again.
    emphasis = np.clip(_INTRON_SHARE / (1 - _INTRON_SHARE) * (1 / max(in_intron.mean(), 1e-3) - 1), 1, 20)
    return Source(bases, places, np.where(in_intron, emphasis, 1))


def split_sources(samples: Sequence[Sample]) -> tuple[Sources, Sources, int]:
    """Training and validation sources, and how many fragments of a class the training genes can supply."""
    training = [sample for sample in samples if sample.fold != HELD_OUT]
    coding_bases = sum(int((t.ends - t.starts).sum()) for sample in training for t in sample.truth.values())
    validation = [sample for sample in samples if sample.fold == HELD_OUT]
    first, second = (Sources(_spliced_cds(some), _background(some)) for some in (training, validation))
    return first, second, int(np.clip(coding_bases // 8, 2_000, _PER_CLASS))


def fit_fragments(
    training: Sources, validation: Sources, count: int, threads: int
) -> tuple[FragmentModel, dict[str, Any]]:
    coefficients = np.array(
        [_pls_coefficients(training, length, count // 12) for length in LENGTHS], np.float32
    )
    features = select_93_prime(importances(coefficients))
    zcurve = ZCurve(features)
    fits = list(
        run_in_order(
            lambda index: _fit_class(training, validation, zcurve, index, count), range(len(LENGTHS)), threads
        )
    )
    machines, calibrations, figures = zip(*fits, strict=True)
    return FragmentModel(features, coefficients, machines, np.array(calibrations)), dict(
        zip(map(str, LENGTHS), figures, strict=True)
    )


def _pls_coefficients(sources: Sources, length: int, count: int) -> Array:
    """Of the standardised features, so that their sizes compare."""
    (features, labels), _ = sources.draw(ZCurve(), np.full(count, length), np.random.default_rng(length))
    features = features / (features.std(axis=0) + 1e-6)
    return KernelPLS(6, kernel="linear", centres=np.eye(features.shape[1])).fit(features, labels).dual_coef_  # type: ignore[no-any-return]


def _fit_class(
    training: Sources, validation: Sources, zcurve: ZCurve, index: int, count: int
) -> tuple[Machine, Array, dict[str, float]]:
    random = np.random.default_rng(index)
    shortest, longest = np.append(CLASS_STARTS, LONGEST)[index : index + 2]
    fragments, _ = training.draw(zcurve, random.integers(shortest, longest, count), random)
    checks, lengths = validation.draw(zcurve, random.integers(shortest, longest, count // 4), random)
    machine, settings = fit_machine(fragments, checks, _CENTRES[index])
    # At even odds, only the stop-free share of the non-coding fragments is left to compete.
    weights = np.where(checks.labels, 1, validation.background.open_share(lengths))
    weights /= np.bincount(checks.labels)[checks.labels.astype(int)]
    terms = calibration_terms(machine(checks.features), lengths, LENGTHS[index])
    link = LogisticRegression(fit_intercept=False, C=100).fit(terms, checks.labels, weights * len(weights))
    accuracy = 100 - 50 * weights @ (link.predict(terms) != checks.labels)
    return machine, link.coef_[0], {"accuracy": round(float(accuracy), 1), **settings._asdict()}
