"""The ese and ess tracks, and the same for plain exon sequences."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from annot import dna
from annot.arrays import Array
from annot.io.genes import Parts
from annot.io.records import Field, Records, Signal, Track
from annot.jobs.chunks import Chunk, Territory, record_batches
from annot.jobs.placing import Found, Placed, place
from annot.splicing.calls import ElementOptions as ElementOptions
from annot.splicing.calls import Profile, call_enhancers, call_silencers, evidence
from annot.splicing.enhancers import EnhancerModel
from annot.splicing.windows import Exons

_FIELDS = (
    Field("hexamer", "text", "The element's best hexamer, which activity, svm and ef describe"),
    Field("activity", "float", "Mean fall in the exon's predicted inclusion when the hexamer is mutated"),
    Field("svm", "float", "Score of Mersch et al.'s SVM; above 0 is an enhancer"),
    Field("gene", "text", "The exon's gene"),
    Field("exon", "text", "First and last base of the exon, 1-based"),
    Field("to_acceptor", "int", "Bases between the exon's 3' splice site and the element"),
    Field("to_donor", "int", "Bases between the element and the exon's 5' splice site"),
    Field("sr_proteins", "text", "SR proteins whose ESEfinder matrix matches"),
    Field("ef", "float", "Expected fraction of the hexamer's bases that are unpaired"),
    Field("flank", "text", "Says incomplete if the SVM's window has unknown bases"),
)
ESE = Track("ese", "exonic_splice_enhancer", "Enhancers", "Exonic splicing enhancers", _FIELDS)
ESS = Track("ess", "exonic_splicing_silencer", "Silencers", "Exonic splicing silencers", _FIELDS)

_CALLERS = {"ese": call_enhancers, "ess": call_silencers}
_SIGNALS = {1: "ese.plus", -1: "ese.minus"}
_BASES_AT_ONCE = 500_000


def find_elements(
    model: EnhancerModel,
    chunk: Chunk,
    territory: Territory,
    exons: Parts,
    tracks: Collection[str],
    options: ElementOptions,
    *,
    signals: bool = False,
) -> tuple[dict[str, Records], dict[str, list[Signal]], Counter[str]]:
    """Records and signals that start in the territory, and what was skipped. The chunk holds each exon."""
    found: dict[str, dict[int, Found]] = {track: {} for track in tracks}
    activity: dict[str, list[Signal]] = {}
    skipped: Counter[str] = Counter()
    edges = zip(exons.starts.tolist(), exons.ends.tolist(), strict=True)
    labels = np.array([f"{start + 1}-{end}" for start, end in edges], object)
    for sign in (1, -1):
        rows, oriented = _on_strand(chunk, exons, sign)
        profile = Profile(model.activity, oriented)
        for track in tracks:
            elements = _CALLERS[track](model, profile, options)
            elements = elements.take(territory.holds(chunk.orient(sign, elements.starts, elements.ends)[0]))
            values = evidence(model, oriented, elements, options.structure) | {
                "probability": elements.percentiles,
                "gene": exons.genes[rows[elements.owners]],
                "exon": labels[rows[elements.owners]],
            }
            found[track][sign] = Found(elements.starts, elements.ends, values)
        if signals and "ese" in tracks:
            activity[_SIGNALS[sign]] = _activity_signals(chunk, territory, profile, sign)
        is_ours = territory.holds(chunk.orient(sign, oriented.starts, oriented.ends)[0])
        for start, end in zip(
            oriented.starts[is_ours].tolist(), oriented.ends[is_ours].tolist(), strict=True
        ):
            if dna.UNKNOWN in oriented.bases[start:end].tobytes():
                skipped["exons searched for elements only in part, for unknown bases"] += 1
    return {track: place(chunk, both).records(chunk) for track, both in found.items()}, activity, skipped


def _activity_signals(chunk: Chunk, territory: Territory, profile: Profile, sign: int) -> list[Signal]:
    positions, _, losses = (column[::sign] for column in profile.bases)
    starts, ends = chunk.orient(sign, positions, positions + 1)
    bases = Placed(starts, ends, np.full(len(starts), sign), {"probability": losses})
    return bases.within(territory).signals(chunk)


def _on_strand(chunk: Chunk, parts: Parts, sign: int) -> tuple[Array, Exons]:
    """One strand's rows and exons, in an order that the reverse complement would share."""
    rows = np.flatnonzero(parts.strands == sign)
    starts, ends = chunk.orient(
        sign, *(chunk.positions(parts.pieces[rows], edges[rows]) for edges in (parts.starts, parts.ends))
    )
    order = np.lexsort((parts.genes[rows].astype(str), ends, starts))
    rows = rows[order]
    return rows, Exons(
        chunk.strand(sign), starts[order], ends[order], parts.has_acceptor[rows], parts.has_donor[rows]
    )


class SequenceElement(NamedTuple):
    """An enhancer of a plain sequence. `start` and `end` are as in BED; the rest is as in the ese track."""

    id: str
    start: int
    end: int
    sequence: str
    percentile: float
    hexamer: str
    activity: float
    svm: float
    to_acceptor: int
    to_donor: int
    sr_proteins: str
    ef: float
    flank: str


def sequence_elements(
    model: EnhancerModel, records: Iterable[tuple[str, str]], options: ElementOptions
) -> Iterator[SequenceElement]:
    """Take each (name, text) as one internal exon with typical splice sites."""
    for batch in record_batches(records, _BASES_AT_ONCE, dna.MARGIN):
        yield from _batch_elements(model, batch, options)


def _batch_elements(
    model: EnhancerModel, records: list[tuple[str, str]], options: ElementOptions
) -> Iterator[SequenceElement]:
    exons = Exons.join([text for _, text in records])
    called = call_enhancers(model, Profile(model.activity, exons), options)
    for first in range(0, len(called.starts), _BASES_AT_ONCE // 10):
        elements = called.take(np.arange(first, min(first + _BASES_AT_ONCE // 10, len(called.starts))))
        offsets = exons.starts[elements.owners]
        columns = evidence(model, exons, elements, options.structure) | {
            "id": np.array([name for name, _ in records], object)[elements.owners],
            "start": elements.starts - offsets,
            "end": elements.ends - offsets,
            "percentile": elements.percentiles,
            "sequence": np.array(
                [dna.decode(exons.bases[a:b]) for a, b in zip(*elements[:2], strict=True)], object
            ),
        }
        columns |= {name: columns[name].astype(np.int64) for name in ("to_acceptor", "to_donor")}
        yield from map(SequenceElement, *(columns[name].tolist() for name in SequenceElement._fields))
