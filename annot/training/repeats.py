"""Learn a genome's repeats from its sequence alone, since letter case must not matter."""

from collections.abc import Sequence

import numpy as np

from annot.composition import Repeats, known_words
from annot.training.data import Sample, sides

_MOST_BASES = 110_000_000
_MOST_WORDS = 1_000_000  # keeps the filter's false positives near 6%
_FEWEST_COPIES = 8


def fit_repeats(samples: Sequence[Sample]) -> Repeats:
    stride = -(-sum(len(sample.chunk.bases) for sample in samples) // _MOST_BASES)
    words = np.concatenate([known_words(side.strand.hexamers) for side in sides(samples[::stride])])
    words.sort()
    copies = _FEWEST_COPIES
    while True:
        words_with_copies = words[copies - 1 :][words[copies - 1 :] == words[: len(words) - copies + 1]]
        frequent = words_with_copies[np.diff(words_with_copies, prepend=~words_with_copies[:1]) != 0]
        if len(frequent) <= _MOST_WORDS:
            return Repeats.of_words(frequent)
        copies += copies // 3
