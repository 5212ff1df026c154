"""How the bigWig tracks are grouped, named and drawn, in the hub and in the viewer alike."""

from typing import NamedTuple

from annot.io.tracks.style import SHADES


class SignalGroup(NamedTuple):
    label: str
    description: str
    is_probability: bool
    labels: dict[str, str]  # of its signals, by file stem


GROUPS = {
    "coding": SignalGroup(
        "Coding score",
        "Probability that the window around each codon is coding, by strand and frame",
        True,
        {
            f"coding.{word}{frame}": f"Coding {sign}{frame}"
            for word, sign in (("plus", "+"), ("minus", "-"))
            for frame in range(3)
        },
    ),
    "ese": SignalGroup(
        "Enhancer activity",
        "Predicted effect on exon inclusion: enhancing above zero, silencing below",
        False,
        {"ese.plus": "Activity +", "ese.minus": "Activity -"},
    ),
}


def signal_colour(name: str) -> str:
    return SHADES[-1 if ".minus" in name else 1][1]
