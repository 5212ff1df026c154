"""Tell when a model plainly does not fit the genome that it is run on."""

from collections.abc import Sequence

import numpy as np

from annot.arrays import Array
from annot.dna import MARGIN
from annot.exons.candidates import SHORT
from annot.exons.judge import intron_profile
from annot.io.genes import GeneModels, Transcript
from annot.io.genome import Genome
from annot.io.records import Span
from annot.jobs.chunks import Chunk, widen
from annot.jobs.pieces import gene_pieces
from annot.model import Model

_TRANSCRIPTS, _EXONS, _FEWEST = 400, 200, 25
# Wide enough for a poor gene finder on the right species: SNAP's human exons score 1.5 lower than GENCODE's.
_LOGIT_TOLERANCE = 2.5
_INTRON_TOLERANCES = np.array([2.5, 6])  # factors on the lower quartile and the median; both must be passed


def misfit_warning(model: Model, genome: Genome, genes: GeneModels) -> str | None:
    """From an even sample of all the genes. It ignores --region, so that regions add up."""
    indexes = np.linspace(0, len(genes), min(_TRANSCRIPTS, len(genes)), endpoint=False).astype(int)
    transcripts = [t for t in genes.transcripts_at(indexes) if not t.oddity]
    introns = np.array([gap for t in transcripts for gap in (t.cds[1:, 0] - t.cds[:-1, 1]).tolist()])
    logits, judge = _exon_logits(model, genome, transcripts), model.judge
    if len(logits) < _FEWEST:
        return None
    profile = intron_profile(introns)
    if (
        np.maximum(profile / judge.typical_introns, judge.typical_introns / profile) > _INTRON_TOLERANCES
    ).all():
        sign = f"their median intron has {profile[1]:,.0f} nt, against {judge.typical_introns[1]:,.0f}"
    elif np.median(logits) < judge.typical_logit - _LOGIT_TOLERANCE:
        sign = f"their short exons' median log odds is {np.median(logits):.1f}, against {judge.typical_logit:.1f}"
    else:
        return None
    return (
        f"The model of {model.species} does not fit these genes: {sign} in training. "
        "Make one with `annot train`, and pass it with -m."
    )


def _exon_logits(model: Model, genome: Genome, transcripts: Sequence[Transcript]) -> Array:
    """The log odds of some of their short internal exons, without context."""
    exons = [
        (t, Span(t.sequence, start, end))
        for t in transcripts
        for start, end in t.cds[1:-1].tolist()
        if end - start <= SHORT
    ]
    exons = exons[:: len(exons) // _EXONS + 1]
    chunk = Chunk(genome, [widen(span, MARGIN, genome.lengths) for _, span in exons])
    logits = []
    for sign, placed in gene_pieces(
        chunk, [transcript for transcript, _ in exons], range(len(exons))
    ).items():
        pieces = placed.pieces.take(placed.are_whole & placed.pieces.are_short_internal)
        evidence = model.exons.witness.evidence(
            chunk.duplex.strands[sign], pieces, model.fragments, model.repeats
        )
        logits.append(model.exons.local(evidence))
    return np.concatenate(logits)
