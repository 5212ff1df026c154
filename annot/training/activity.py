"""Train the activity model on the genome's exons and, if there is one, a splicing assay."""

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from annot import dna
from annot.arrays import Array
from annot.io.assay import Assay
from annot.splicing.activity import (
    FULL_LENGTH,
    SITE_OLIGO,
    ActivityModel,
    shortfalls,
    site_tetramers,
)
from annot.splicing.octamers import OLIGO, OLIGOS, body_logits, weighted_octamers
from annot.splicing.windows import Exons
from annot.training.activity_examples import LONGEST, SHORTEST, Examples
from annot.training.activity_fits import Block, Task, fit_filters, fit_kernel_machine, oligo_basis
from annot.training.tables import design_matrix, smoothing

ASSAY_SHARE = 0.6  # of the octamer table: the assay measures causes, while real exons also code for protein
FEWEST_FOR_FILTERS = 10_000  # examples
FILTER_RUNS = 3  # Each random start finds somewhat different filters; their mean is steadier.

# The logistic link is stretched until the median real exon is included this much, and WEAK_SHARE of real
# exons less than half. Sequence explains an exon only in part, so the raw odds would be overconfident.
MEDIAN_INCLUSION = 0.9
WEAK_SHARE = 0.05

# Prior spreads of the weights of 1-mers, 2-mers and so on, in log odds.
_ASSAY_SPREADS = (0.7, 0.7, 0.7, 0.7, 1.0, 1.0)
_GENOME_SPREADS = (0.8, 0.8, 0.8, 0.8, 0.55, 0.4)


def train_activity(examples: Examples, assay: Assay | None) -> tuple[ActivityModel, dict[str, float]]:
    training = examples.take(~examples.is_held_out)
    genome_task, genome_table, acceptor, donor = _fit_genome(training)
    tasks, tables, shares = [genome_task], [genome_table], [1.0]
    if assay:
        is_fitted = ~assay_held_out(assay)
        task, table = _fit_assay(Exons.join(assay.exons).take(is_fitted), assay.inclusion[is_fitted])
        tasks, tables, shares = [*tasks, task], [*tables, table], [1 - ASSAY_SHARE, ASSAY_SHARE]
    if sum(len(task.labels) for task in tasks) >= FEWEST_FOR_FILTERS:
        filtered = np.mean([fit_filters(tasks, seed) for seed in range(FILTER_RUNS)], axis=0)
        tables, shares = [*tables, *filtered], shares * 2
    octamers = sum(
        share * table / max(table.std(), 1e-9) for share, table in zip(shares, tables, strict=True)
    )
    model = _link(np.asarray(octamers), acceptor, donor, training)

    figures = {}
    held_out = examples.take(examples.is_held_out)
    if len(set(held_out.labels)) == 2:
        figures["activity_exon_auroc"] = float(roc_auc_score(held_out.labels, model.logits(held_out.exons)))
    return model, figures


def assay_held_out(assay: Assay) -> Array:
    return np.random.default_rng(0).random(len(assay.exons)) < 0.1


def octamer_design(exons: Exons) -> sparse.csr_array:
    return sparse.csr_array(weighted_octamers(exons), (len(exons.starts), OLIGOS + 1))


def _positional_block(tetramers: Array, terms: list[tuple[int, Array]]) -> Block:
    """An oligo kernel over positions: each term's k-mers are spread over them by its mixing matrix."""
    count, positions = tetramers.shape
    words = 4**SITE_OLIGO + 1
    cells = (tetramers + words * np.arange(positions)).ravel()
    design = design_matrix(cells, positions * np.arange(count + 1), positions * words)
    bases = [
        sparse.kron(mixing, oligo_basis(SITE_OLIGO, [0] * (k - 1) + [1])[:, -(4**k) :]) for k, mixing in terms
    ]
    return Block(design, sparse.hstack(bases, "csr"))


def _site_block(tetramers: Array, junction: slice) -> Block:
    """Exact positions count at the junction. Elsewhere, as for the branch point, they count roughly."""
    positions = tetramers.shape[1]
    exact = np.eye(positions)[:, junction]
    terms = [
        (k, smoothing(positions, sigma, spread))
        for k, sigma, spread in ((1, 2, 0.2), (2, 3, 0.1), (4, 8, 0.08))
    ]
    return _positional_block(
        tetramers, [*terms, (1, 0.8 * exact), (2, 0.4 * exact), (3, 0.2 * exact), (4, 0.15 * exact)]
    )


