"""Regions as users give them: `chr20:1,001-2,000`, a sequence's name, or a BED file.

BED is parsed here because pybedtools rejects spaces and silently drops a sequence named `track1`.
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from annot.errors import AnnotError
from annot.io.genes.intervals import merged
from annot.io.genome import Genome
from annot.io.names import NameMatcher
from annot.io.records import Span
from annot.io.text import PathLike, display_name, excerpt, open_text

_NUMBER = r"[0-9]{1,18}|[0-9]{1,3}(?:,[0-9]{3}){1,5}"
_RANGE = re.compile(rf"(.+):\s*({_NUMBER})\s*(?:-|–|\.\.)\s*({_NUMBER})")
_COORDINATE = re.compile(_NUMBER)
_STRANDS = {"+": 1, ".": 1, "": 1, "-": -1}


def read_regions(
    regions: Sequence[PathLike] | None, genome: Genome, aliases: PathLike | None = None
) -> list[Span]:
    """The regions merged and in the genome's order. None is the whole genome."""
    if regions is None:
        return [Span(name, 0, length) for name, length in genome.lengths.items() if length]
    matcher = NameMatcher(genome, aliases)
    intervals = defaultdict(list)
    for region in [regions] if isinstance(regions, str | os.PathLike) else regions:
        for sequence, start, end in _read_region(region, genome, matcher):
            intervals[sequence].append((start, end))
    sequences = filter(intervals.__contains__, genome.lengths)
    return [
        Span(name, start, end) for name in sequences for start, end in merged(intervals[name]) if start < end
    ]


def read_bed(
    path: PathLike, genome: Genome, aliases: PathLike | None = None
) -> Iterator[tuple[Span, str, int]]:
    """Each row's interval, name ("" if it has none) and strand (+1 if it has none), in file order."""
    matcher = NameMatcher(genome, aliases)
    for place, (name, start, end), extras in _bed_rows(path):
        sequence = matcher.resolve(name)
        if sequence is None:
            raise matcher.mismatch(place, [name])
        if end > genome.lengths[sequence]:
            raise _past_the_end(place, sequence, genome)
        label, _, strand = [*extras, "", "", ""][:3]
        if strand not in _STRANDS:
            raise AnnotError(f"{place}: the strand in column 6 is {excerpt(strand)}, not '+', '-' or '.'.")
        yield Span(sequence, start, end), label, _STRANDS[strand]


def _read_region(region: PathLike, genome: Genome, matcher: NameMatcher) -> Iterator[Span]:
    text = os.fspath(region).strip()
    if isinstance(region, str) and (sequence := matcher.resolve(text)):
        yield Span(sequence, 0, genome.lengths[sequence])
    elif not isinstance(region, str) or text == "-" or os.path.exists(region):  # noqa: PTH110 (never raises)
        yield from _read_region_file(region, genome, matcher)
    elif match := _RANGE.fullmatch(text):
        place = f"Region {excerpt(text)}"
        first, last = _number(match[2]), _number(match[3])
        if not 1 <= first <= last:
            raise AnnotError(f"{place} must start at 1 or more, and not after its end.")
        if not (sequence := matcher.resolve(match[1])):
            raise matcher.mismatch(place, [match[1]])
        yield _clipped(place, Span(sequence, first - 1, last), genome)
    else:
        name = next(iter(genome.lengths))
        raise AnnotError(
            f"Region {excerpt(text)} is not a BED file, a sequence of {genome.path.name} "
            f"or a range such as {name}:1-{genome.lengths[name]}."
        )


def _read_region_file(path: PathLike, genome: Genome, matcher: NameMatcher) -> Iterator[Span]:
    unknown = []
    found = False
    for place, (name, start, end), _ in _bed_rows(path):
        if sequence := matcher.resolve(name):
            found = True
            yield _clipped(place, Span(sequence, start, end), genome)
        else:
            unknown.append(name)
    if unknown and not found:
        raise matcher.mismatch(display_name(path), dict.fromkeys(unknown))
    if not found:
        logging.getLogger(__name__).warning("%s holds no regions.", display_name(path))
    elif unknown:
        logging.getLogger(__name__).warning(
            "%s: skipped %d regions on sequences that are not in the genome, such as %s.",
            *(display_name(path), len(unknown), excerpt(unknown[0])),
        )


def _bed_rows(path: PathLike) -> Iterator[tuple[str, Span, list[str]]]:
    """Each row's place for messages, its interval and its other columns."""
    for number, line in enumerate(open_text(path), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        place = f"{display_name(path)}, line {number}"
        # Only a row that is separated by tabs throughout can have empty columns, or spaces in a name.
        columns = [column.strip() for column in line.strip().split("\t")]
        if columns[:3] != words[:3]:
            columns = words
        if len(columns) >= 3 and all(map(_COORDINATE.fullmatch, columns[1:3])):
            span = Span(columns[0], _number(columns[1]), _number(columns[2]))
            if span.start > span.end:
                raise AnnotError(f"{place}: the start is after the end. BED gives the lower one first.")
            yield place, span, columns[3:]
        elif not _is_heading(words):
            raise AnnotError(
                f"{place}: {excerpt(line.strip())} is not BED, which has a sequence, a start and an end "
                "in whole numbers, separated by tabs."
            )


def _is_heading(words: list[str]) -> bool:
    return words[0] in ("track", "browser") or (len(words) > 2 and words[1].lower().endswith("start"))


def _number(text: str) -> int:
    return int(text.replace(",", ""))


def _clipped(place: str, span: Span, genome: Genome) -> Span:
    """An end past the sequence's is cut back, so that equal windows can tile a genome."""
    length = genome.lengths[span.sequence]
    if span.start >= length and span.end > length:
        raise _past_the_end(place, span.sequence, genome)
    return span._replace(end=min(span.end, length))


def _past_the_end(place: str, sequence: str, genome: Genome) -> AnnotError:
    return AnnotError(
        f"{place} runs past the end of {sequence} ({genome.lengths[sequence]:,} bases): "
        "use coordinates of this assembly."
    )
