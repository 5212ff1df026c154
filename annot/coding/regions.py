"""From window scores to coding regions: frames and strands compete, and a run outweighs a lone window."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, Bases, require
from annot.coding.machine import Machine
from annot.coding.sliding import WINDOW, Windows
from annot.compiled import inlined, kernel
from annot.composition import Repeats
from annot.network import Network
from annot.strand import Duplex

Scorer = Callable[[Bases, Array, Array], Windows]

_NEIGHBOURHOODS = (1_500, 12_000)
_RUN_COLUMNS = 20
COLUMNS = _RUN_COLUMNS + 3 + 2 * len(_NEIGHBOURHOODS)
REACH = max(_NEIGHBOURHOODS) + 2 * WINDOW
_LEVELS = 64  # per unit of score: whole numbers add up the same wherever a chunk starts


@dataclass(frozen=True)
class WindowModel:
    machine: Machine
    floor: float  # only windows that score above this are weighed further
    network: Network
    threshold: float

    def __post_init__(self) -> None:
        self.network.require_inputs(COLUMNS)
        require(0 < self.threshold <= 1, "the coding threshold is no probability")


class Seeds(NamedTuple):
    """The windows of one strand that score above the floor."""

    starts: Array
    scores: Array
    evidence: Array


class Regions(NamedTuple):
    starts: Array
    ends: Array
    probabilities: Array  # of the best window
    scores: Array  # the best KPLS score


def find_seeds(duplex: Duplex, scorer: Scorer, floor: float, repeats: Repeats) -> dict[int, Seeds]:
    windows = {sign: scorer(s.bases, *s.open_stretches(WINDOW)) for sign, s in duplex.strands.items()}
    length = len(duplex.strands[1].bases)
    levels = {strand: _levels(*found, floor, length) for strand, found in windows.items()}
    runs = {
        strand: _run_evidence(*found, floor, levels[strand], levels[-strand])
        for strand, found in windows.items()
    }
    compositions, places, strengths = {}, {}, {}
    for strand, (starts, _) in runs.items():
        compositions[strand] = repeats.composition(duplex.strands[strand], starts, starts + WINDOW)
        places[strand] = 2 * duplex.spread(strand, starts) + WINDOW  # twice the middle, which mirrors exactly
        strengths[strand] = levels[strand][starts].astype(np.int64) ** 2 * (compositions[strand][:, 2] < 0.3)
    seeds = {}
    for strand, (starts, run) in runs.items():
        sense = _nearby(places[strand], places[strand], strengths[strand])
        antisense = _nearby(places[strand], -places[-strand], strengths[-strand])
        evidence = np.hstack([run, compositions[strand], sense, antisense], dtype=np.float32)
        seeds[strand] = Seeds(starts, run[:, 0] + np.float32(floor), evidence)
    return seeds


def merge_windows(seeds: Seeds, probabilities: Array, threshold: float) -> Regions:
    """Join the called windows that overlap in one frame. Seeds come by frame and then by start."""
    called = probabilities >= threshold
    starts = seeds.starts[called]
    steps = np.diff(starts, prepend=-WINDOW)
    firsts = np.flatnonzero((steps >= WINDOW) | (steps % 3 != 0))
    lasts, best, scores = (
        np.maximum.reduceat(x, firsts) for x in (starts, probabilities[called], seeds.scores[called])
    )
    return Regions(starts[firsts], lasts + WINDOW, best, scores)


def _nearby(places: Array, sources: Array, strengths: Array) -> Array:
    """The strength of the seeds in each neighbourhood, less that of the window's own run: genes cluster."""
    order = np.argsort(sources, kind="stable")
    sources, totals = sources[order], np.concatenate([[0], np.cumsum(strengths[order])])
    within = [
        totals[np.searchsorted(sources, places + 2 * reach)]
        - totals[np.searchsorted(sources, places - 2 * reach)]
        for reach in (2 * WINDOW, *_NEIGHBOURHOODS)
    ]
    return np.log1p(np.diff(within, axis=0).T / _LEVELS**2)


@kernel
def _levels(starts: Array, ends: Array, firsts: Array, scores: Array, floor: float, length: int) -> Array:
    """At each window's start, how far it scores above one unit under the floor; 0 where there is a stop."""
    levels = np.zeros(length, np.uint8)
    for stretch in range(len(starts)):
        for window in range(firsts[stretch], firsts[stretch + 1]):
            level = (scores[np.uint64(window)] - floor + 1) * _LEVELS
            levels[np.uint64(starts[stretch] + 3 * (window - firsts[stretch]))] = min(max(level, 0), 255)
    return levels


@inlined
def _mean_level(levels: Array, first: int, last: int, step: int) -> float:
    total = 0
    for position in range(first, last + 1, step):
        total += levels[np.uint64(position)]
    return total * step / (_LEVELS * (last - first + step))


@kernel
def _run_evidence(
    starts: Array, ends: Array, firsts: Array, scores: Array, floor: float, sense: Array, antisense: Array
) -> tuple[Array, Array]:
    """For each seed: its score, the scores along its open frame, and those of the five rival frames."""
    seeds = np.empty((scores > floor).sum(), np.int64)
    evidence = np.empty((len(seeds), _RUN_COLUMNS), np.float32)
    row = 0
    for stretch in range(len(starts)):
        first, last = starts[stretch], ends[stretch] - WINDOW
        for window in range(firsts[stretch], firsts[stretch + 1]):
            if scores[np.uint64(window)] <= floor:
                continue
            seeds[row] = start = first + 3 * (window - firsts[stretch])
            before, after = min(start - first, 600), min(last - start, 600)
            evidence[row, 0] = scores[window] - floor
            evidence[row, 1], evidence[row, 2] = np.sqrt(before), np.sqrt(after)
            for column, distance in enumerate((12, 27, 48, 90)):
                evidence[row, 3 + column] = sense[start - distance] / _LEVELS if distance <= before else 0
                evidence[row, 7 + column] = sense[start + distance] / _LEVELS if distance <= after else 0
            evidence[row, 11] = _mean_level(sense, start - before // 48 * 48, start, 48)
            evidence[row, 12] = _mean_level(sense, start, start + after // 48 * 48, 48)
            opposite = len(sense) - start - WINDOW
            for shift in range(-1, 2):
                evidence[row, 14 + shift] = _mean_level(sense, start + shift - 24, start + shift + 24, 12)
                evidence[row, 17 + shift] = _mean_level(
                    antisense, opposite + shift - 24, opposite + shift + 24, 12
                )
            evidence[row, 19] = antisense[opposite] / _LEVELS
            row += 1
    return seeds, evidence
