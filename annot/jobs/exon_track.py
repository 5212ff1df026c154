"""The `exons` track, and the evidence that every record of an exon shows."""

from dataclasses import replace

import numpy as np

from annot.arrays import Array, sigmoid
from annot.coding.fragments import SHORTEST
from annot.exons.candidates import INITIAL, TERMINAL
from annot.exons.evidence import COLUMNS
from annot.exons.model import Scored, call_exons
from annot.io.genes import GeneModels, Parts
from annot.io.records import Field, Track
from annot.jobs.chunks import Chunk
from annot.jobs.placing import Found, Placed, place

PROBABILITY = Field("probability", "float", "Probability that both ends and the phase are right")
PHASE = Field("phase", "int", "Bases before the first whole codon")
EVIDENCE = (
    Field("alone", "float", "Probability from its own sequence and flanks, before rivals and neighbours"),
    Field("coding", "float", "KPLS probability of coding, at even odds"),
    Field("acceptor", "float", "Log likelihood ratio of the 3' splice site"),
    Field("donor", "float", "Log likelihood ratio of the 5' splice site"),
    Field("enhancers", "float", "Weight of exon-like hexamers per 100 nt"),
    Field("silencers", "float", "Weight of decoy-like hexamers per 100 nt"),
    Field("gc", "float", "GC content"),
    Field("repeat", "float", "Share of its 16-mers that are frequent in the training genome"),
    Field("basis", "text", "What the probability rests on"),
)
EXONS = Track(
    "exons",
    "interior_coding_exon",
    "Short exons",
    "Predicted internal coding exons of up to 192 nt",
    (PROBABILITY, PHASE, *EVIDENCE),
)
EXONS_WITH_STATUS = replace(
    EXONS,
    fields=(*EXONS.fields, Field("status", "text", "annotated, intronic or elsewhere, by the given genes")),
)


def describe(scored: Scored, rows: Array, probabilities: Array) -> Found:
    pieces, evidence = scored.pieces.take(rows), dict(zip(COLUMNS, scored.evidence[rows].T, strict=True))
    is_tiny = pieces.sense_ends - pieces.starts - pieces.phases < SHORTEST
    values = {
        "probability": probabilities,
        "phase": pieces.phases,
        "alone": sigmoid(scored.local_logits[rows]),
        "coding": np.where(is_tiny, np.nan, sigmoid(evidence["kpls"])),
        "acceptor": np.where(pieces.kinds & INITIAL, np.nan, evidence["acceptor"]),
        "donor": np.where(pieces.kinds & TERMINAL, np.nan, evidence["donor"]),
        **{name: evidence[name] for name in ("enhancers", "silencers", "gc", "repeat")},
        "basis": np.where(is_tiny, "sites and context only", "coding score with sites and context").astype(
            object
        ),
    }
    return Found(pieces.starts, pieces.ends, values)


def called_exons(chunk: Chunk, scored: dict[int, Scored], threshold: float) -> Placed:
    found = {}
    for sign, one in scored.items():
        probabilities = sigmoid(one.logits[: one.candidates])
        rows = call_exons(one.pieces.take(np.arange(one.candidates)), probabilities, threshold)
        found[sign] = describe(one, rows, probabilities[rows])
    return place(chunk, found)


def as_parts(chunk: Chunk, exons: Placed) -> Parts:
    pieces, spliced = chunk.pieces(exons.starts), np.ones(len(exons.starts), bool)
    starts, ends = chunk.coordinates(pieces, exons.starts), chunk.coordinates(pieces, exons.ends)
    return Parts(pieces, starts, ends, exons.strands, np.full(len(starts), "", object), spliced, spliced)


def statuses(chunk: Chunk, exons: Placed, genes: GeneModels) -> Array:
    """Annotated is an exon or CDS piece with both ends and the strand alike; intronic lies in one intron."""
    ours = as_parts(chunk, exons)
    known = {key for kind in ("exon", "cds") for key in _keys(genes.parts(kind, chunk.spans))}
    introns = genes.parts("intron", chunk.spans)
    is_intronic = np.zeros(len(exons.starts), bool)
    for sign in (1, -1):
        theirs = introns.strands == sign
        starts, ends = (
            np.append(-1, (introns.pieces[theirs] << 40) + x[theirs]) for x in (introns.starts, introns.ends)
        )
        furthest = np.maximum.accumulate(ends)[
            np.searchsorted(starts, (ours.pieces << 40) + ours.starts, side="right") - 1
        ]
        is_intronic |= (ours.strands == sign) & (furthest >= (ours.pieces << 40) + ours.ends)
    is_annotated = np.array([key in known for key in _keys(ours)], bool)
    return np.select([is_annotated, is_intronic], ["annotated", "intronic"], "elsewhere").astype(object)


def _keys(parts: Parts) -> list[tuple[int, ...]]:
    return list(zip(*(column.tolist() for column in parts[:4]), strict=True))
