"""Published enhancer motifs: the RESCUE-ESE hexamers and ESEfinder's matrices for four SR proteins."""

from functools import cache
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array, Bases
from annot.compiled import kernel

HEXAMER = 6

# Fairbrother, Yeh, Sharp and Burge (2002), Science 297:1007.
RESCUE_ESE = tuple(
    """
    AAAAAG AAAACC AAAAGA AAAAGC AAACAG AAACCA AAACCT AAACGA AAACTC AAAGAA AAAGAC AAAGAG AAAGAT AAAGCA
    AAAGCT AAAGGA AAATCC AACAAC AACAAG AACAGA AACATG AACCAA AACCAG AACGAA AACTAC AACTGG AACTTC AAGAAA
    AAGAAC AAGAAG AAGAAT AAGACA AAGACT AAGAGA AAGAGG AAGATC AAGATG AAGCAA AAGCAG AAGCCA AAGCTA AAGGAA
    AAGGAC AAGGAG AAGGAT AATACG AATCAA AATCAG AATCCA AATGAA AATGAC AATGGA ACAAAG ACAACG ACAACT ACAAGA
    ACAGAA ACATGA ACCTGA ACGAAA ACGAAG ACGACT ACGCAA ACTACA ACTGAA ACTGGA ACTTCA ACTTCG AGAAAA AGAAAC
    AGAAAG AGAACA AGAACT AGAAGA AGAAGC AGAAGG AGAAGT AGAATG AGACAA AGACAT AGACGA AGAGAA AGAGAT AGAGGA
    AGATGA AGATGC AGATGT AGCAAA AGCAGA AGGAAA AGGAAC AGGAAG AGGACA AGGAGA AGTGAA AGTGAC ATCAAA ATCAAG
    ATCAAT ATCAGA ATCCAA ATCTTC ATGAAA ATGAAG ATGAGA ATGATG ATGCAA ATGGAA ATGGAT ATGGCG ATGGTC ATTCAG
    ATTGGA CAAAAC CAAAAG CAAACA CAAAGA CAACTT CAAGAA CAAGAT CAAGTA CAATCA CAGAAA CAGAAG CAGAAT CAGAGG
    CAGATC CAGGAA CATCAG CCTGAA CGAAAA CGAACA CGAAGA CGAATG CGACGA CGTATG CGTCGC CTACAT CTCCAT CTGAAA
    CTGAAG CTTCAG GAAAAA GAAAAC GAAAAG GAAAAT GAAACA GAAACC GAAACG GAAACT GAAAGA GAAAGC GAAATC GAACAA
    GAACAT GAACCA GAACTG GAACTT GAAGAA GAAGAC GAAGAG GAAGAT GAAGCA GAAGGA GAAGTA GAAGTT GAATCA GACAAA
    GACAAT GACGAA GACGAC GAGAAA GAGAAG GAGAGA GAGATG GAGGAA GAGGAG GAGGAT GATATC GATATG GATCAA GATCAT
    GATGAA GATGAG GATGAT GATGCA GATGGA GATTCA GCAAAA GCAAGA GCAGAA GCGAAT GGAAAA GGAAAC GGAAGA GGAGAA
    GGAGAT GGAGGA GGATCA GTCAAG GTCGAC GTGAAG GTGTCG GTTGGA TACAAG TACAGA TATGAA TATGGA TCAACG TCAAGA
    TCAGAA TCAGGA TCATCA TCGTCG TCTTCA TGAAAC TGAAAG TGAAGA TGAAGC TGAAGG TGAAGT TGACTG TGAGAA TGATGA
    TGCAAC TGGAAA TGGAAC TGGAAG TGGAAT TGGATC TGTGGA TTCAGA TTCGAA TTGAAG TTGCGA TTGGAA TTGGAT TTTGGA
    """.split()  # noqa: SIM905
)


class Matrix(NamedTuple):
    name: str
    threshold: float
    weights: tuple[tuple[float, ...], ...]  # rows A, C, G and T

    @property
    def protein(self) -> str:
        return self.name.partition("_")[0]

    @property
    def width(self) -> int:
        return len(self.weights[0])

    def scores(self, bases: Bases, starts: Array) -> Array:
        return matrix_scores(np.array(self.weights), bases, starts)


