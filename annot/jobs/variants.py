"""`annot variants`: what each variant of a VCF does to the enhancers of its exon."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annot.arrays import Array
from annot.dna import UNKNOWN
from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genes.intervals import MASK, SHIFT
from annot.io.names import NameMatcher
from annot.io.records import Span
from annot.io.text import PathLike
from annot.io.vcf import Batch, Variants, VcfReader, info_text, vcf_output
from annot.jobs.inputs import (
    GenesLike,
    GenomeLike,
    RegionsLike,
    as_list,
    open_genes,
    open_genome,
    open_regions,
)
from annot.jobs.parallel import run_in_order
from annot.jobs.variants_scoring import Entries, Verdict, score_variants
from annot.model import Model, ModelLike
from annot.progress import progress
from annot.splicing.enhancers import EnhancerModel

_REASONS = {
    Verdict.SPLICE_SITE: "at a splice site",
    Verdict.OVER_THE_END: "over the end of a transcript",
    Verdict.NOT_BASES: "symbolic, missing or with unknown bases",
    Verdict.WRONG_REF: "with a REF that differs from the genome",
}
_UNKNOWN_SEQUENCE = "on sequences that the genome lacks"
_SPOT_CHECKS = 200  # records whose REF is checked wherever they lie, to catch another assembly at once
_FEWEST_TO_JUDGE = 5
_BATCHES_AT_ONCE = 8  # bounds the memory when the reader of the output is slow


@dataclass(frozen=True)
class VariantCounts:
    records: int
    scored: int  # alleles with a DELTA
    unscored: dict[str, int]  # by reason; alleles clear of exons and splice sites are in neither count


class _Annotated(NamedTuple):
    text: str
    records: int
    verdicts: Counter[Verdict]  # of alleles
    strangers: Counter[str]  # alleles by the name of their unknown sequence
    has_known_sequence: bool


def variants(
    genome: GenomeLike,
    vcf: PathLike,
    genes: GenesLike,
    output: PathLike,
    *,
    model: ModelLike = "human",
    threads: int = 1,
    regions: RegionsLike = None,
    aliases: PathLike | None = None,
) -> VariantCounts:
    """Copy `vcf` to `output`, adding ESE=ALLELE|GENE|DELTA|LOST|GAINED. Either may be -, for a pipe."""
    if (
        sum(
            isinstance(path, str | os.PathLike) and str(path) == "-"
            for path in (vcf, genes, *as_list(regions))
        )
        > 1
    ):
        raise AnnotError("Only one input can be standard input: save the others to files.")
    enhancers, genome, reader = Model.load(model).enhancers, open_genome(genome), VcfReader(vcf)
    matcher = NameMatcher(genome, aliases)
    if reader.contigs and not any(map(matcher.resolve, reader.contigs)):
        raise matcher.mismatch(reader.name, reader.contigs)
    spans = open_regions(regions, genome, aliases) if as_list(regions) else None
    annotator = _Annotator(enhancers, open_genes(genes, genome, aliases), matcher, spans, reader)

    records, has_known_sequence = 0, False
    verdicts: Counter[Verdict] = Counter()
    strangers: Counter[str] = Counter()
    inputs = [
        genome.path,
        annotator.genes.path,
        *map(Path, [vcf, *as_list(regions), *filter(None, [aliases])]),
    ]
    with vcf_output(output, inputs) as stream:
        stream.write(reader.annotated_header())
        for done in progress(annotator.batches(threads), "Annotating variants"):
            records, has_known_sequence = (
                records + done.records,
                has_known_sequence or done.has_known_sequence,
            )
            verdicts.update(done.verdicts)
            strangers.update(done.strangers)
            stream.write(done.text)
        if strangers and not has_known_sequence:
            raise matcher.mismatch(reader.name, strangers)
        annotator.require_same_assembly(verdicts[Verdict.WRONG_REF], verdicts.total())
    unscored = {reason: verdicts[verdict] for verdict, reason in _REASONS.items()}
    unscored[_UNKNOWN_SEQUENCE] = strangers.total()
    return VariantCounts(
        records, verdicts[Verdict.SCORED], {why: count for why, count in unscored.items() if count}
    )


class _Annotator:
    def __init__(
        self,
        model: EnhancerModel,
        genes: GeneModels,
        matcher: NameMatcher,
        regions: Sequence[Span] | None,
        reader: VcfReader,
    ) -> None:
        self.model, self.genes, self.matcher, self.reader = model, genes, matcher, reader
        self.names = list(genes.genome.lengths)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._bounds = None
        if regions is not None:
            self._bounds = np.array(
                [(self._numbers[name] << SHIFT) + edge for name, *edges in regions for edge in edges],
                np.int64,
            )

    def batches(self, threads: int) -> Iterator[_Annotated]:
        chunks = enumerate(self.reader.chunks())
        while group := list(islice(chunks, 1 if threads == 1 else _BATCHES_AT_ONCE)):
            yield from run_in_order(self._annotate, group, threads)

    def _annotate(self, chunk: tuple[int, tuple[int, list[str]]]) -> _Annotated:
        index, (first_line, lines) = chunk
        batch = Batch(self.reader.name, first_line, lines)
        found = batch.variants()
        numbers = {
            name: self._numbers.get(self.matcher.resolve(name) or "", -1)
            for name in dict.fromkeys(batch.sequences)
        }
        sequences = np.fromiter(map(numbers.__getitem__, batch.sequences), np.int64, len(batch))[
            found.records
        ]
        strangers = Counter(batch.sequences[record] for record in found.records[sequences < 0].tolist())
        if index == 0:
            self._spot_check(sequences, found)
        if self._bounds is not None:
            keys = (sequences << SHIFT) + found.starts.clip(0, MASK)
            sequences[np.searchsorted(self._bounds, keys, "right") % 2 == 0] = -1

        entries = score_variants(self.model, self.genes, self.names, sequences, found)
        is_judged = np.bincount(found.records, sequences >= 0, len(batch)) > 0
        text = batch.annotated(_info_values(found, entries), is_judged)
        by_allele = np.zeros(len(sequences), np.int64)
        np.maximum.at(by_allele, entries.variants, entries.verdicts)
        verdicts: Counter[Verdict] = Counter(
            {v: int(np.count_nonzero(by_allele == v)) for v in Verdict if v != Verdict.OUTSIDE}
        )
        return _Annotated(text, len(batch), verdicts, strangers, max(numbers.values(), default=-1) >= 0)

    def _spot_check(self, sequences: Array, found: Variants) -> None:
        rows, (letters, firsts, lasts, *_) = np.flatnonzero(sequences >= 0), found.alleles
        rows, wrong = rows[:: len(rows) // _SPOT_CHECKS + 1], 0
        for row in rows.tolist():
            ref, start = letters[firsts[row] : lasts[row]], int(found.starts[row])
            there = self.genes.genome.bases(self.names[sequences[row]], start, start + len(ref))
            wrong += bool(((ref != there) & (ref != UNKNOWN)).any())
        self.require_same_assembly(wrong, len(rows))

    def require_same_assembly(self, wrong: int, checked: int) -> None:
        if checked >= _FEWEST_TO_JUDGE and 2 * wrong > checked:
            raise AnnotError(
                f"In {self.reader.name}, REF differs from {self.genes.genome.path.name} for {wrong:,} of the "
                f"{checked:,} alleles checked: use the assembly that the variants were called on."
            )


def _info_values(found: Variants, entries: Entries) -> dict[int, str]:
    """By record. An allele that is not plain bases, or whose REF is wrong, has no entry."""
    listed = np.flatnonzero((entries.verdicts != Verdict.NOT_BASES) & (entries.verdicts != Verdict.WRONG_REF))
    rows, genes, verdicts, deltas, turnover = (column[listed] for column in entries)
    labels, alts = {gene: info_text(gene) for gene in set(genes)}, found.alts
    # Adding zero turns -0.0 into 0.0.
    columns = (
        found.records[rows],
        rows,
        genes,
        verdicts == Verdict.SCORED,
        deltas.round(5) + 0.0,
        *turnover.T,
    )
    values: dict[int, str] = {}
    for record, row, gene, is_scored, delta, lost, gained in zip(*(c.tolist() for c in columns), strict=True):
        entry = (
            f"{alts[row]}|{labels[gene]}|{delta:.5f}|{lost}|{gained}"
            if is_scored
            else f"{alts[row]}|{labels[gene]}|.|.|."
        )
        values[record] = f"{values[record]},{entry}" if record in values else entry
    return values
