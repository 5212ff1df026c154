"""What a candidate's own sequence and flanks say about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annot.arrays import Array, require_array
from annot.coding.fragments import FragmentModel
from annot.compiled import inlined, kernel, summing_kernel
from annot.composition import COMPOSITION, Repeats
from annot.exons.candidates import INITIAL, LONGEST, MARKOV_UNIT, TERMINAL, Pieces, Proposer
from annot.splicing.sites import SiteModel
from annot.strand import HEXAMERS, Strand

# The hexamer table has a row for each codon position, then one for each of these stretches of flank.
UPSTREAM = ((-130, -55), (-55, -10))  # from the piece's start
DOWNSTREAM = ((6, 45), (45, 120))  # from its end
TABLE_ROWS = 3 + len(UPSTREAM) + len(DOWNSTREAM)
GC_CLASSES = 4  # each has a table, since exons and introns both change with the isochore
BODY_REACH = 99  # the table reads this far into a long exon from each end
_CONTRAST = 45  # bases of flank that are read as if the exon went on
_SURROUNDINGS = 240

_HEXAMER_COLUMNS = (
    "markov", "frame_1", "frame_2", "antisense", "antisense_best", "first_codons", "last_codons",
    "upstream_coding", "downstream_coding", "body", "enhancers", "silencers", "upstream", "downstream",
)  # fmt: skip
COLUMNS = (
    *("initial", "terminal", "phase_0", "next_phase_0", "symmetric", "log_length", "tiny", "length_prior"),
    *(
        "acceptor",
        "branch",
        "tract",
        "acceptor_gate",
        "donor",
        "donor_exon",
        "donor_intron",
        "donor_gate",
        "start",
    ),
    *("kpls", "markov_per_base", "open_before", "open_after"),
    *_HEXAMER_COLUMNS,
    *(f"{place}{name}" for place in ("", "upstream_", "downstream_") for name in COMPOSITION),
)


@dataclass(frozen=True)
class Witness:
    """The tables that are fitted to individual exons, and so are cross-fitted in training."""

    proposer: Proposer
    hexamers: Array  # real exons against the candidates that look most like them
    gc_bounds: Array

    def __post_init__(self) -> None:
        require_array(
            "the exon hexamer table", self.hexamers, np.float32, GC_CLASSES, TABLE_ROWS, HEXAMERS + 1
        )
        require_array("gc_bounds", self.gc_bounds, np.float64, GC_CLASSES - 1)

    @cached_property
    def _chains(self) -> Array:
        """[h, p]: the chain's score of h at codon position p, and of its reverse complement on the same codons.

        The two share a 64-bit word, so that one addition sums both.
        """
        letters = np.indices((4,) * 6).reshape(6, -1)
        complements = np.append(np.ravel_multi_index(tuple(3 - letters[::-1]), (4,) * 6), HEXAMERS)
        markov = self.proposer.markov.astype(np.int64)
        return np.ascontiguousarray((markov + (markov[[0, 2, 1]][:, complements] << 32)).T)

    @cached_property
    def _regulatory(self) -> Array:
        """What a hexamer says in every frame alike is about splicing, not about the protein."""
        return np.asarray(self.hexamers[:, :3].mean(axis=(0, 1)))

    def evidence(self, strand: Strand, pieces: Pieces, fragments: FragmentModel, repeats: Repeats) -> Array:
        """A row of COLUMNS for each piece."""
        starts, ends, phases, kinds = pieces
        proposer, lengths, sense_ends = self.proposer, ends - starts, pieces.sense_ends
        initial, terminal = (kinds & INITIAL) > 0, kinds >= TERMINAL
        kpls = fragments.logits(strand.bases, starts + phases, sense_ends)
        before, after = strand.enclosing_barriers(starts + phases)
        flanks = flank_composition(strand, pieces, repeats)
        classes = np.searchsorted(self.gc_bounds, flank_gc(flanks))
        sums = _hexamer_sums(
            strand.hexamers,
            starts,
            sense_ends,
            phases,
            classes,
            self._chains,
            self.hexamers,
            self._regulatory,
        )
        columns = [
            initial, terminal, phases == 0, pieces.next_phases == 0, lengths % 3 == 0, np.log(lengths),
            np.exp(-lengths / 15), proposer.length_prior[kinds, np.minimum(lengths, LONGEST)],
            *(~initial * _site_columns(proposer.acceptor, strand, starts)),
            *(~terminal * _site_columns(proposer.donor, strand, ends)),
            initial * proposer.start.scores(strand, starts),
            np.nan_to_num(kpls), sums[:, 0] / (lengths + 20),
            np.log(np.clip(starts - before, 3, 240)), np.log(np.clip(after - ends, 3, 240)),
            *_compress(sums).T,
            *repeats.composition(strand, starts, sense_ends).T,
            *flanks.T,
        ]  # fmt: skip
        return np.ascontiguousarray(np.array(columns, np.float32).T)


def flank_composition(strand: Strand, pieces: Pieces, repeats: Repeats) -> Array:
    upstream = repeats.composition(strand, pieces.starts - _SURROUNDINGS, pieces.starts - 24)
    return np.hstack(
        [upstream, repeats.composition(strand, pieces.ends + 12, pieces.ends + _SURROUNDINGS - 12)]
    )


def flank_gc(flanks: Array) -> Array:
    return np.asarray((flanks[:, 0] + flanks[:, len(COMPOSITION)]) / 2)


def _site_columns(site: SiteModel, strand: Strand, edges: Array) -> Array:
    first, second, third = site.part_scores(strand, edges).T
    return np.array([first + second + third, first, second, np.maximum(site.gate_scores(strand, edges), -10)])


def _compress(sums: Array) -> Array:
    """Keeps the sums over long exons in the range that the network has seen."""
    return np.asarray(sums / np.sqrt(1 + np.abs(sums) / 8))


@kernel
def table_cells(hexamers: Array, start: int, end: int, phase: int, cells: Array) -> tuple[int, int, int]:
    """Fill `cells` with the flat indexes that a piece reads; return where body, upstream and downstream end."""
    count = 0
    row = (3 - phase) % 3
    position = start
    while position < end - 5:
        cells[np.uint64(count)] = row * (HEXAMERS + 1) + hexamers[np.uint64(position)]
        count += 1
        row = row + 1 if row < 2 else 0
        position += 1
        if count == BODY_REACH:
            position += max(end - 5 - position - BODY_REACH + 2, 0) // 3 * 3
    body = upstream = count
    for flank, (first, last) in enumerate(UPSTREAM + DOWNSTREAM):
        edge = start if flank < len(UPSTREAM) else end
        for offset in range(last - first):
            cells[np.uint64(count + offset)] = (3 + flank) * (HEXAMERS + 1) + hexamers[
                np.uint64(edge + first + offset)
            ]
        count += last - first
        upstream = count if flank < len(UPSTREAM) else upstream
    return body, upstream, count


MOST_CELLS = 2 * BODY_REACH + sum(last - first for first, last in UPSTREAM + DOWNSTREAM)


@inlined
def _chain(hexamers: Array, first: int, last: int, codon: int, chains: Array) -> tuple[int, int, int]:
    """The scores of the hexamers that start in [first, last), in the frames of `codon` and the next two bases."""
    a = b = c = 0  # the frames in which the next hexamer is at codon position 0, 1 and 2
    for position in range(first, last):
        hexamer = hexamers[np.uint64(position)]
        a, b, c = c + chains[hexamer, 2], a + chains[hexamer, 0], b + chains[hexamer, 1]
    position = (max(first, last) - codon) % 3
    return (a, c, b) if position == 0 else (b, a, c) if position == 1 else (c, b, a)


@inlined
def _sense(packed: int) -> float:
    return float(np.int32(packed)) * MARKOV_UNIT


@inlined
def _antisense(packed: int) -> float:
    return ((packed + (1 << 31)) >> 32) * MARKOV_UNIT


@summing_kernel
def _hexamer_sums(
    hexamers: Array,
    starts: Array,
    ends: Array,
    phases: Array,
    classes: Array,
    chains: Array,
    tables: Array,
    regulatory: Array,
) -> Array:
    sums = np.empty((len(starts), len(_HEXAMER_COLUMNS)), np.float32)
    cells = np.empty(MOST_CELLS, np.uint32)
    flat = tables.reshape(GC_CLASSES, -1)
    for row in range(len(starts)):
        start, end, codon = starts[row], ends[row], starts[row] + phases[row]
        own, second, third = _chain(hexamers, start, end - 5, codon, chains)
        sums[row, 0], sums[row, 1], sums[row, 2] = _sense(own), _sense(second), _sense(third)
        sums[row, 3], sums[row, 4] = _antisense(own), _antisense(max(own, second, third))
        sums[row, 5] = _sense(_chain(hexamers, start, min(start + 30, end - 5), codon, chains)[0])
        sums[row, 6] = _sense(_chain(hexamers, max(start, end - 35), end - 5, codon, chains)[0])
        sums[row, 7] = _sense(_chain(hexamers, start - _CONTRAST, start - 5, codon, chains)[0])
        sums[row, 8] = _sense(_chain(hexamers, end + 3, end + _CONTRAST, codon, chains)[0])
        body, upstream, downstream = table_cells(hexamers, start, end, phases[row], cells)
        table = flat[classes[row]]
        for column, first, last in ((9, 0, body), (12, body, upstream), (13, upstream, downstream)):
            total = np.float32(0)
            for cell in range(first, last):
                total += table[cells[np.uint64(cell)]]
            sums[row, column] = total
        enhancers = silencers = np.float32(0)
        for position in range(start, min(end - 5, start + 2 * BODY_REACH)):
            weight = regulatory[hexamers[np.uint64(position)]]
            enhancers += max(weight, np.float32(0))
            silencers -= min(weight, np.float32(0))
        per_hundred = 100 / (min(end - start, 2 * BODY_REACH) + 5)
        sums[row, 10], sums[row, 11] = enhancers * per_hundred, silencers * per_hundred
    return sums
