"""Why the papers' best figures are higher than ours: python benchmarks/papers_gap.py --data DIR

Each line changes one thing in the data or the protocol, on the human training set.
"""

import numpy as np
from harness import Bench, show

from annot import GeneModels, Genome, dna
from annot.coding.zcurve import FEATURE_SETS
from annot.io.stranded import Loci
from annot.jobs.inputs import open_regions
from annot.studies import coding, coding_methods, ese, ese_methods
from annot.studies.protocol import Examples, Partition, Trial, cross_validation, grid_scores, try_method
from annot.studies.results import measures
from annot.studies.sequences import Library, distinct, fragments_of
from annot.training.enhancers_windows import (
    FAR,
    PAPER_NEGATIVES,
    PAPER_POSITIVES,
    MotifWindows,
    motif_windows,
)

LENGTH = 42
REPEATS = 3  # of the tenfold cross-validation
ESE_PARTITIONS = 3


def open_library(bench):
    genome = Genome(bench.human / "train.fa.gz")
    return Library(GeneModels(bench.human / "train.gff3.gz", genome), open_regions(None, genome))


def gc(bases):
    return 100 * np.isin(bases, (dna.C, dna.G)).mean(axis=1)


def sizes_and_gc(examples):
    contents = gc(examples.inputs)
    return {
        "positives": examples.labels.sum(),
        "negatives": (~examples.labels).sum(),
        "gc_positives": contents[examples.labels].mean(),
        "gc_negatives": contents[~examples.labels].mean(),
    }


def best_on_test(method, partitions):
    """The accuracy of the one setting that does best on the test folds, and of each fold's own best."""
    table = []
    for partition in partitions:
        scores = grid_scores(method, method.grid(partition.training), partition)
        labels = partition.test.labels
        table.append(
            [measures(Trial(labels, row, {}, 0), True)[0] for row in scores.reshape(-1, len(labels))]
        )
    return {"one_setting": np.mean(table, axis=0).max(), "per_fold": np.max(table, axis=1).mean()}


def kpls(bench):
    """FDA on 189 features, and PLS and KPLS on 93′, at 42 nt"""
    library, random = open_library(bench), np.random.default_rng(0)
    study = coding.CodingStudy(library, (), (), 10, True, 1)
    usual, most = study.fragments("exons", LENGTH), coding.MOST_EXONS[LENGTH]
    positives = usual.take(usual.labels)

    def measure(label, fragments, *, by_gene=False, columns=None, scale=True, peek=False):
        described = coding.with_features(fragments)
        folds = [fold for seed in range(REPEATS) for fold in cross_validation(described, 10, by_gene, seed)]
        chosen = [
            coding.unseen_93_prime(study.exon_features, f) if columns is None else columns for f in folds
        ]
        prepare = coding.standardised if scale else commonly_scaled
        on_93, on_189 = list(map(prepare, folds, chosen)), [prepare(f, FEATURE_SETS["189"]) for f in folds]
        figures = {}
        for name, partitions in ("fda", on_189), ("pls", on_93), ("kpls", on_93):
            trials = [try_method(coding_methods.METHODS[name], one, by_gene) for one in partitions]
            accuracies = [measures(trial, True)[0] for trial in trials]
            figures[name] = np.mean(accuracies)
        figures["kpls_error"] = np.std(accuracies, ddof=1) / np.sqrt(10)  # repeats add no new examples
        show(label, figures | sizes_and_gc(fragments))
        for name in ("pls", "kpls") if peek else ():
            show(f"  {name} tuned on the test folds", best_on_test(coding_methods.METHODS[name], on_93))

    def against(bases, genes):
        return Examples.join([positives, coding.labelled(bases[:most], genes[:most], False)])

    measure("genes apart", usual, by_gene=True)
    measure("random partitions, as in all below", usual, peek=True)
    measure("93′ chosen on all data", usual, columns=coding.choose_93_prime(study.exon_features))
    measure("features not standardised", usual, scale=False)
    pieces = coding.in_class(library.coding_pieces, LENGTH)
    redundant = coding.against_introns(library, pieces, LENGTH, most)
    measure("an exon once per transcript", redundant, peek=True)
    measure("the same, genes apart", redundant, by_gene=True)
    others = [piece for piece in distinct(pieces) if not piece.gene.startswith("COL")]
    measure("no collagen genes", coding.against_introns(library, others, LENGTH, most))
    drawn = fragments_of(library.introns, np.full(20 * most, LENGTH), random, by_length=True)
    bases, genes = library.read(library.clear_of("exon", drawn), LENGTH)
    measure("introns weighted by length", against(bases, genes))
    alike = matching(gc(bases), gc(positives.inputs))
    measure("introns of the exons' GC content", against(bases[alike], genes[alike]))


