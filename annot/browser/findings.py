"""The places in a run that are most worth a look."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from annot.browser.run import Run
from annot.errors import AnnotError
from annot.io.records import Span
from annot.io.text import excerpt
from annot.io.tracks.readers import Feature

MOST_OF_A_KIND = 500

# Most interesting first, which is the table's first order.
KINDS = ("doubtful", "missed", "in an intron", "unannotated", "exon", "coding")


class Finding(NamedTuple):
    kind: str
    gene: str
    sequence: str
    start: int
    end: int
    strand: str
    probability: float
    edit: str
    sequence_length: int


def best_findings(run: Run) -> tuple[list[Finding], Counter[str]]:
    """The least probable doubtful exons and the most probable of each other kind, and how many there are."""
    totals: Counter[str] = Counter()
    kept: dict[str, list[tuple[float, int, Feature]]] = {kind: [] for kind in KINDS}
    for kind, feature in _candidates(run):
        if feature.end > run.genome.lengths.get(feature.sequence, 0):
            raise AnnotError(
                f"The run has results up to {feature.end:,} on {excerpt(feature.sequence)}, which "
                f"{run.genome.path} lacks: give the run's own genome with --genome."
            )
        totals[kind] += 1
        interest = (feature.score or 0) * (-1 if kind == "doubtful" else 1)
        push = heapq.heappush if len(kept[kind]) < MOST_OF_A_KIND else heapq.heappushpop
        push(kept[kind], (interest, -totals[kind], feature))
    best = [
        _finding(run, kind, feature) for kind in KINDS for *_, feature in sorted(kept[kind], reverse=True)
    ]
    return best, totals


def _candidates(run: Run) -> Iterator[tuple[str, Feature]]:
    tracks = run.tracks
    yield from (
        ("doubtful", exon) for exon in tracks.get("verdicts", ()) if exon.fields["verdict"] == "doubtful"
    )
    yield from (("missed", exon) for exon in tracks.get("missed", ()))
    for exon in tracks.get("exons", ()):
        status = exon.fields.get("status", "")
        if status != "annotated":
            yield {"intronic": "in an intron", "elsewhere": "unannotated"}.get(status, "exon"), exon
    if "exons" not in tracks:
        yield from (("coding", region) for region in tracks.get("coding", ()))


def _finding(run: Run, kind: str, feature: Feature) -> Finding:
    gene = feature.fields.get("gene", "")
    if not gene and run.genes is not None:
        introns = run.genes.parts("intron", [Span(*feature[:3])])
        gene = min(introns.genes[(introns.strands > 0) == (feature.strand == "+")], default="")
    edit, length = feature.fields.get("edit", ""), run.genome.lengths[feature.sequence]
    return Finding(kind, gene, *feature[:4], feature.score or 0, edit, length)
