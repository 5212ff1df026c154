"""Song et al.'s comparison of classifiers and feature sets on short coding fragments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from sklearn.preprocessing import StandardScaler

from annot.arrays import Array, Bases
from annot.coding.zcurve import FEATURE_SETS, ZCurve, importances, select_93_prime
from annot.jobs.parallel import run_in_order
from annot.progress import progress
from annot.studies.coding_methods import ON_BASES, ON_FEATURES, linear_pls
from annot.studies.protocol import Examples, Partition, Trial, cross_validation, repeated, try_method
from annot.studies.results import Outcome
from annot.studies.sequences import Library, Stretch, distinct, some

DATA_SETS = ("starts", "exons")
FEATURES = ("69", "93", "93p", "189", "252")
REFERENCE = "kpls"
# The paper's sizes are our limits: of data set 1, and of data set 2 by length class.
MOST_STARTS = 4000
MOST_EXONS = {21: 206, 30: 343, 42: 977, 63: 1840, 87: 1865, 108: 1937, 129: 2538, 162: 1590, 192: 2484}
LENGTHS = tuple(MOST_EXONS)


def in_class(pieces: Sequence[Stretch], length: int) -> list[Stretch]:
    """The first `length` bases of the pieces that are too short for the next class."""
    limit = min((longer for longer in LENGTHS if longer > length), default=np.inf)
    return [piece.cut(0, length) for piece in pieces if length <= piece.length < limit]


def against_introns(library: Library, coding: Sequence[Stretch], length: int, most: int) -> Examples:
    """Up to `most` of the coding fragments, and as many from introns."""
    random = np.random.default_rng(length)
    positives = library.read(some(coding, most, random), length)
    count = len(positives[0])
    bases, genes = library.read(library.intron_fragments(np.full(2 * count, length), random), length)
    return Examples.join([labelled(*positives, True), labelled(bases[:count], genes[:count], False)])


def labelled(bases: Bases, genes: Array, label: bool) -> Examples:
    return Examples(bases, np.full(len(bases), label), genes)


def with_features(fragments: Examples) -> Examples:
    """All 252 Z-curve features in place of the bases."""
    count, length = fragments.inputs.shape
    starts = length * np.arange(count)
    return fragments._replace(
        inputs=ZCurve()(fragments.inputs.ravel(), starts, starts + length).astype(float)
    )


def standardised(partition: Partition, columns: Array) -> Partition:
    scaler = StandardScaler().fit(partition.training.inputs[:, columns])
    return Partition(*(part._replace(inputs=scaler.transform(part.inputs[:, columns])) for part in partition))


def choose_93_prime(classes: Sequence[Examples]) -> Array:
    scaled = (one._replace(inputs=StandardScaler().fit_transform(one.inputs)) for one in classes)
    return select_93_prime(importances(np.array([linear_pls(one, 6).dual_coef_ for one in scaled])))


@dataclass
class CodingStudy:
    library: Library
    methods: Sequence[str]
    features: Sequence[str]
    partitions: int
    by_gene: bool
    threads: int

    def fragments(self, data: str, length: int) -> Examples:
        if data == "starts":
            starts = distinct(self.library.coding_starts(length))
            return against_introns(self.library, starts, length, MOST_STARTS)
        return self._exons[length]

    @cached_property
    def _exons(self) -> Mapping[int, Examples]:
        pieces = distinct(self.library.coding_pieces)
        return {
            length: against_introns(self.library, distinct(in_class(pieces, length)), length, most)
            for length, most in MOST_EXONS.items()
        }

    @cached_property
    def exon_features(self) -> list[Examples]:
        return [with_features(fragments) for fragments in self._exons.values()]

    def divide(self, data: str, fragments: Examples) -> list[Partition]:
        if data == "starts":
            return list(repeated(fragments, 2, self.by_gene, self.partitions))
        return list(cross_validation(fragments, self.partitions, self.by_gene))

    def outcomes(self, data: str, fragments: Examples) -> Iterator[Outcome]:
        length, partitions = fragments.inputs.shape[1], self.divide(data, fragments)
        done = run_in_order(partial(self._trials, self.exon_features), partitions, self.threads)
        trials = list(progress(done, f"{data}, {length} nt", len(partitions)))
        for features, method in trials[0] if trials else ():
            setting = {"data": data, "length": length, "features": features, "method": method}
            yield Outcome(setting, fragments, [one[features, method] for one in trials])

    def _trials(self, classes: Sequence[Examples], partition: Partition) -> dict[tuple[str, str], Trial]:
        trials, described = {}, Partition(*map(with_features, partition))
        for name in self.features:
            columns = FEATURE_SETS[name] if name in FEATURE_SETS else unseen_93_prime(classes, described)
            scaled = standardised(described, columns)
            for method in filter(ON_FEATURES.__contains__, self.methods):
                trials[name, method] = try_method(ON_FEATURES[method], scaled, self.by_gene)
        for method in filter(ON_BASES.__contains__, self.methods):
            trials["", method] = try_method(ON_BASES[method], partition, self.by_gene)
        return trials


def unseen_93_prime(classes: Sequence[Examples], partition: Partition) -> Array:
    """Chosen without the test part's genes; from the training part alone if they leave too little."""
    tested = set(partition.test.genes)
    rest = [one.take(np.array([gene not in tested for gene in one.genes], bool)) for one in classes]
    return choose_93_prime([one for one in rest if not one.shortage()] or [partition.training])
