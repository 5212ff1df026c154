"""Site models, the Markov chain and the length prior: one set without each fold, and one from all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from annot.arrays import Array
from annot.exons.candidates import INITIAL, LONGEST, MARKOV_UNIT, TERMINAL, Pieces, Proposer
from annot.jobs.parallel import run_in_order
from annot.splicing.sites import LAYOUTS, TETRAMERS, SiteModel, consensus_edges, has_consensus, tetramers_at
from annot.strand import HEXAMERS
from annot.training.data import FOLDS, Sample, Side, known_bases, sides
from annot.training.tables import Oligo, design_matrix, fit_table, smoothing

EVERY_FOLD = FOLDS  # the index of the set that ships
CANDIDATES_PER_EXON, CANDIDATES_PER_MB = 15, 5_000
_GATE_RECALL = {"acceptor": 0.992, "donor": 0.995, "start": 0.9}
_DECOYS_PER_SITE = 20


def fit_proposers(samples: Sequence[Sample], threads: int) -> list[Proposer]:
    bases = 2 * known_bases(samples)
    sites = list(run_in_order(lambda kind: _fit_sites(samples, kind, bases), LAYOUTS, threads))
    prior = _length_prior([truth for sample in samples for truth in sample.truth.values()], bases)
    proposers = [
        Proposer(acceptor, donor, start, chain, prior, -np.inf)
        for acceptor, donor, start, chain in zip(*sites, fit_markov_chains(samples), strict=True)
    ]
    threshold = _affordable_threshold(proposers[EVERY_FOLD], samples)
    return [replace(proposer, threshold=threshold) for proposer in proposers]


def _true_edges(side: Side, kind: str) -> Array:
    starts, ends, _, kinds = side.sample.truth[side.sign]
    is_initial = (kinds & INITIAL) > 0
    edges = np.unique(
        {"acceptor": starts[~is_initial], "donor": ends[kinds < TERMINAL], "start": starts[is_initial]}[kind]
    )
    return edges[has_consensus(side.strand.bases, edges, kind)]


def _fit_gate(samples: Sequence[Sample], kind: str) -> tuple[SiteModel, int]:
    layout = LAYOUTS[kind]
    real, background = [], np.ones(TETRAMERS + 1)
    for side in sides(samples):
        real.append(tetramers_at(side.strand, _true_edges(side, kind), layout.gate))
        background += np.bincount(side.strand.hexamers[::17] >> 4, minlength=TETRAMERS + 1)
    words = np.concatenate(real)
    words = words[(words < TETRAMERS).all(axis=1)]
    background /= background[:-1].sum()
    counts = np.array([np.bincount(column, minlength=TETRAMERS + 1) for column in words.T]) + 30 * background
    gate = np.log(counts / (len(words) + 30) / background).astype(np.float32)
    gate[:, TETRAMERS] = -100
    scores = gate[np.arange(len(gate)), words].sum(axis=1)
    threshold = float(np.quantile(scores, 1 - _GATE_RECALL[kind])) if len(scores) else np.inf
    return SiteModel(kind, gate, threshold, np.zeros((len(layout.window), TETRAMERS + 1), np.float32)), len(
        words
    )


def _site_kernel(rows: int) -> list[Oligo]:
    exact = [Oligo(k, scale * np.eye(rows)) for k, scale in ((1, 0.2), (2, 0.07), (3, 0.06), (4, 0.05))]
    return exact + [
        Oligo(k, smoothing(rows, 4, scale)) for k, scale in ((1, 0.04), (2, 0.04), (3, 0.04), (4, 0.07))
    ]


def _fit_sites(samples: Sequence[Sample], kind: str, bases: int) -> list[SiteModel]:
    gate, site_count = _fit_gate(samples, kind)
    window, random = gate.layout.window, np.random.default_rng(0)
    first = next(sides(samples)).strand
    density = max(len(gate.plausible(first)), 1) / len(first.bases)
    share = min(_DECOYS_PER_SITE * max(site_count, 2_000) / (density * bases), 1)
    words, labels, folds = [], [], []
    for side in sides(samples):
        real, decoys = _true_edges(side, kind), consensus_edges(side.strand.bases, kind)
        decoys = np.setdiff1d(decoys[random.random(len(decoys)) < share], real)
        edges = np.concatenate([real, decoys])
        passed = np.flatnonzero(gate.gate_scores(side.strand, edges) >= gate.gate_threshold)
        words.append(tetramers_at(side.strand, edges[passed], window))
        labels.append(passed < len(real))
        folds.append(np.full(len(passed), side.sample.fold))
    cells = np.concatenate(words) + np.arange(len(window), dtype=np.int32) * (TETRAMERS + 1)
    design = design_matrix(cells.ravel(), np.arange(len(cells) + 1) * len(window), gate.table.size)
    is_real, fold_of = np.concatenate(labels), np.concatenate(folds)
    models = []
    for fold in range(FOLDS + 1):
        rows = np.flatnonzero(fold_of != fold)
        if not is_real[rows].any():  # such as start codons, where every gene is partial
            models.append(replace(gate, gate_threshold=1e9))
            continue
        table, intercept = fit_table(
            design[rows], is_real[rows], np.ones(len(rows)), 0, _site_kernel(len(window))
        )
        log_ratio = intercept + np.log(share * bases / site_count)
        models.append(replace(gate, table=table + np.float32(log_ratio / len(window))))
    return models


def fit_markov_chains(samples: Sequence[Sample]) -> list[Array]:
    """Three-periodic 5th-order chains of CDS against the genome at large."""
    coding, background = np.zeros((FOLDS + 1, 3, HEXAMERS + 1)), np.zeros(HEXAMERS + 1)
    for sample, sign, strand in sides(samples):
        background += np.bincount(strand.hexamers[::5], minlength=HEXAMERS + 1)
        frames = sample.coding_frames(sign)
        # Stop at three bases past the hexamer, so that no stop codon is counted.
        inside = frames[:-8] & frames[5:-3] & frames[8:]
        positions = np.flatnonzero(inside)
        for frame in range(3):
            here = positions[inside[positions] & (1 << frame) > 0]
            np.add.at(coding[sample.fold], ((here - frame) % 3, strand.hexamers[here]), 1)
    chains = []
    for fold in range(FOLDS + 1):
        ratios = _log_conditionals((coding.sum(axis=0) - coding[fold])[:, :-1]) - _log_conditionals(
            background[None, :-1]
        )
        chains.append(
            np.pad(np.rint(np.clip(ratios, -4, 4) / MARKOV_UNIT), ((0, 0), (0, 1))).astype(np.int16)
        )
    return chains


def _log_conditionals(counts: Array) -> Array:
    """log P(last base | the five before), each order shrunk towards the one below."""
    probabilities = np.full((len(counts), 1, 4), 0.25)
    for order in range(6):
        seen = counts.reshape(len(counts), -1, 4**order, 4).sum(axis=1)
        lower = np.tile(probabilities, (1, 4 if order else 1, 1))
        probabilities = (seen + 20 * lower) / (seen.sum(axis=2, keepdims=True) + 20)
    return np.log(probabilities).reshape(len(counts), -1)  # type: ignore[no-any-return]


def _length_prior(truths: Sequence[Pieces], bases: int) -> Array:
    lengths = np.concatenate([truth.ends - truth.starts for truth in truths])
    kinds = np.concatenate([truth.kinds for truth in truths])
    edges = np.linspace(0, np.log(4 * LONGEST), 200)
    sizes = np.maximum(np.arange(LONGEST + 1), 1)
    prior = np.empty((4, LONGEST + 1), np.float32)
    for kind in range(4):
        counts = gaussian_filter1d(np.histogram(np.log(lengths[kinds == kind]), edges)[0] + 0.2, 3)
        per_length = np.interp(np.log(sizes), (edges[1:] + edges[:-1]) / 2, counts) / (edges[1] * sizes)
        # A spliced start has three phases to share between; a stop codon is one codon in 21.
        prior[kind] = np.log(
            per_length / bases / (1 if kind & INITIAL else 3) * (21 if kind >= TERMINAL else 1)
        )
    # Short exons are the point of annot, so they get a closer look than their number would earn.
    prior[0] += 2 * np.exp(-sizes / 60) + 2 / (1 + (sizes / 220) ** 6)
    return prior


def _affordable_threshold(proposer: Proposer, samples: Sequence[Sample]) -> float:
    some = samples[:: max(len(samples) // 8, 1)]
    exons = sum(len(truth.starts) for sample in some for truth in sample.truth.values())
    budget = int(CANDIDATES_PER_EXON * exons + CANDIDATES_PER_MB * known_bases(some) / 1e6)
    rough = np.concatenate(
        [replace(proposer, threshold=-14.0).propose(side.strand)[1] for side in sides(some)]
    )
    return float(np.sort(rough)[::-1][: budget + 1][-1])
