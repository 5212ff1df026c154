"""Fit the sliding window machine, and the network that turns its scores into coding regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annot.arrays import Array, sigmoid
from annot.coding.machine import Machine
from annot.coding.regions import Scorer, Seeds, find_seeds, merge_windows
from annot.coding.sliding import CENTRES, WINDOW
from annot.coding.zcurve import ZCurve
from annot.composition import Repeats
from annot.jobs.parallel import run_in_order
from annot.network import Network
from annot.training.data import HELD_OUT, Sample, sides
from annot.training.fragments import Sources
from annot.training.machines import fit_machine
from annot.training.networks import Examples, agreement, fit_network

_SEED_SHARE = 0.02  # of the non-coding stop-free windows
_SHADOW_SHARE = 0.15  # of the negatives
_MOST_SEEDS = 600_000


def fit_window_machine(
    samples: Sequence[Sample], training: Sources, validation: Sources, zcurve: ZCurve, count: int
) -> Machine:
    random = np.random.default_rng(0)
    fragments, _ = training.draw(zcurve, np.full(count, WINDOW), random)
    checks, _ = validation.draw(zcurve, np.full(count // 4, WINDOW), random)
    shadows = _shadows([sample for sample in samples if sample.fold != HELD_OUT], zcurve, random)
    replaced = np.flatnonzero(~fragments.labels)
    replaced = random.permutation(replaced)[: min(int(_SHADOW_SHARE * len(replaced)), len(shadows))]
    fragments.features[replaced] = shadows[: len(replaced)]
    return fit_machine(fragments, checks, CENTRES)[0]


def _shadows(samples: Sequence[Sample], zcurve: ZCurve, random: np.random.Generator) -> Array:
    """Stop-free windows on real exons, but out of frame or on the other strand."""
    found = []
    for sample, sign, strand in sides(samples):
        frames = sample.coding_frames(sign)
        middles = np.flatnonzero(frames | sample.coding_frames(-sign)[::-1])[::31]
        starts = middles[frames[middles] >> middles % 3 & 1 == 0] - WINDOW // 2
        starts = starts[strand.enclosing_barriers(starts)[1] >= starts + WINDOW]
        found.append(zcurve(strand.bases, starts, starts + WINDOW))
    return random.permutation(np.vstack(found))


def choose_floor(scorer: Scorer, validation: Sources) -> float:
    starts, ends = validation.background.draw(np.full(50_000, WINDOW), np.random.default_rng(0))
    return float(np.quantile(scorer(validation.background.bases, starts, ends).scores, 1 - _SEED_SHARE))


def fit_regions(
    samples: Sequence[Sample], scorer: Scorer, floor: float, repeats: Repeats, threads: int
) -> tuple[Network, float, dict[str, Any]]:
    """The network, its threshold and the held-out figures, for any scorer of windows."""

    def seeds_of(sample: Sample) -> dict[int, Seeds]:
        return find_seeds(sample.duplex(), scorer, floor, repeats)

    found = list(zip(samples, run_in_order(seeds_of, samples, threads), strict=True))
    stride = 1 + sum(len(one.starts) for _, seeds in found for one in seeds.values()) // _MOST_SEEDS
    parts = []
    for sample, seeds in found:
        for sign, one in seeds.items():
            starts = one.starts[::stride]
            # A window is right when it codes, in its frame, from 9 nt inside one end to 9 nt inside the other.
            frames = sample.coding_frames(sign)
            labels = (frames[starts + 9] & frames[starts + WINDOW - 10]) >> starts % 3 & 1 > 0
            held_out = np.full(len(starts), sample.fold == HELD_OUT)
            parts.append(Examples(one.evidence[::stride], labels, sample.weights_at(sign, starts), held_out))
    network = fit_network(Examples.join(parts), (32,))
    thresholds = np.arange(0.05, 0.9, 0.05).round(2)
    counts = sum(
        _base_counts(sample, sign, one, sigmoid(network(one.evidence)), thresholds)
        for sample, seeds in found
        if sample.fold == HELD_OUT
        for sign, one in seeds.items()
    )
    figures = [agreement(*row) for row in np.asarray(counts)]
    best = int(np.argmax([figure["f1"] for figure in figures]))
    return network, float(thresholds[best]), figures[best]


def _base_counts(sample: Sample, sign: int, seeds: Seeds, probabilities: Array, thresholds: Array) -> Array:
    """At each threshold, the weighted bases that are rightly called, called, and coding, frame by frame."""
    frames = sample.coding_frames(sign)
    coding = [np.flatnonzero(frames >> frame & 1) for frame in range(3)]
    true = sum(sample.weights_at(sign, positions).sum() for positions in coding)
    counts = []
    for threshold in thresholds:
        starts, ends, *_ = merge_windows(seeds, probabilities, threshold)
        right = sum(
            (starts % 3 == f) * (np.searchsorted(c, ends) - np.searchsorted(c, starts))
            for f, c in enumerate(coding)
        )
        weights = sample.weights_at(sign, starts)
        counts.append((weights @ right, weights @ (ends - starts), true))
    return np.array(counts)