def commonly_scaled(partition, columns):
    """One factor for all features, so that the grid of γ still fits."""
    size = np.sqrt(partition.training.inputs[:, columns].var(axis=0).mean())
    return Partition(*(part._replace(inputs=part.inputs[:, columns] / size) for part in partition))


def matching(offered, wanted):
    """For each wanted value, the nearest one offered that is not yet taken."""
    offered, rows = offered.copy(), []
    for value in wanted:
        rows.append(np.abs(offered - value).argmin())
        offered[rows[-1]] = np.inf
    return rows


def overlapping_share(drawn, partition):
    """The percentage of test windows that share half their bases with a training window."""
    keys = dict(zip(map(bytes, drawn.windows), drawn.loci.keys, strict=True))
    known, asked = (np.array([keys[bytes(window)] for window in part.inputs]) for part in partition)
    gaps = np.abs(asked[:, None] - known)  # twice the distance, and odd between strands
    return 100 * ((gaps <= 200) & (gaps % 2 == 0)).any(axis=1).mean()


def crowded(annotated):
    """The paper's numbers of windows again, but from as few genes as can supply them."""
    exons, parts = annotated.exons, []
    has_middle = exons.ends - exons.starts > 2 * FAR
    genes = np.random.default_rng(0).permutation(np.unique(annotated.genes))
    for label, wanted in (True, PAPER_POSITIVES), (False, PAPER_NEGATIVES):
        found = 0
        for batch in np.array_split(genes, len(genes) // 20):
            rows = np.isin(annotated.genes, batch)
            if found < wanted and (label or has_middle[rows].any()):
                counts = (wanted - found, 0) if label else (0, wanted - found)
                parts.append(motif_windows(ese.keep_exons(annotated, rows), *counts))
                found += len(parts[-1].labels)
    windows, labels, names = (np.concatenate(column) for column in list(zip(*parts, strict=True))[:3])
    loci = Loci(*map(np.concatenate, zip(*(part.loci for part in parts), strict=True)))
    return MotifWindows(windows, labels, names, loci)


def oligo(bench):
    """The enhancer classifiers as the windows of the test part overlap those of the training part"""
    annotated = ese.EseStudy(open_library(bench), (), 0, True, 1).annotated
    usual, few = motif_windows(annotated), crowded(annotated)
    several = ("combined-oligo", "oligo-6", "locality", "markov", "motif")
    for label, drawn, by_gene, names in (
        ("few genes, random partitions", few, False, several),
        ("few genes, genes apart", few, True, several[:1]),
        ("all genes, random partitions", usual, False, several),
    ):
        windows = Examples(drawn.windows, drawn.labels, drawn.genes)
        partitions = list(cross_validation(windows, ese.FOLDS, by_gene))[:ESE_PARTITIONS]
        overlap = np.mean([overlapping_share(drawn, partition) for partition in partitions])
        show(label, sizes_and_gc(windows) | {"genes": len(set(drawn.genes)), "overlapping": overlap})
        for name in names:
            trials = [try_method(ese_methods.METHODS[name], one, by_gene) for one in partitions]
            means = np.mean([measures(trial, False) for trial in trials], axis=0)
            show(f"  {name}", dict(zip(("accuracy", "sensitivity", "specificity"), means, strict=False)))


if __name__ == "__main__":
    Bench(__doc__, [kpls, oligo]).run()
