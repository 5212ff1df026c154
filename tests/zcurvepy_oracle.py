"""The 252 features from ZCurvePy, by name."""

import numpy as np
from ZCurvePy import ZCurveEncoder

_PREFIXES = {"mono": [""], "di": list("AGCT"), "tri": [a + b for a in "AGCT" for b in "AGCT"]}
_PLACES = {"_phase": "123", "": [""]}
_TRANSFORMS = [
    getattr(ZCurveEncoder, f"{word}nucl{kind}_transform") for kind in _PLACES for word in _PREFIXES
]
NAMES = [
    f"{axis}{position}{prefix}"
    for positions in _PLACES.values()
    for prefixes in _PREFIXES.values()
    for position in positions
    for prefix in prefixes
    for axis in "xyz"
]
_SWAP = str.maketrans("CG", "GC")
_Y = [NAMES.index(f"y{position}{prefix}") for position in "123" for prefix in "ACGT"]
_X_OF_SWAPPED = [NAMES.index(f"x{position}{prefix}") - 9 for position in "123" for prefix in "AGCT"]


def zcurvepy_features(text):
    encoder = ZCurveEncoder(text)
    values = np.concatenate([np.ravel(transform(encoder, freq=True)) for transform in _TRANSFORMS])
    # For phase-specific dinucleotides, ZCurvePy 1.5.9 returns x in the place of y. Swapping C and G turns
    # y into x, which it gets right.
    values[_Y] = np.ravel(ZCurveEncoder(text.translate(_SWAP)).dinucl_phase_transform(freq=True))[
        _X_OF_SWAPPED
    ]
    return values
