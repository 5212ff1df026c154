"""Bases as uint8: A, C, G, T are 0 to 3 and anything else is UNKNOWN."""

from collections.abc import Sequence

import numpy as np

from annot.arrays import Array, Bases
from annot.compiled import inlined, kernel

A, C, G, T, UNKNOWN = range(5)
LETTERS = "ACGTN"

# No score looks further than this from the interval it scores, so sequences that are laid end to end
# with this many unknown bases between them, and at both ends, cannot affect each other.
MARGIN = 256


def _code_table(alphabet: str) -> bytes:
    return bytes(
        max("ACGT".find(chr(i).upper().replace("U", "T")), 0) if chr(i) in alphabet else UNKNOWN
        for i in range(256)
    )


_CODES = _code_table("ACGTUacgtu")
_UPPER_CASE_CODES = _code_table("ACGTU")
_LETTER_BYTES = np.frombuffer(LETTERS.encode(), np.uint8)


def encode(text: str, *, skip_masked: bool = False) -> Bases:
    """Case-blind unless `skip_masked`, which makes lower-case bases unknown."""
    codes = bytearray(text, "ascii", "replace").translate(_UPPER_CASE_CODES if skip_masked else _CODES)
    return np.frombuffer(codes, np.uint8)


def join(texts: Sequence[str], gap: int = MARGIN, *, skip_masked: bool = False) -> tuple[Bases, Array, Array]:
    """The texts end to end, with `gap` unknown bases around each, and where each starts and ends."""
    lengths = np.array([len(text) for text in texts], np.int64)
    ends = np.cumsum(lengths + gap)
    return encode(("N" * gap).join(["", *texts, ""]), skip_masked=skip_masked), ends - lengths, ends


def decode(bases: Bases) -> str:
    return _LETTER_BYTES[bases].tobytes().decode()


@kernel
def reverse_complement(bases: Bases) -> Bases:
    mirrored = np.empty(len(bases), np.uint8)
    backwards = bases[::-1]
    for i in range(len(bases)):
        mirrored[i] = backwards[i]
    for i in range(len(bases)):
        mirrored[i] = T - mirrored[i] if mirrored[i] < UNKNOWN else UNKNOWN
    return mirrored


@kernel
def kmer_codes(bases: Bases, k: int) -> Array:
    """The k-mer (k ≤ 15) that starts at each position, first base most significant.

    The code is 4**k where the k-mer holds an unknown base or runs past the end, so a table with one
    extra entry needs no branch.
    """
    return fill_kmer_codes(bases, k, np.empty(len(bases), np.uint32))


@kernel
def fill_kmer_codes(bases: Bases, k: int, codes: Array) -> Array:
    missing = 4**k
    code = known = 0
    for i in range(len(bases) - 1, -1, -1):
        base = bases[i]
        code = (code >> 2) | ((base & 3) << (2 * k - 2))
        known = known + 1 if base < UNKNOWN else 0
        codes[np.uint64(i)] = code if known >= k else missing
    return codes


@inlined
def is_stop(first: int, second: int, third: int) -> bool:
    """TAA, TAG or TGA."""
    return (first == T) & (((second == A) & ((third == A) | (third == G))) | ((second == G) & (third == A)))


@kernel
def stop_codons(bases: Bases) -> Array:
    """Whether a stop codon starts at each position."""
    stops = np.zeros(len(bases), np.bool_)
    for i in range(len(bases) - 2):
        stops[i] = is_stop(bases[i], bases[i + 1], bases[i + 2])
    return stops


def mirror(starts: Array, ends: Array, length: int) -> tuple[Array, Array]:
    """The same intervals on the reverse complement of a sequence of this length."""
    return length - ends, length - starts
