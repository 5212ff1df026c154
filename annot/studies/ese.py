"""Mersch et al.'s comparison of classifiers on windows around enhancer motifs, and its controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array
from annot.io.records import Span
from annot.jobs.parallel import run_in_order
from annot.progress import progress
from annot.splicing.oligo_svm import PAPER_LENGTHS
from annot.studies.ese_methods import METHODS, oligo_method
from annot.studies.neutral import neutralise, shuffle_dinucleotides
from annot.studies.protocol import Examples, Partition, Trial, repeated, try_method
from annot.studies.results import Outcome
from annot.studies.sequences import Library, distinct, some
from annot.training.enhancers_exons import AnnotatedExons, annotated_exons
from annot.training.enhancers_windows import MotifWindows, motif_windows

DATA_SETS = ("motifs", "near-sites", "any-hexamer", "neutralised")
REFERENCE = "combined-oligo"
NEUTRAL_TRAINING = "coding/neutralised"
FOLDS = 5  # A fifth is tested.

_NEUTRAL_METHOD = oligo_method(PAPER_LENGTHS[:4], (10, 1))
_NEUTRAL_COUNT, _SHORTEST, _LONGEST = 1000, 100, 300


def keep_exons(annotated: AnnotatedExons, rows: Array) -> AnnotatedExons:
    names, loci, exons, genes, is_coding = annotated
    return AnnotatedExons(names, loci.take(rows), exons.take(rows), genes[rows], is_coding[rows])


@dataclass
class EseStudy:
    library: Library
    methods: Sequence[str]
    partitions: int
    by_gene: bool
    threads: int

    @cached_property
    def annotated(self) -> AnnotatedExons:
        everywhere = annotated_exons(self.library.genes.genome, self.library.genes)
        wanted = {exon.span for exon in self.library.parts("exon")}
        spans = (
            Span(everywhere.names[i], *ends) for i, *ends, _ in np.column_stack(everywhere.loci).tolist()
        )
        return keep_exons(everywhere, np.array([span in wanted for span in spans]))

    @cached_property
    def _motifs(self) -> MotifWindows:
        return motif_windows(self.annotated, threads=self.threads)

    def windows(self, data: str) -> Examples:
        """A control has at most as many of each class as the motif set, so that their accuracies compare."""
        drawn = self._motifs
        if data != "motifs":
            drawn = motif_windows(
                self.annotated,
                int(drawn.labels.sum()),
                int((~drawn.labels).sum()),
                any_hexamer=data == "any-hexamer",
                negatives_near_sites=data == "near-sites",
                threads=self.threads,
            )
        return Examples(drawn.windows, drawn.labels, drawn.genes)

    def outcomes(self, data: str, windows: Examples) -> Iterator[Outcome]:
        """The controls try the combined oligo kernel alone, as the paper does."""
        partitions = list(repeated(windows, FOLDS, self.by_gene, self.partitions))
        names = self.methods if data == "motifs" else [REFERENCE]
        done = run_in_order(
            lambda partition: [try_method(METHODS[name], partition, self.by_gene) for name in names],
            partitions,
            self.threads,
        )
        for name, trials in zip(
            names, zip(*progress(done, data, len(partitions)), strict=True), strict=False
        ):
            yield Outcome({"data": data, "method": name}, windows, trials)

    def counterparts(self) -> dict[str, Examples]:
        """Sequence of 100 to 300 nt against its neutralised and its shuffled self, by "kind/negatives"."""
        library, random = self.library, np.random.default_rng(0)
        lengths = random.integers(_SHORTEST, _LONGEST + 1, 4 * _NEUTRAL_COUNT)
        kinds = {
            "coding": distinct(library.coding_pieces),
            "non-coding": library.clear_of("cds", library.parts("exon")),
            "intron": library.intron_fragments(lengths, random),
            "intergenic": library.intergenic_fragments(lengths, random),
        }
        sets = {}
        for kind, stretches in kinds.items():
            fitting = [one for one in stretches if _SHORTEST <= one.length <= _LONGEST]
            bases, genes = library.read(some(fitting, _NEUTRAL_COUNT, random), _LONGEST)
            for name, transform in ("neutralised", neutralise), ("shuffled", shuffle_dinucleotides):
                labels = np.repeat([True, False], len(bases))
                both = np.vstack([bases, transform(bases, random)])
                sets[f"{kind}/{name}"] = Examples(both, labels, np.tile(genes, 2))
        return sets

    def neutral_outcomes(self, sets: Mapping[str, Examples]) -> Iterator[Outcome]:
        """Train on coding exons and their neutralised selves, and test on what each set has from other genes.

        Genes are always kept apart here, or an exon's counterpart would be learnt with the opposite label.
        """

        def trials(partition: Partition) -> list[Trial]:
            seen = set(partition.training.genes)
            tests = [one.take(np.array([gene not in seen for gene in one.genes])) for one in sets.values()]
            joint = try_method(_NEUTRAL_METHOD, Partition(partition.training, Examples.join(tests)), True)
            scores = np.split(joint.scores, np.cumsum([len(test.labels) for test in tests[:-1]]))
            return [joint._replace(labels=t.labels, scores=s) for t, s in zip(tests, scores, strict=True)]

        partitions = list(repeated(sets[NEUTRAL_TRAINING], FOLDS, True, self.partitions))
        done = progress(run_in_order(trials, partitions, self.threads), "neutralised", len(partitions))
        for (name, examples), found in zip(sets.items(), zip(*done, strict=True), strict=False):
            if tested := [trial for trial in found if len(trial.labels)]:
                yield Outcome({"data": name, "method": REFERENCE}, examples, tested)
