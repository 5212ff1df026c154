"""EF, the expected fraction of a motif's bases that are unpaired (Mersch et al., equation 10)."""

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.splicing.motifs import HEXAMER

FLANK = 30


def fold_contexts(bases: Bases, starts: Array) -> Bases:
    """The hexamer at each start with the flanks that are folded with it."""
    return np.asarray(bases[starts[:, None] + np.arange(-FLANK, HEXAMER + FLANK)])


def unpaired_fractions(contexts: Bases) -> Array:
    """EF of each row of `fold_contexts`, by ViennaRNA. Unknown bases do not pair."""
    import RNA

    fractions = np.empty(len(contexts))
    for row, context in enumerate(contexts):
        fold = RNA.fold_compound(dna.decode(context))
        fold.pf()
        pairs = np.array(fold.bpp())[1:, 1:]  # 1-based and upper-triangular
        paired = pairs.sum(axis=0) + pairs.sum(axis=1)
        fractions[row] = 1 - paired[FLANK : FLANK + HEXAMER].mean()
    return fractions
