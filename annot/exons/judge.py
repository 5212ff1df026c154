"""Judge a gene model's pieces, and the alternatives to them, with its frame and structure as evidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array, expand, require, require_array, sigmoid
from annot.exons.candidates import INITIAL, INTERNAL, TERMINAL, Pieces
from annot.exons.model import Scored
from annot.network import Network

COLUMNS = 31
GIVEN, FIT = 3, 4  # the columns that training tells its examples by
_WORTH_WEIGHING = -6  # log odds for an alternative that does not simply fit an intron
_APART = 1 << 36  # keeps each transcript's positions clear of the next one's


@dataclass(frozen=True)
class Judge:
    network: Network
    missed_threshold: float
    # What the training species is like: the median local log odds of its short exons, and `intron_profile`.
    typical_logit: float
    typical_introns: Array

    def __post_init__(self) -> None:
        self.network.require_inputs(COLUMNS)
        require_array("typical_introns", self.typical_introns, np.float64, 2)
        require(0 < self.missed_threshold <= 1, "the threshold for missed exons is no probability")


class Hypotheses(NamedTuple):
    """The given pieces, in their order, and then the alternatives to them."""

    rows: Array  # into Scored
    transcripts: Array
    fit: Array  # whether it is new, and drops into an intron without disturbing the frame
    is_reframed: Array  # whether it is a given piece in another frame
    frame_odds: Array  # of a given piece: the log odds of its frame against the best frame
    evidence: Array


def intron_profile(lengths: Array) -> Array:
    return np.asarray(np.quantile(lengths, [0.25, 0.5]))


def hypotheses(scored: Scored, given: Pieces, owners: Array) -> Hypotheses:
    """`given` is among the scored pieces, and runs 5′ to 3′ through transcripts `owners`, which ascend."""
    keys, distinct = np.unique(scored.pieces.keys, return_index=True)  # in order of start
    given_rows = distinct[np.searchsorted(keys, given.keys)]
    names, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
    starts = scored.pieces.starts[distinct]
    hosts, inside = expand(
        np.searchsorted(starts, given.starts[firsts]),
        np.searchsorted(starts, given.ends[firsts + counts - 1]),
    )

    rows = np.concatenate([given_rows, distinct[inside]])
    genes = np.concatenate([np.repeat(np.arange(len(names)), counts), hosts])
    is_given = np.arange(len(rows)) < len(given_rows)
    pieces, first, last = scored.pieces.take(rows), firsts[genes], (firsts + counts - 1)[genes]
    places = genes[is_given] * _APART
    up = np.searchsorted(places + given.ends, genes * _APART + pieces.starts, side="right") - 1
    down = np.searchsorted(places + given.starts, genes * _APART + pieces.ends)
    has_up, has_down, overlaps = up >= first, down <= last, down - up > 1
    rival, upstream, downstream = (given.take(np.clip(index, first, last)) for index in (up + 1, up, down))
    fits_up = has_up & (upstream.next_phases == pieces.phases)
    fits_down = has_down & (downstream.phases == pieces.next_phases)
    same_start, same_end = overlaps & (rival.starts == pieces.starts), overlaps & (rival.ends == pieces.ends)
    fit = ~overlaps & fits_up & fits_down & (pieces.kinds == INTERNAL)

    # An alternative is internal, or differs from a first or last piece at the inner end alone.
    allowed = np.select(
        [pieces.kinds == INTERNAL, pieces.kinds == INITIAL, pieces.kinds == TERMINAL],
        [
            has_up & has_down,
            same_start & has_down & (rival.kinds == INITIAL),
            same_end & has_up & (rival.kinds == TERMINAL),
        ],
        False,
    )
    is_reframed = ~is_given & same_start & same_end
    is_other = ~is_reframed | ((rival.phases != pieces.phases) & (rows < scored.candidates))
    kept = is_given | (allowed & is_other & (fit | (scored.logits[rows] > _WORTH_WEIGHING)))

    # A real exon is real even if the gene finder read it in the wrong frame, as happens in collagens.
    own = np.clip(scored.logits[rows], -14, 14)
    frame_odds = np.zeros_like(own)
    frame_odds[is_given] = np.minimum(own[is_given] - _best_in_any_frame(scored, given), 0)
    own -= frame_odds
    logits = np.clip(own[is_given], -10, 10)
    chances = sigmoid(logits.astype(np.float64))

    def logit_of(index: Array) -> Array:
        return np.where((first <= index) & (index <= last), logits[np.clip(index, first, last)], -10)

    rest = np.bincount(genes[is_given], chances, len(names))[genes] - is_given * sigmoid(own)
    lengths = pieces.ends - pieces.starts
    columns = [
        own, sigmoid(own), np.clip(scored.local_logits[rows], -14, 14), is_given, fit,
        (pieces.kinds & INITIAL) > 0, pieces.kinds >= TERMINAL,
        np.log(lengths), np.exp(-lengths / 20), lengths % 3 == 0,
        logit_of(up), logit_of(down), logit_of(up - 1), logit_of(down + 1),
        sigmoid(logit_of(up)), sigmoid(logit_of(down)),
        has_up * np.log(np.clip(pieces.starts - upstream.ends, 10, 100_000)),
        has_down * np.log(np.clip(downstream.starts - pieces.ends, 10, 100_000)),
        fits_up, fits_down, has_up & (upstream.kinds == INITIAL), has_down & (downstream.kinds == TERMINAL),
        ~is_given & overlaps, ~is_given * overlaps * logit_of(up + 1), ~is_given & (same_start | same_end),
        (rest + 0.5) / (counts[genes] - is_given + 1), np.log1p(np.maximum(rest, 0)), np.log(counts[genes]),
        is_reframed, np.sqrt(-frame_odds),
        np.log(np.minimum(np.minimum(up - first, last - down), 6) + 2),
    ]  # fmt: skip
    evidence = np.array(columns, np.float32).T
    return Hypotheses(*(x[kept] for x in (rows, names[genes], fit, is_reframed, frame_odds, evidence)))


def _best_in_any_frame(scored: Scored, pieces: Pieces) -> Array:
    spans, which = np.unique(scored.pieces.spans, return_inverse=True)
    best = np.full(len(spans), -np.inf, np.float32)
    np.maximum.at(best, which[: scored.candidates], scored.logits[: scored.candidates])
    return np.asarray(best[np.searchsorted(spans, pieces.spans)])
