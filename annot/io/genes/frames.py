"""Settle one transcript's reading frame and stop codon from its spliced sequence, 5′ to 3′."""

import re
from typing import NamedTuple

MIN_INFERRED_CODONS = 30

_STOPS = ("TAA", "TAG", "TGA")
_TO_FIRST_STOP = re.compile("(?:(?!T(?:AA|AG|GA))...)*+")
_TO_FIRST_STOP_OR_GAP = re.compile("(?:(?!T(?:AA|AG|GA))[ACGT]{3})*+")
_TO_FIRST_START = re.compile("(?:(?!ATG)...)*+")


class Frame(NamedTuple):
    phase: int  # Bases before the first whole codon.
    has_start: bool
    stop_inside: bool
    stop_follows: bool
    is_open: bool


def settle_frame(coding: str, following: str, declared: int | None, *, trusted: bool = False) -> Frame:
    """The frame that the sequence supports best; `following` is the three bases after the CDS.

    A whole open gene beats the `declared` phase, which beats any other open frame unless it has stops.
    A `trusted` phase stands whatever its stops, as in a selenoprotein.
    """
    stated = _frame(coding, following, declared or 0)
    if (trusted and declared is not None) or (stated.is_open and (declared == 0 or _is_whole(stated))):
        return stated

    def support(frame: Frame) -> tuple[bool, ...]:
        is_declared, is_whole = frame.phase == declared, _is_whole(frame)
        return (
            frame.is_open and is_whole,
            is_declared and (frame.is_open or is_whole),
            frame.is_open,
            is_declared,
            is_whole,
            frame.stop_inside,
            frame.has_start,
            frame.stop_follows,
        )

    return max((_frame(coding, following, phase) for phase in range(3)), key=support)


def _is_whole(frame: Frame) -> bool:
    return frame.has_start and (frame.stop_inside or frame.stop_follows)


def _frame(coding: str, following: str, phase: int) -> Frame:
    ends_on_codon = len(coding) >= phase + 3 and (len(coding) - phase) % 3 == 0
    stop_inside = ends_on_codon and coding.endswith(_STOPS)
    return Frame(
        phase,
        has_start=phase == 0 and coding.startswith("ATG"),
        stop_inside=stop_inside,
        stop_follows=ends_on_codon and not stop_inside and following in _STOPS,
        is_open=_skip_codons(_TO_FIRST_STOP, coding, phase) + 3 > len(coding) - 3 * stop_inside,
    )


def _skip_codons(pattern: re.Pattern[str], text: str, start: int, end: int | None = None) -> int:
    match = pattern.match(text, start, len(text) if end is None else end)
    return match.end() if match else start


def best_open_frame(spliced: str) -> tuple[int, int] | None:
    """The longest open reading frame, with its stop. Either end may run off the transcript."""
    best = (0, 0)
    for phase in range(3):
        start = phase
        while start + 3 <= len(spliced):
            stop = _skip_codons(_TO_FIRST_STOP_OR_GAP, spliced, start)
            end = stop + 3 if spliced.startswith(_STOPS, stop) else stop
            if end - start > best[1] - best[0]:
                first = _skip_codons(_TO_FIRST_START, spliced, start, stop)
                if start == phase and first - start > stop - first:  # Too late to be this gene's start.
                    first = start
                best = max(best, (first, end), key=lambda frame: frame[1] - frame[0])
            start = stop + 3
    return best if best[1] - best[0] >= 3 * MIN_INFERRED_CODONS else None
