"""Tell when a model plainly does not fit the genome that it is run on."""

import numpy as np

from annot.dna import MARGIN
from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.records import Span
from annot.jobs.chunks import Chunk, widen
from annot.jobs.pieces import gene_pieces
from annot.model import Model

_TRANSCRIPTS, _EXONS, _FEWEST_EXONS = 400, 200, 25
_TOLERANCE = 2.0  # in median log odds


def exon_logits(model: Model, genome: Genome, genes: GeneModels) -> list[float]:
    """The local log odds of a sample of short internal exons. It ignores --region, so that regions add up."""
    chosen = []
    for transcript in genes.transcripts_at(
        np.unique(np.linspace(0, len(genes) - 1, min(_TRANSCRIPTS, len(genes))).astype(int))
    ):
        if not transcript.oddity:
            chosen += [
                (transcript, Span(transcript.sequence, *piece))
                for piece in transcript.cds[1:-1].tolist()
                if piece[1] - piece[0] <= 192
            ]
    chosen = chosen[:: len(chosen) // _EXONS + 1]
    if len(chosen) < _FEWEST_EXONS:
        return []
    chunk = Chunk(genome, [widen(span, MARGIN, genome.lengths) for _, span in chosen])
    logits = []
    for sign, placed in gene_pieces(
        chunk, [transcript for transcript, _ in chosen], range(len(chosen))
    ).items():
        pieces = placed.pieces.take(placed.are_whole & placed.pieces.are_short_internal)
        evidence = model.exons.witness.evidence(
            chunk.duplex.strands[sign], pieces, model.fragments, model.repeats
        )
        logits += model.exons.local(evidence).tolist()
    return logits


def misfit_warning(model: Model, genome: Genome, genes: GeneModels) -> str | None:
    logits = exon_logits(model, genome, genes)
    if not logits or np.median(logits) > model.judge.typical_logit - _TOLERANCE:
        return None
    return (
        f"The model of {model.species} does not fit these genes: their short exons have median log odds of "
        f"{np.median(logits):.1f}, against {model.judge.typical_logit:.1f} in training. Its probabilities will be "
        "too low. Make a model for this species with `annot train`, and pass it with -m."
    )