# ESEfinder 3.0 with its default thresholds: Cartegni et al. (2003), Nucleic Acids Res 31:3568, and
# Smith et al. (2006), Hum Mol Genet 15:2490.
ESEFINDER = (
    Matrix(
        "SRSF1",
        1.956,
        (
            (-1.14, 0.62, -1.58, 1.32, -1.58, -1.58, 0.62),
            (1.37, -1.1, 0.73, 0.33, 0.94, -1.58, -1.58),
            (-0.21, 0.17, 0.48, -1.58, 0.33, 0.99, -0.11),
            (-1.58, -0.5, -1.58, -1.13, -1.58, -1.13, 0.27),
        ),
    ),
    Matrix(
        "SRSF1_IgM_BRCA1",
        1.867,
        (
            (-1.58, 0.15, -0.97, 0.74, -1.19, -0.75, 0.43),
            (1.55, -0.53, 0.79, 0.33, 0.72, -0.62, -0.99),
            (-1.35, 0.44, 0.41, -0.98, 0.51, 1.03, 0.0),
            (-1.55, -0.28, -1.28, -0.92, -1.09, -0.52, 0.2),
        ),
    ),
    Matrix(
        "SRSF2",
        2.383,
        (
            (-0.88, 0.09, -0.06, -1.58, 0.09, -0.41, -0.06, 0.23),
            (-1.16, -1.58, 0.95, 1.11, 0.56, 0.86, 0.32, -1.58),
            (0.87, 0.45, -1.36, -1.58, -0.33, -0.05, -1.36, 0.68),
            (-1.18, -0.2, 0.38, 0.88, -0.2, -0.86, 0.96, -1.58),
        ),
    ),
    Matrix(
        "SRSF5",
        2.67,
        (
            (-0.13, -1.58, 1.28, -0.33, 0.97, -0.13, -1.58),
            (0.56, 0.68, -1.12, 1.24, -0.77, 0.13, -0.05),
            (-1.58, -0.14, -1.33, -0.48, -1.58, 0.44, 0.8),
            (0.92, 0.37, 0.23, -1.14, 0.72, -1.58, -1.58),
        ),
    ),
    Matrix(
        "SRSF6",
        2.676,
        (
            (-0.66, 0.11, -0.66, 0.11, -1.58, 0.61),
            (0.39, -1.58, 1.48, -1.58, -1.58, 0.98),
            (-1.58, 0.72, -1.58, 0.72, 0.21, -0.79),
            (1.22, -1.58, -0.07, -1.58, 1.02, -1.58),
        ),
    ),
)
SR_PROTEINS = tuple(dict.fromkeys(matrix.protein for matrix in ESEFINDER))


def matrix_scores(weights: Array, bases: Bases, starts: Array) -> Array:
    """A position weight matrix (rows A, C, G, T) at each start; -inf where it meets an unknown base."""
    return _best_scores(weights, bases, starts, starts + 1)


@kernel
def _best_scores(weights: Array, bases: Bases, firsts: Array, lasts: Array) -> Array:
    """The matrix's best score over each range of starts."""
    best = np.full(len(firsts), -np.inf)
    for i in range(len(firsts)):
        for start in range(max(firsts[i], 0), min(lasts[i], len(bases) - weights.shape[1] + 1)):
            score = 0.0
            for offset in range(weights.shape[1]):
                base = bases[start + offset]
                score += weights[base, offset] if base < dna.UNKNOWN else -np.inf
            best[i] = max(best[i], score)
    return best


@cache
def is_rescue_ese() -> Array:
    """By hexamer code, with the entry for an unknown hexamer."""
    flags = np.zeros(4**HEXAMER + 1, bool)
    flags[dna.kmer_codes(dna.encode("".join(RESCUE_ESE)), HEXAMER)[::HEXAMER]] = True
    return flags


def sr_proteins(bases: Bases, starts: Array, ends: Array) -> Array:
    """For each interval, the proteins with an ESEfinder hit on six or more of its bases, joined by |."""
    found = np.zeros(len(starts), np.int64)
    for matrix in ESEFINDER:
        firsts, lasts = starts - (matrix.width - HEXAMER), ends - HEXAMER + 1
        best = _best_scores(np.array(matrix.weights), bases, firsts, lasts)
        found[best >= matrix.threshold] |= 1 << SR_PROTEINS.index(matrix.protein)
    names = [
        "|".join(protein for bit, protein in enumerate(SR_PROTEINS) if chosen >> bit & 1)
        for chosen in range(1 << len(SR_PROTEINS))
    ]
    return np.array(names, object)[found]
