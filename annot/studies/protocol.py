"""Partition examples, and try a method with its settings chosen inside the training part."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from annot.arrays import Array

FEWEST_EXAMPLES, FEWEST_GENES = 20, 10  # of each class
_INNER_FOLDS = 3
_MOST_FOR_TUNING = 2_000

Settings = Mapping[str, Any]


class Examples(NamedTuple):
    """Row i of each field is the same example. Inputs are bases or features; True labels a positive."""

    inputs: Array
    labels: Array
    genes: Array

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "Examples":
        return Examples(*(column[chosen] for column in self))

    def sample(self, size: int) -> "Examples":
        """Up to `size` at random, and one more if they would lack a class."""
        order = np.random.default_rng(0).permutation(len(self.labels))
        firsts = np.unique(self.labels[order], return_index=True)[1]
        return self.take(order[np.union1d(np.arange(len(order))[:size], firsts)])

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())

    def shortage(self) -> str:
        """Why these are too few to study, or ""."""
        for noun, genes in ("positives", self.genes[self.labels]), ("negatives", self.genes[~self.labels]):
            if len(genes) < FEWEST_EXAMPLES or len(set(genes)) < FEWEST_GENES:
                return (
                    f"{len(genes)} {noun} from {len(set(genes))} genes, "
                    f"and {FEWEST_EXAMPLES} from {FEWEST_GENES} are needed"
                )
        return ""


class Partition(NamedTuple):
    training: Examples
    test: Examples


def cross_validation(examples: Examples, folds: int, by_gene: bool, seed: int = 0) -> Iterator[Partition]:
    """Each fold is tested once, unless it or the rest lacks a class."""
    splitter = (StratifiedGroupKFold if by_gene else StratifiedKFold)(folds, shuffle=True, random_state=seed)
    for rows in splitter.split(examples.inputs, examples.labels, examples.genes if by_gene else None):
        partition = Partition(*map(examples.take, rows))
        if all(part.has_both_classes for part in partition):
            yield partition


def repeated(examples: Examples, folds: int, by_gene: bool, count: int) -> Iterator[Partition]:
    """Independent partitions, each of which tests one of `folds` parts."""
    for seed in range(count):
        # The splitter deals the largest gene to the first fold, so that fold must not always be the one.
        if partitions := list(cross_validation(examples, folds, by_gene, seed)):
            yield partitions[seed % len(partitions)]


def fixed(*grid: Settings) -> Callable[[Examples], Sequence[Settings]]:
    return lambda _: grid


class Method(NamedTuple):
    """A classifier and the settings to choose from.

    `learn(training, inputs, steps, **settings)` scores the inputs, above zero for a positive, with a row for
    each step. Steps are values of the one setting, named `step`, that can share the rest of the work.
    """

    learn: Callable[..., Array]
    step: str = ""
    steps: Sequence[float] = (0,)
    grid: Callable[[Examples], Sequence[Settings]] = fixed({})  # It may be fitted to the training part.


class Trial(NamedTuple):
    labels: Array
    scores: Array
    settings: Settings
    seconds: float  # of CPU, to choose the settings, train and test


def try_method(method: Method, partition: Partition, by_gene: bool) -> Trial:
    began = time.thread_time()
    settings, step = _choose(method, partition.training, by_gene)
    (scores,) = method.learn(partition.training, partition.test.inputs, [step], **settings)
    chosen = {**settings, method.step: step} if method.step else settings
    return Trial(partition.test.labels, scores, chosen, time.thread_time() - began)


def grid_scores(method: Method, grid: Sequence[Settings], partition: Partition) -> Array:
    """The test part's scores, by entry of the grid and by step."""
    training, test = partition
    return np.array([method.learn(training, test.inputs, method.steps, **settings) for settings in grid])


def _choose(method: Method, training: Examples, by_gene: bool) -> tuple[Settings, float]:
    """The most accurate in inner folds. Ties go to the first, so grids list the smoothest first."""
    grid = method.grid(training)
    right = np.zeros((len(grid), len(method.steps)))
    if right.size > 1:
        for inner in cross_validation(training.sample(_MOST_FOR_TUNING), _INNER_FOLDS, by_gene):
            right += ((grid_scores(method, grid, inner) > 0) == inner.test.labels).sum(axis=2)
    entry, step = divmod(int(right.argmax()), len(method.steps))
    return grid[entry], method.steps[step]
