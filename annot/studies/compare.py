"""`annot compare`: the two papers' comparisons of methods, on any annotated genome."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from sklearn.exceptions import ConvergenceWarning

from annot.errors import AnnotError
from annot.jobs.inputs import (
    GenesLike,
    GenomeLike,
    PathLike,
    RegionsLike,
    as_list,
    open_genes,
    open_genome,
    open_regions,
)
from annot.jobs.results import Result, choose
from annot.studies import coding, coding_methods, compare_plots, ese, ese_methods
from annot.studies.protocol import FEWEST_GENES, Examples
from annot.studies.report import Report, reporting
from annot.studies.results import Outcome, Row, summarise
from annot.studies.sequences import Library

Names = str | Sequence[str] | None

_MOST_REPEATS = 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    rows: list[Row]  # of results.tsv


@dataclass(frozen=True)
class _Plan:
    study: str
    data: Sequence[str]
    methods: Sequence[str]
    features: Sequence[str]
    lengths: Sequence[str]
    partitions: int
    split: str


def compare(
    study: Literal["coding", "ese"],
    genome: GenomeLike,
    genes: GenesLike,
    output: PathLike,
    *,
    full: bool = False,
    data: Names = None,
    methods: Names = None,
    features: Names = None,
    lengths: str | Sequence[int] | None = None,
    partitions: int | None = None,
    split: Literal["gene", "random"] = "gene",
    regions: RegionsLike = None,
    aliases: PathLike | None = None,
    threads: int = 1,
) -> Comparison:
    """Run a paper's comparison and write results.tsv and plots. The arguments are `annot compare`'s options.

    `full` widens every choice left at None to the paper's. `threads` changes nothing but the times.
    """
    if study not in ("coding", "ese") or split not in ("gene", "random"):
        raise AnnotError(
            f"The study is coding or ese and --split is gene or random, not {study} and {split}."
        )
    if study == "ese" and (features is not None or lengths is not None):
        raise AnnotError("--features and --lengths belong to `annot compare coding`: leave them out.")
    names = lengths if lengths is None or isinstance(lengths, str) else list(map(str, lengths))
    plan = _plan(study, full, data, methods, features, names, partitions, split)
    genome = open_genome(genome)
    library = Library(open_genes(genes, genome, aliases), open_regions(regions, genome, aliases))
    inputs = [genome.path, library.genes.path, aliases, *as_list(regions)]
    options = {**asdict(plan), "regions": list(map(str, as_list(regions)))}
    with reporting("compare", Path(output), inputs, options) as report, warnings.catch_warnings():
        # A Gaussian process whose best kernel is all but linear ends at the bounds, which does no harm.
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.gaussian_process")
        skipped: dict[str, str] = {}
        outcomes = list((_coding if study == "coding" else _ese)(plan, library, threads, skipped))
        reasons = "; ".join(f"{name} ({why})" for name, why in skipped.items())
        if not outcomes:
            raise AnnotError(f"Every class has too few examples, so give more genes: {reasons}.")
        if skipped:
            log.warning("Skipped %s.", reasons)
        rows = _write(report, study, outcomes)
        report.summary.update(counts={"rows": len(rows)}, skipped=skipped)
    return Comparison(Path(output), report.summary, rows=rows)


def _plan(
    study: str,
    full: bool,
    data: Names,
    methods: Names,
    features: Names,
    lengths: Names,
    partitions: int | None,
    split: str,
) -> _Plan:
    def pick(option: str, chosen: Names, known: Sequence[str], usual: Names = None) -> Sequence[str]:
        if chosen is None:
            chosen = known if full or usual is None else usual
        return choose(option, chosen, known)

    if study == "coding":
        data = pick("data", data, coding.DATA_SETS, "exons")
        methods = pick("methods", methods, list(coding_methods.METHODS))
        features = pick("features", features, coding.FEATURES, "93p")
        lengths = pick("lengths", lengths, list(map(str, coding.LENGTHS)), "42,87,192")
        usual, most = 10 if full else 5, FEWEST_GENES if "exons" in data else _MOST_REPEATS
    else:
        data, methods = pick("data", data, ese.DATA_SETS), pick("methods", methods, list(ese_methods.METHODS))
        features = lengths = ()
        usual, most = 50 if full else 6, _MOST_REPEATS
    if partitions is not None and not 2 <= partitions <= most:
        raise AnnotError(f"--partitions is from 2 to {most} here, not {partitions}.")
    return _Plan(study, data, methods, features, lengths, partitions or usual, split)


def _suffice(name: str, examples: Examples, skipped: dict[str, str]) -> bool:
    if why := examples.shortage():
        skipped[name] = why
    return not why


def _coding(plan: _Plan, library: Library, threads: int, skipped: dict[str, str]) -> Iterator[Outcome]:
    study = coding.CodingStudy(
        library, plan.methods, plan.features, plan.partitions, plan.split == "gene", threads
    )
    for data in plan.data:
        for length in plan.lengths:
            fragments = study.fragments(data, int(length))
            if _suffice(f"{data} at {length} nt", fragments, skipped):
                yield from study.outcomes(data, fragments)


def _ese(plan: _Plan, library: Library, threads: int, skipped: dict[str, str]) -> Iterator[Outcome]:
    study = ese.EseStudy(library, plan.methods, plan.partitions, plan.split == "gene", threads)
    for data in plan.data:
        if data == "neutralised":
            sets = {name: one for name, one in study.counterparts().items() if _suffice(name, one, skipped)}
            if ese.NEUTRAL_TRAINING in sets:
                yield from study.neutral_outcomes(sets)
        elif _suffice(data, windows := study.windows(data), skipped):
            yield from study.outcomes(data, windows)


def _write(report: Report, study: str, outcomes: Sequence[Outcome]) -> list[Row]:
    """Each method is tested against its paper's winner on the same examples and features."""
    rows, winner = [], coding.REFERENCE if study == "coding" else ese.REFERENCE
    for outcome in outcomes:
        references = (
            other
            for other in outcomes
            if other.examples is outcome.examples
            and other.setting["method"] == winner
            and other.setting.get("features") == outcome.setting.get("features")
        )
        rows.append(summarise(outcome, next(references, None), balanced=study == "coding"))
    report.table(
        "results", [{**row, "wilcoxon_p": row["wilcoxon_p"] and f"{row['wilcoxon_p']:.2g}"} for row in rows]
    )
    report.plot(
        "accuracy", (compare_plots.coding_accuracy if study == "coding" else compare_plots.ese_accuracy)(rows)
    )
    if on_motifs := [outcome for outcome in outcomes if outcome.setting["data"] == "motifs"]:
        report.plot("roc", compare_plots.roc_curves(on_motifs))
    return rows
