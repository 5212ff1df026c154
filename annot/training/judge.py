"""Fit the judge on the mistakes of imitation gene finders, so that training needs no real one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from annot.arrays import Array, sigmoid
from annot.coding.fragments import FragmentModel
from annot.compiled import kernel
from annot.composition import Repeats
from annot.exons.candidates import INITIAL, TERMINAL, Pieces
from annot.exons.evidence import Witness
from annot.exons.judge import FIT, GIVEN, Judge, hypotheses, intron_profile
from annot.exons.model import ExonModel, Probes, Scored
from annot.jobs.parallel import run_in_order
from annot.training.data import HELD_OUT, Sample
from annot.training.exons import label
from annot.training.networks import Examples, best_threshold, fit_network, thin_negatives


class _Finder(NamedTuple):
    """An imitation sees a piece's local log odds, blurred by noise, and a little of the truth that annot lacks."""

    insight: float
    noise: float
    eagerness: float


_FINDERS = (
    _Finder(3, 2, -1),
    _Finder(4, 2.5, 0),
    _Finder(2, 2.5, -2.5),
    _Finder(3, 3.5, -3),
    _Finder(2, 2, 1.5),
)
_INTRON_BONUS, _INTRON_LENGTH, _SHORTEST_INTRON = 3.5, 8_000, 40


def fit_judge(
    samples: Sequence[Sample],
    model: ExonModel,
    witnesses: Sequence[Witness],
    fragments: FragmentModel,
    repeats: Repeats,
    threads: int,
) -> tuple[Judge, dict[str, Any]]:
    def study(number: int) -> tuple[Examples, Array]:
        sample = samples[number]
        duplex, witness, random = sample.duplex(), witnesses[sample.fold], np.random.default_rng(number)
        everywhere = np.array([[0], [len(sample.chunk.bases)]])
        probes = {sign: Probes(truth, *everywhere) for sign, truth in sample.truth.items()}
        parts, typical = [], []
        for sign, scored in replace(model, witness=witness).score(duplex, fragments, repeats, probes).items():
            truth = sample.truth[sign]
            typical.append(
                scored.local_logits[len(scored.logits) - len(truth.starts) :][truth.are_short_internal]
            )
            for finder in _FINDERS:
                found = hypotheses(scored, *_imitate_finder(scored, truth, finder, random))
                pieces, is_given = scored.pieces.take(found.rows), found.evidence[:, GIVEN] > 0
                examples = label(sample, sign, pieces, found.evidence)
                examples.labels[is_given] = np.isin(pieces.spans[is_given], truth.spans)
                kept, weights = thin_negatives(
                    examples.labels, np.where(is_given, np.inf, scored.logits[found.rows]), 0.01
                )
                parts.append(examples.take(kept)._replace(weights=examples.weights[kept] * weights))
        return Examples.join(parts), np.concatenate(typical)

    parts, typical = zip(*run_in_order(study, range(len(samples)), threads), strict=True)
    examples = Examples.join(list(parts))
    network = fit_network(examples, (32,), penalty=0.3)
    rows, labels, weights, _ = examples.take(examples.held_out)
    probabilities, is_given, fit = sigmoid(network(rows)), rows[:, GIVEN] > 0, rows[:, FIT] > 0
    threshold = best_threshold(probabilities[fit], labels[fit], weights[fit], weights[fit & labels].sum())
    figures = {"imitation_pieces_right": round(float(labels[is_given].mean()), 3)}
    if len(set(labels[is_given])) == 2:
        figures["auroc"] = round(float(roc_auc_score(labels[is_given], probabilities[is_given])), 3)
    held_out = [logits for logits, sample in zip(typical, samples, strict=True) if sample.fold == HELD_OUT]
    introns = [np.diff(genes.introns) for sample in samples for genes in sample.genes.values()]
    return Judge(
        network,
        threshold,
        float(np.median(np.concatenate(held_out))),
        intron_profile(np.concatenate(introns)),
    ), figures


def _imitate_finder(
    scored: Scored, truth: Pieces, finder: _Finder, random: np.random.Generator
) -> tuple[Pieces, Array]:
    """The pieces of its genes, and the gene of each."""
    keys, rows = np.unique(scored.pieces.keys, return_index=True)
    pieces, is_real = scored.pieces.take(rows), np.isin(keys, truth.keys)
    scores = scored.local_logits[rows] + finder.insight * (is_real - 0.5)
    scores += random.normal(finder.eagerness, finder.noise, len(rows))
    found = pieces.take(_parse(*pieces, pieces.next_phases, scores, np.argsort(pieces.ends, kind="stable")))
    return found, np.cumsum(found.kinds & INITIAL)


@kernel
def _parse(
    starts: Array, ends: Array, phases: Array, kinds: Array, next_phases: Array, scores: Array, by_end: Array
) -> Array:
    """Viterbi over whole genes. States 0 to 2 are introns by phase, of geometric length; 3 is between genes."""
    totals, sources = np.full(len(starts), -np.inf), np.full(len(starts), -1)
    bests, holders = np.array([-np.inf, -np.inf, -np.inf, 0.0]), np.full(4, -1)
    closed = 0
    for piece in range(len(starts) + 1):
        while closed < len(ends) and (
            piece == len(starts) or ends[by_end[closed]] + _SHORTEST_INTRON <= starts[piece]
        ):
            done = by_end[closed]
            state = 3 if kinds[done] >= TERMINAL else next_phases[done]
            total = totals[done] + (ends[done] / _INTRON_LENGTH if state < 3 else 0)
            if total > bests[state]:
                bests[state], holders[state] = total, done
            closed += 1
        if piece < len(starts):
            state = 3 if kinds[piece] & INITIAL else phases[piece]
            entry = _INTRON_BONUS - starts[piece] / _INTRON_LENGTH if state < 3 else -1
            totals[piece], sources[piece] = bests[state] + entry + scores[piece], holders[state]
    path = [holders[3]]
    while path[-1] >= 0:
        path.append(sources[path[-1]])
    return np.array(path[::-1])[1:]
