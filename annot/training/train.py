"""`annot train`: every part of a model, from a genome and its genes."""

import logging
import math
from pathlib import Path

from threadpoolctl import threadpool_limits

from annot.coding.regions import WindowModel
from annot.coding.sliding import SlidingScorer
from annot.errors import AnnotError
from annot.exons.model import REACH
from annot.io.model_folder import ARRAYS, CARD, write_model
from annot.io.outputs import output_folder
from annot.jobs import coding_track
from annot.jobs.inputs import GenesLike, GenomeLike, PathLike, open_genes, open_genome
from annot.jobs.parallel import run_in_order
from annot.model import Model, ModelParts
from annot.progress import progress
from annot.training.data import FOLDS, HELD_OUT, Folds, known_bases, load_samples, weigh_for_prevalence
from annot.training.enhancers import train_enhancers
from annot.training.exons import fit_exons, fit_witnesses, gather
from annot.training.fragments import fit_fragments, split_sources
from annot.training.judge import fit_judge
from annot.training.proposers import fit_proposers
from annot.training.repeats import fit_repeats
from annot.training.windows import choose_floor, fit_regions, fit_window_machine
from annot.version import __version__

_STEPS = 8

log = logging.getLogger(__name__)


def train(
    genome: GenomeLike,
    genes: GenesLike,
    output: PathLike,
    *,
    species: str | None = None,
    prevalence: float | None = None,
    assay: PathLike | None = None,
    aliases: PathLike | None = None,
    threads: int = 1,
) -> Model:
    """Train a model and save it in the folder `output`.

    `prevalence` is the number of internal coding exons of up to 192 nt per Mb to calibrate for, by default
    that of the training genome. `assay` is a table of measured exon inclusion for the enhancer model.
    """
    if prevalence is not None and not (math.isfinite(prevalence) and 0.1 <= prevalence <= 10_000):
        raise AnnotError(f"--prevalence is short exons per Mb, from 0.1 to 10,000, not {prevalence}.")
    genome = open_genome(genome)
    genes = open_genes(genes, genome, aliases)
    table = Path(assay) if assay else None
    steps = iter(progress(range(_STEPS + 1), "Training", _STEPS))
    with (
        output_folder(Path(output), [genome.path, genes.path, table], [CARD, ARRAYS]) as folder,
        threadpool_limits(1),
    ):
        next(steps)
        folds = Folds(genome)
        samples = load_samples(genome, genes, folds)
        prevalences = weigh_for_prevalence(samples, prevalence)
        # First, so that a bad assay file is refused early.
        enhancers, enhancer_figures = train_enhancers(genome, genes, folds.is_held_out, table, threads)
        next(steps)
        repeats = fit_repeats(samples)
        training, validation, count = split_sources(samples)
        next(steps)
        fragments, fragment_figures = fit_fragments(training, validation, count, threads)
        next(steps)
        machine = fit_window_machine(samples, training, validation, fragments.zcurve, count)
        scorer = SlidingScorer(machine, fragments.zcurve)
        floor = choose_floor(scorer, validation)
        network, threshold, coding_figures = fit_regions(samples, scorer, floor, repeats, threads)
        windows = WindowModel(machine, floor, network.recalibrated(1, prevalences.odds_shift), threshold)
        next(steps)
        proposers = fit_proposers(samples, threads)
        next(steps)
        witnesses = fit_witnesses(samples, proposers, repeats, threads)
        next(steps)
        studies = list(
            run_in_order(
                lambda sample: gather(sample, witnesses[sample.fold], fragments, repeats), samples, threads
            )
        )
        exons, exon_figures = fit_exons(studies, witnesses, prevalences.odds_shift)
        next(steps)
        judge, judge_figures = fit_judge(samples, exons, witnesses, fragments, repeats, threads)
        list(steps)
        card = {
            "species": species or genome.path.name,
            "program": f"annot {__version__}",
            "training_data": {
                "genome": genome.path.name,
                "genes": genes.path.name if genes.path else "-",
                "assay": table.name if table else None,
                "bases": known_bases(samples),
                "cds_pieces": sum(len(truth.starts) for sample in samples for truth in sample.truth.values()),
                "held_out": f"1 of {FOLDS} folds of whole sequences or blocks; it also sets calibration and thresholds",
                "held_out_bases": known_bases([sample for sample in samples if sample.fold == HELD_OUT]),
            },
            "short_exons_per_mb": {
                "training": round(prevalences.training, 1),
                "calibrated_for": round(prevalences.calibrated, 1),
            },
            "context_reach": {"exons": REACH, "coding": coding_track.REACH},
            "held_out": {
                "exons": exon_figures,
                "coding_per_base": coding_figures,
                "check": judge_figures,
                "enhancers": enhancer_figures,
                "fragments_by_length": fragment_figures,
            },
        }
        write_model(folder, ModelParts(fragments, repeats, windows, exons, judge, enhancers), card)
    return Model(Path(output))
