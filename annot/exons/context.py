"""What the other candidates say about one: rivals that overlap it, and neighbours that it could splice to."""

from collections.abc import Mapping

import numpy as np

from annot.arrays import Array, sigmoid
from annot.compiled import kernel
from annot.exons.candidates import INITIAL, LONGEST, TERMINAL, Pieces
from annot.strand import Duplex

NEIGHBOURHOOD = 60_000
REACH = NEIGHBOURHOOD + 2 * LONGEST
_HEARD = -4.5  # candidates with lower log odds say nothing about others
_MOST_HEARD = 96  # on each side, which bounds the work in repeats
_SHORTEST_INTRON = 40

_RIVALS = ("same_start", "same_end", "same_frame", "other_frame", "antisense", "odds")
_SIDE = (
    # The chance that the nearest real piece on that side is of this sort ...
    "fits_near", "fits_middle", "fits_far", "clashes", "gene_end", "opposite", "abuts", "nothing",
    # ... and what lies there whether nearest or not.
    "best_fit", "fit_odds", "sense_near", "sense_far", "opposite_near", "opposite_far",
)  # fmt: skip
COLUMNS = (
    *_RIVALS,
    *(f"{side}_{name}" for side in ("up", "down") for name in _SIDE),
    "skippable",
    "needed",
    "own",
)
_SIDES_AT = len(_RIVALS)


def context(
    duplex: Duplex, pieces: Mapping[int, Pieces], logits: Mapping[int, Array], speakers: Mapping[int, int]
) -> dict[int, Array]:
    """A row of COLUMNS for each piece. Only the first `speakers[strand]` pieces have a say about others."""
    tables, heard = {}, {}
    for strand, (starts, ends, phases, kinds) in pieces.items():
        places = duplex.spread(strand, starts)
        tables[strand] = np.column_stack(
            [places, places + ends - starts, phases, kinds, pieces[strand].next_phases]
        )
        heard[strand] = np.flatnonzero(logits[strand][: speakers[strand]] > _HEARD)
    rows = {}
    for strand, table in tables.items():
        opposite = tables[-strand][heard[-strand]]
        opposite[:, :2], opposite[:, 3] = -opposite[:, 1::-1], -1 - opposite[:, 3]
        others = np.vstack([table[heard[strand]], opposite])
        chances = sigmoid(np.concatenate([logits[strand][heard[strand]], logits[-strand][heard[-strand]]]))
        order = np.lexsort(others.T[::-1])
        others, chances = others[order], np.minimum(chances[order], np.float32(0.999))
        masses = _weigh_others(table, others, chances, np.searchsorted(others[:, 0], table[:, 0]))
        rows[strand] = np.column_stack([np.log(masses + np.float32(0.004)), logits[strand]])
    return rows


@kernel
def _weigh_others(pieces: Array, others: Array, chances: Array, places: Array) -> Array:
    """Rows are start, end, phase, kind (negative on the other strand) and next phase.

    Walking away from a piece, `unmet` is the chance that no real piece has been met yet.
    """
    masses = np.zeros((len(pieces), len(COLUMNS) - 1), np.float32)
    offered = np.empty((2, 3), np.float32)  # the phase that the nearest piece on each side calls for
    for row in range(len(pieces)):
        start, end, phase, kind = pieces[row, 0], pieces[row, 1], pieces[row, 2], pieces[row, 3]
        offered[:] = 0
        for side in range(2):
            at = _SIDES_AT + side * len(_SIDE)
            wanted = pieces[row, 4] if side else phase
            is_open = not kind & (TERMINAL if side else INITIAL)
            unmet = 1.0
            for step in range(_MOST_HEARD):
                other = places[row] + step if side else places[row] - 1 - step
                if not 0 <= other < len(others) or abs(others[other, 0] - start) > NEIGHBOURHOOD:
                    break
                chance, its_kind = chances[other], others[other, 3]
                gap = others[other, 0] - end if side else start - others[other, 1]
                if gap < 0:
                    same_start, same_end = others[other, 0] == start, others[other, 1] == end
                    same_frame = others[other, 0] + others[other, 2] - start - phase
                    if its_kind < 0:
                        masses[row, 4] += chance
                    elif not (same_start and same_end and same_frame == 0 and its_kind == kind):
                        masses[row, 3 if same_frame % 3 else 0 if same_start else 1 if same_end else 2] += (
                            chance
                        )
                        masses[row, 5] += chance / (1 - chance)
                    continue
                nearest = unmet * chance
                unmet -= nearest
                near, middle = 400 / (400 + gap), 3000 / (3000 + gap)
                masses[row, at + (12 if its_kind < 0 else 10)] += chance * near
                masses[row, at + (13 if its_kind < 0 else 11)] += chance * middle
                its_phase = others[other, 2] if side else others[other, 4]
                if gap < _SHORTEST_INTRON:
                    masses[row, at + 6] += nearest
                elif its_kind < 0:
                    masses[row, at + 5] += nearest
                elif its_kind & (INITIAL if side else TERMINAL):
                    masses[row, at + 4] += nearest
                else:
                    offered[side, its_phase] += nearest
                    if is_open and its_phase == wanted:
                        masses[row, at] += nearest * near
                        masses[row, at + 1] += nearest * middle
                        masses[row, at + 2] += nearest
                        masses[row, at + 8] = max(masses[row, at + 8], chance * middle)
                        masses[row, at + 9] += chance / (1 - chance) * near * middle
                    else:
                        masses[row, at + 3] += nearest
            masses[row, at + 7] = unmet
        skippable = (
            offered[0, 0] * offered[1, 0] + offered[0, 1] * offered[1, 1] + offered[0, 2] * offered[1, 2]
        )
        masses[row, -2] = skippable
        masses[row, -1] = offered[0, phase] * offered[1, pieces[row, 4]] * (phase != pieces[row, 4])
    return masses
