"""The colours of records: hue tells the strand and darkness the confidence."""

import numpy as np

from annot.arrays import Array

# Blue against orange, and steps of lightness, survive every common kind of colour blindness.
SHADES = {
    1: ("146,197,232", "49,130,189", "8,58,122"),
    -1: ("253,190,125", "230,108,20", "140,50,4"),
}
SHADE_LIMITS = (300, 800)  # the BED scores at which the second and third shades start

_COLOURS = np.array(SHADES[1] + SHADES[-1], object)


def colours(strands: Array, bed_scores: Array) -> list[str]:
    shades = np.searchsorted(SHADE_LIMITS, bed_scores, side="right")
    chosen: list[str] = _COLOURS[shades + len(SHADES[1]) * (strands < 0)].tolist()
    return chosen