def _length_features(exons: Exons) -> Array:
    centres = np.linspace(np.log(SHORTEST), np.log(LONGEST), 8)
    return np.asarray(np.exp(-(((np.log(exons.ends - exons.starts)[:, None] - centres) / 0.4) ** 2)))


def _fit_genome(examples: Examples) -> tuple[Task, Array, Array, Array]:
    """Real exons against pseudo-exons: the task, and the tables of octamers, acceptor and donor."""
    octamers, labels = octamer_design(examples.exons), examples.labels.astype(float)
    acceptors, donors = site_tetramers(examples.exons)
    lengths = sparse.csr_array(_length_features(examples.exons))
    blocks = (
        Block(octamers, oligo_basis(OLIGO, _GENOME_SPREADS)),
        _site_block(acceptors, slice(-8, None)),
        _site_block(donors, slice(8)),
        Block(lengths, sparse.eye_array(lengths.shape[1], format="csr")),
    )
    (table, acceptor, donor, _), logits = fit_kernel_machine(blocks, labels, examples.offsets)
    table[:-1] -= table[:-1].mean()
    task = Task(octamers, labels, logits - octamers @ table)
    return task, table, acceptor.reshape(acceptors.shape[1], -1), donor.reshape(donors.shape[1], -1)


def _fit_assay(exons: Exons, inclusion: Array) -> tuple[Task, Array]:
    """Words near the exon's ends get terms of their own, for what is peculiar to the assay's reporter."""
    octamers, reach = octamer_design(exons), np.arange(16)
    codes = dna.kmer_codes(exons.bases, SITE_OLIGO)
    terms = [(3, smoothing(len(reach), 4, 0.1))]
    blocks = (
        Block(octamers, oligo_basis(OLIGO, _ASSAY_SPREADS)),
        _positional_block(codes[exons.starts[:, None] + reach], terms),
        _positional_block(codes[exons.ends[:, None] - SITE_OLIGO - reach], terms),
    )
    (table, *_), logits = fit_kernel_machine(blocks, inclusion)
    table[:-1] -= table[:-1].mean()
    return Task(octamers, inclusion, logits - octamers @ table), table


def _link(octamers: Array, acceptor: Array, donor: Array, examples: Examples) -> ActivityModel:
    """Centre the tables on real exons, and weigh sites against octamers as the genome does."""
    real = examples.exons.take(examples.labels)
    usage = octamer_design(real).sum(axis=0)[:-1]
    octamers[:-1] -= np.average(octamers[:-1], weights=usage)
    for table, codes in zip((acceptor, donor), site_tetramers(real), strict=True):
        table[:, :-1] -= table[np.arange(len(table)), codes].mean(axis=0)[:, None]
    model = ActivityModel(
        octamers.astype(np.float32), acceptor.astype(np.float32), donor.astype(np.float32), 0.0, 0.0
    )

    exons = examples.exons
    parts = np.column_stack([body_logits(model.octamers, exons), model.site_logits(exons), shortfalls(exons)])
    # Long exons are rare but no weaker for it, so their term stays out of the model.
    features = np.column_stack([parts, np.log(np.maximum((exons.ends - exons.starts) / FULL_LENGTH, 1))])
    block = Block(sparse.csr_array(features), sparse.eye_array(features.shape[1], format="csr"))
    ((body, sites, length, _),), _ = fit_kernel_machine(
        [block], examples.labels.astype(float), examples.offsets
    )
    weak, median = np.quantile(parts[examples.labels] @ [body, sites, length], [WEAK_SHARE, 0.5])
    stretch = np.log(MEDIAN_INCLUSION / (1 - MEDIAN_INCLUSION)) / (median - weak)
    return ActivityModel(
        model.octamers * np.float32(stretch * body),
        model.acceptor * np.float32(stretch * sites),
        model.donor * np.float32(stretch * sites),
        float(stretch * length),
        float(-stretch * weak),
    )
