"""Fit the exon model. Each candidate's evidence comes from tables that never saw its fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annot.arrays import Array, sigmoid
from annot.coding.fragments import FragmentModel
from annot.compiled import kernel
from annot.composition import Repeats
from annot.exons.candidates import Pieces, Proposer
from annot.exons.evidence import (
    GC_CLASSES,
    MOST_CELLS,
    TABLE_ROWS,
    Witness,
    flank_composition,
    flank_gc,
    table_cells,
)
from annot.exons.model import ROUNDS, ExonModel, Scored, call_exons, round_inputs, without_hopeless
from annot.jobs.parallel import run_in_order
from annot.network import Network
from annot.strand import HEXAMERS
from annot.training.data import FOLDS, HELD_OUT, Sample, sides
from annot.training.networks import Examples, agreement, best_threshold, fit_network, thin_negatives
from annot.training.proposers import EVERY_FOLD
from annot.training.tables import Oligo, design_matrix, fit_table


@dataclass
class Study:
    """A sample with its candidates."""

    sample: Sample
    scored: dict[int, Scored]

    def examples(self, sign: int, rows: Array) -> Examples:
        return label(self.sample, sign, self.scored[sign].pieces, rows)


def label(sample: Sample, sign: int, pieces: Pieces, rows: Array) -> Examples:
    labels = np.isin(pieces.keys, sample.truth[sign].keys)
    return Examples(
        rows, labels, sample.weights_at(sign, pieces.starts), np.full(len(labels), sample.fold == HELD_OUT)
    )


def fit_witnesses(
    samples: Sequence[Sample], proposers: Sequence[Proposer], repeats: Repeats, threads: int
) -> list[Witness]:
    columns = []
    for sample, sign, strand in sides(samples):
        pieces, rough = proposers[sample.fold].propose(strand)
        is_real = np.isin(pieces.keys, sample.truth[sign].keys)
        # A near miss shares most of a real exon's hexamers, so it would only blur the table.
        middles = sample.coding_frames(sign)[(pieces.starts + pieces.ends) // 2]
        is_near_miss = ~is_real & (middles & (1 << (pieces.starts + pieces.phases) % 3) > 0)
        usable = np.flatnonzero(~is_near_miss & pieces.are_short_internal)
        kept, weights = thin_negatives(is_real[usable], rough[usable], 0.3)
        rows = usable[kept]
        cells, bounds = _all_cells(strand.hexamers, *pieces.take(rows)[:3])
        gc = flank_gc(flank_composition(strand, pieces.take(rows), repeats))
        columns.append(
            (
                cells,
                np.diff(bounds),
                gc,
                is_real[rows],
                np.sqrt(weights),
                rough[rows],
                np.full(len(rows), sample.fold),
            )
        )
    cells, counts, gc, labels, weights, rough, folds = map(np.concatenate, zip(*columns, strict=True))
    gc_bounds = np.quantile(gc[labels].astype(np.float64), np.arange(1, GC_CLASSES) / GC_CLASSES)
    size = TABLE_ROWS * (HEXAMERS + 1)
    cells += np.repeat((np.searchsorted(gc_bounds, gc) * size).astype(np.uint32), counts)
    design = design_matrix(cells, np.append(0, np.cumsum(counts)), GC_CLASSES * size)

    def fit(fold: int) -> Witness:
        rows = np.flatnonzero(folds != fold)
        table, _ = fit_table(
            design[rows], labels[rows], weights[rows], 0.5 * rough[rows], _hexamer_kernel(), 30
        )
        return Witness(proposers[fold], table.reshape(GC_CLASSES, TABLE_ROWS, -1), gc_bounds)

    return list(run_in_order(fit, range(FOLDS + 1), threads))


def _hexamer_kernel() -> list[Oligo]:
    # Each row has weights of its own, and shares others with the rest of the body or of its flank.
    rows = np.hstack([np.eye(TABLE_ROWS), np.repeat(np.eye(3), (3, 2, 2), axis=0)])
    # The GC classes lie on a line.
    classes = np.column_stack([np.ones(GC_CLASSES), np.linspace(-0.75, 0.75, GC_CLASSES)])
    return [
        Oligo(k, scale * np.kron(classes, rows))
        for k, scale in ((2, 0.02), (3, 0.018), (4, 0.018), (5, 0.02), (6, 0.025))
    ]


@kernel
def _all_cells(hexamers: Array, starts: Array, ends: Array, phases: Array) -> tuple[Array, Array]:
    cells, bounds = np.empty(len(starts) * MOST_CELLS, np.uint32), np.zeros(len(starts) + 1, np.int64)
    for row in range(len(starts)):
        bounds[row + 1] = (
            bounds[row] + table_cells(hexamers, starts[row], ends[row], phases[row], cells[bounds[row] :])[2]
        )
    return cells[: bounds[-1]].copy(), bounds


def gather(sample: Sample, witness: Witness, fragments: FragmentModel, repeats: Repeats) -> Study:
    scored = {}
    for sign, strand in sample.duplex().strands.items():
        pieces, rough = witness.proposer.propose(strand)
        scored[sign] = Scored(
            pieces, len(rough), witness.evidence(strand, pieces, fragments, repeats), rough, rough
        )
    return Study(sample, scored)


def fit_exons(
    studies: Sequence[Study], witnesses: Sequence[Witness], odds_shift: float
) -> tuple[ExonModel, dict[str, Any]]:
    """Also leaves the final scores in `studies`."""
    local = _fit_stage(
        studies, [{sign: one.evidence for sign, one in study.scored.items()} for study in studies]
    )
    for study in studies:
        study.scored = {
            sign: without_hopeless(*one[:3], local(one.evidence)) for sign, one in study.scored.items()
        }
    rounds = []
    for number in range(1, ROUNDS + 1):
        inputs = [round_inputs(study.sample.duplex(), study.scored) for study in studies]
        rounds.append(_fit_stage(studies, inputs).recalibrated(1, odds_shift * (number == ROUNDS)))
        for study, rows in zip(studies, inputs, strict=True):
            study.scored = {
                sign: one._replace(logits=rounds[-1](rows[sign])) for sign, one in study.scored.items()
            }
    threshold, figures = held_out_figures([study for study in studies if study.sample.fold == HELD_OUT])
    return ExonModel(witnesses[EVERY_FOLD], local, tuple(rounds), threshold), figures


def _fit_stage(studies: Sequence[Study], inputs: Sequence[dict[int, Array]]) -> Network:
    examples = Examples.join(
        [
            study.examples(sign, rows[sign])
            for study, rows in zip(studies, inputs, strict=True)
            for sign in rows
        ]
    )
    earlier = np.concatenate([one.logits for study in studies for one in study.scored.values()])
    kept, weights = thin_negatives(examples.labels, earlier, 0.005)
    examples = examples.take(kept)
    return fit_network(examples._replace(weights=examples.weights * weights))


def held_out_figures(studies: Sequence[Study]) -> tuple[float, dict[str, Any]]:
    calls, exons = [], []
    for study in studies:
        for sign, one in study.scored.items():
            probabilities = sigmoid(one.logits)
            rows = np.column_stack([probabilities, one.pieces.ends - one.pieces.starts])
            calls.append(study.examples(sign, rows).take(call_exons(one.pieces, probabilities, 0.02)))
            real = study.sample.short_exons(sign)
            exons.append(
                (
                    real.ends - real.starts,
                    study.sample.weights_at(sign, real.starts),
                    np.isin(real.keys, one.pieces.keys),
                )
            )
    rows, labels, weights, _ = Examples.join(calls)
    lengths, true_weights, proposed = map(np.concatenate, zip(*exons, strict=True))
    threshold = best_threshold(rows[:, 0], labels, weights, true_weights.sum())
    figures = {}
    for limit in (63, 192):
        called = weights * (rows[:, 0] >= threshold) * (rows[:, 1] <= limit)
        true = true_weights * (lengths <= limit)
        figures[f"up_to_{limit}_nt"] = {
            "exons": int((lengths <= limit).sum()),
            "candidate_recall": round(float(true @ proposed / max(true.sum(), 1e-9)), 3),
            **agreement(called @ labels, called.sum(), true.sum()),
        }
    return threshold, figures
