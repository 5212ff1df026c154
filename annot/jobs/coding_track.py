"""The `coding` track and its six signals."""

from collections import Counter

import numpy as np

from annot.arrays import Array, sigmoid
from annot.coding import regions
from annot.coding.sliding import WINDOW
from annot.io.records import Field, Records, Signal, Track
from annot.jobs.chunks import Chunk, Territory
from annot.jobs.placing import Found, Placed, place
from annot.model import Model

# A record must fit in a chunk's context. The longest human coding exon has 21 kb; longer runs are repeats.
LONGEST_REGION = 60_000
REACH = LONGEST_REGION + regions.REACH

CODING = Track(
    "coding",
    "coding_region_of_exon",
    "Coding regions",
    "Runs of 96-nt windows that look protein-coding in one frame",
    (
        Field("probability", "float", "Probability that the best window is coding"),
        Field("frame", "int", "Lowest 1-based coordinate of a codon, modulo 3"),
        Field("kpls", "float", "Best KPLS score: near 1 is coding, near -1 is not"),
    ),
)
SIGNALS = {
    f"coding.{name}{frame}": (sign, frame)
    for sign, name in ((1, "plus"), (-1, "minus"))
    for frame in range(3)
}


def find_coding(
    model: Model, chunk: Chunk, territory: Territory, threshold: float, *, signals: bool
) -> tuple[dict[str, Records], dict[str, list[Signal]], Counter[str]]:
    merged, middles = {}, {}
    for sign, seeds in regions.find_seeds(
        chunk.duplex, model.sliding_scorer, model.windows.floor, model.repeats
    ).items():
        probabilities = sigmoid(model.windows.network(seeds.evidence))
        starts, ends, best, scores = regions.merge_windows(seeds, probabilities, threshold)
        merged[sign] = Found(starts, ends, {"probability": best, "kpls": scores})
        middles[sign] = Found(
            seeds.starts + WINDOW // 2, seeds.starts + WINDOW // 2 + 3, {"probability": probabilities}
        )
    placed = place(chunk, merged).within(territory)
    placed.values["frame"] = _frames(chunk, placed)
    too_long = placed.ends - placed.starts > LONGEST_REGION
    by_frame = {}
    if signals:
        codons = place(chunk, middles).within(territory)
        frames = _frames(chunk, codons)
        for name, (sign, frame) in SIGNALS.items():
            by_frame[name] = codons.take((codons.strands == sign) & (frames == frame)).signals(chunk)
    skipped = Counter({"coding runs over 60 kb": int(too_long.sum())})
    return {"coding": placed.take(~too_long).records(chunk)}, by_frame, skipped


def _frames(chunk: Chunk, placed: Placed) -> Array:
    return np.asarray((chunk.coordinates(chunk.pieces(placed.starts), placed.starts) + 1) % 3)
