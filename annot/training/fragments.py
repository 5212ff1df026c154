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
from annot.coding.zcurve import ZCurve, select_93_prime
from annot.errors import AnnotError
from annot.jobs.parallel import run_in_order
from annot.strand import Strand
from annot.training.data import HELD_OUT, Sample, sides
from annot.training.machines import Labelled, fit_machine

_CENTRES = 64
_PER_CLASS = 120_000
_MOST_BACKGROUND = 40_000_000


class Source:
    """Sequence to draw stop-free fragments from, at the given codons."""

    def __init__(self, bases: Bases, codons: Array, weights: Array) -> None:
        self.bases = bases
        room = Strand(bases).enclosing_barriers(codons)[1] - codons
        order = np.argsort(-room, kind="stable")
        self._codons, self._shortfalls, self._weights = codons[order], -room[order], np.cumsum(weights[order])

    def fitting(self, lengths: Array) -> Array:
        """The number of codons that start a stop-free fragment of each length."""
        return np.searchsorted(self._shortfalls, -(lengths // 3 * 3), side="right")

    def open_share(self, lengths: Array) -> Array:
        return np.asarray(np.maximum(self.fitting(lengths), 1) / len(self._codons))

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


def fragment_sources(samples: Sequence[Sample]) -> Sources:
    """Spliced CDS, and the sequence that codes on neither strand."""
    spacer = np.full(dna.MARGIN // 3 * 3 + 3, dna.UNKNOWN, np.uint8)
    spliced, weights, background = [spacer], [np.zeros(len(spacer))], [spacer]
    for sample, sign, strand in sides(samples):
        pieces, transcripts = sample.genes[sign].pieces, sample.genes[sign].transcripts
        _, which, copies = np.unique(pieces.keys, return_inverse=True, return_counts=True)
        # Isoforms share a piece's weight, and a huge exon counts for little more than a long one.
        shares = np.minimum(1, 150 / (pieces.ends - pieces.starts)) / copies[which]
        for rows in (
            np.split(np.arange(len(transcripts)), np.flatnonzero(np.diff(transcripts)) + 1)
            if len(transcripts)
            else []
        ):
            skipped = pieces.phases[rows[0]]
            cds = np.concatenate([strand.bases[pieces.starts[row] : pieces.ends[row]] for row in rows])[
                skipped:
            ]
            gap = spacer[: 6 - len(cds) % 3]
            spliced += [cds, gap]
            weights += [
                np.repeat(shares[rows], pieces.ends[rows] - pieces.starts[rows])[skipped:],
                np.zeros(len(gap)),
            ]
        if sign > 0:
            is_coding = (sample.coding_frames(1) | sample.coding_frames(-1)[::-1]) > 0
            background.append(np.where(is_coding, np.uint8(dna.UNKNOWN), strand.bases))
    coding, coding_weights = np.concatenate([*spliced, spacer]), np.concatenate(weights)
    codons = 3 * np.flatnonzero(coding_weights[::3])
    rest = np.concatenate(background[:1] + background[1 :: -(-sum(map(len, background)) // _MOST_BACKGROUND)])
    places = np.unique(np.random.default_rng(0).integers(len(rest), size=3_000_000))
    places = places[rest[places] < dna.UNKNOWN]
    return Sources(Source(coding, codons, coding_weights[codons]), Source(rest, places, np.ones(len(places))))


def split_sources(samples: Sequence[Sample]) -> tuple[Sources, Sources, int]:
    """Training and validation sources, and how many fragments of a class the training genes can supply."""
    training = [sample for sample in samples if sample.fold != HELD_OUT]
    coding_bases = sum(int((t.ends - t.starts).sum()) for sample in training for t in sample.truth.values())
    validation = fragment_sources([sample for sample in samples if sample.fold == HELD_OUT])
    return fragment_sources(training), validation, int(np.clip(coding_bases // 12, 2_000, _PER_CLASS))


def fit_fragments(
    training: Sources, validation: Sources, count: int, threads: int
) -> tuple[FragmentModel, dict[str, Any]]:
    coefficients = np.array(
        [_pls_coefficients(training, length, count // 8) for length in LENGTHS], np.float32
    )
    features = select_93_prime(
        (np.abs(coefficients) / np.linalg.norm(coefficients, axis=1, keepdims=True)).mean(axis=0)
    )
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
    machine, settings = fit_machine(fragments, checks, _CENTRES)
    # At even odds, only the stop-free share of the non-coding fragments is left to compete.
    weights = np.where(checks.labels, 1, validation.background.open_share(lengths))
    weights /= np.bincount(checks.labels)[checks.labels.astype(int)]
    terms = calibration_terms(machine(checks.features), lengths, LENGTHS[index])
    link = LogisticRegression(fit_intercept=False, C=100).fit(terms, checks.labels, weights * len(weights))
    accuracy = 100 - 50 * weights @ (link.predict(terms) != checks.labels)
    return machine, link.coef_[0], {"accuracy": round(float(accuracy), 1), **settings._asdict()}
