"""One chunk's share of `annot check`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.exons.candidates import SHORT
from annot.exons.model import REACH, Probes
from annot.io import hints
from annot.io.genes import GeneModels, Parts, Transcript
from annot.io.genes.rewrite import Edit
from annot.io.genome import Genome
from annot.io.records import Records
from annot.jobs import check_tracks
from annot.jobs.chunks import Chunk, Task, Territory, covering, widen
from annot.jobs.exon_track import called_exons
from annot.jobs.judging import Judged, Known, judge_strand
from annot.jobs.pieces import gene_pieces, transcripts_by_span
from annot.jobs.placing import place
from annot.jobs.repairing import Change, choose_changes
from annot.model import Model

# Each task that a transcript reaches reads all of it. The longest human genes have 2.5 Mb.
LONGEST_GENE = 20_000_000


class Findings(NamedTuple):
    verdicts: Records
    missed: Records
    hints: Records
    edits: list[tuple[int, Edit]]  # with the transcript's index
    overlong: set[int]  # the indexes of transcripts that were left out


@dataclass(frozen=True)
class Checker:
    """Judges, whole, each transcript whose CDS overlaps a task's regions, and reports what starts in them."""

    genome: Genome
    genes: GeneModels
    model: Model
    missed_threshold: float
    may_edit: bool

    def __call__(self, task: Task) -> Findings:
        model, lengths = self.model, self.genome.lengths
        transcripts, homes, overlong = _transcripts(self.genes, task)
        extents = np.array([transcript.cds.ravel()[[0, -1]] for transcript in transcripts], np.int64).reshape(
            -1, 2
        )
        spans = covering(task.cores, np.array(homes, np.int64), *extents.T)
        chunk = Chunk(self.genome, [widen(span, REACH + SHORT, lengths) for span in spans])
        given, known = gene_pieces(chunk, transcripts, homes), _known(self.genes, chunk)
        probes = {sign: Probes(one.pieces.distinct(), *one.extents) for sign, one in given.items()}
        scored = model.exons.score(chunk.duplex, model.fragments, model.repeats, probes)

        verdicts, missed = {}, {}
        edits: list[tuple[int, Edit]] = []
        for sign, strand in chunk.duplex.strands.items():
            judged = judge_strand(model.judge, strand, scored[sign], given[sign], transcripts, known[sign])
            changes = (
                choose_changes(strand.bases, judged, given[sign], transcripts, known[sign])
                if self.may_edit
                else []
            )
            verdicts[sign] = check_tracks.verdicts(scored[sign], judged, changes, given[sign], transcripts)
            missed[sign] = check_tracks.missed(
                scored[sign], judged, changes, transcripts, self.missed_threshold
            )
            edits += _edits(chunk, sign, judged, changes, transcripts)
        territory = Territory(chunk, task)
        return Findings(
            place(chunk, verdicts).within(territory).records(chunk),
            place(chunk, missed).within(territory).records(chunk),
            called_exons(chunk, scored, hints.LOWEST_PROBABILITY).within(territory).records(chunk),
            edits,
            overlong,
        )


def _transcripts(genes: GeneModels, task: Task) -> tuple[list[Transcript], list[int], set[int]]:
    pairs = list(zip(*transcripts_by_span(genes, task.cores), strict=True))
    overlong = {t.index for t, _ in pairs if t.cds[-1, 1] - t.cds[0, 0] > LONGEST_GENE}
    pairs = [(t, home) for t, home in pairs if t.index not in overlong]
    return [t for t, _ in pairs], [home for _, home in pairs], overlong


def _known(genes: GeneModels, chunk: Chunk) -> dict[int, Known]:
    def on_strand(parts: Parts, sign: int) -> tuple[Array, Array]:
        here = parts.strands == sign
        pieces = parts.pieces[here]
        first, last = np.array([span[1:] for span in chunk.spans])[pieces].T
        starts, ends = (
            chunk.positions(pieces, np.clip(x[here], first, last)) for x in (parts.starts, parts.ends)
        )
        return chunk.orient(sign, starts, ends)

    cds, introns = genes.parts("cds", chunk.spans), genes.parts("intron", chunk.spans)
    return {sign: Known(on_strand(cds, sign), on_strand(introns, sign)) for sign in (1, -1)}


def _edits(
    chunk: Chunk, sign: int, judged: Judged, changes: Sequence[Change], transcripts: Sequence[Transcript]
) -> Iterator[tuple[int, Edit]]:
    starts, ends = chunk.orient(sign, judged.pieces.starts, judged.pieces.ends)
    intervals = chunk.coordinates(chunk.pieces(starts)[:, None], np.column_stack([starts, ends]))
    for change in changes:
        old, new = (None if row < 0 else (int(intervals[row, 0]), int(intervals[row, 1])) for row in change)
        row = change.old if new is None else change.new
        probability = round(float(judged.probabilities[row]), 3)
        edit = Edit("insert" if old is None else "remove" if new is None else "shift", old, new, probability)
        yield transcripts[judged.hypotheses.transcripts[row]].index, edit
