"""`annot variants`: what each variant of a VCF does to the enhancers of its exon."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from annot.arrays import Array
from annot.dna import UNKNOWN
from annot.errors import AnnotError
from annot.io.genes import GeneModels
from annot.io.genes.intervals import MASK, SHIFT
from annot.io.names import NameMatcher
from annot.io.records import Span
from annot.io.text import PathLike
from annot.io.vcf import VcfReader, vcf_output
from annot.io.vcf_records import Block, Variants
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
from annot.jobs.variants_scoring import Verdict, score_variants
from annot.model import Model, ModelLike
from annot.progress import progress
from annot.splicing.enhancers import EnhancerModel

_REASONS = {
    Verdict.SPLICE_SITE: "at a splice site",
    Verdict.OVER_THE_END: "over the end of a transcript",
    Verdict.NOT_BASES: "symbolic, missing or with unknown bases",
    Verdict.WRONG_REF: "with a REF that differs from the genome",
}
_UNKNOWN_SEQUENCE = "records on sequences that the genome lacks"
_SPOT_CHECKS = 200  # records whose REF is checked wherever they lie, to catch another assembly at once
_FEWEST_TO_JUDGE = 5
_BLOCKS_AT_ONCE = 8  # bounds the memory when the reader of the output is slow


@dataclass(frozen=True)
class VariantCounts:
    records: int
    scored: int  # alleles with a DELTA
    unscored: dict[str, int]  # by reason; alleles clear of exons and splice sites are in neither count


@dataclass
class _Tally:
    records: int = 0
    verdicts: Counter[int] = field(default_factory=Counter)  # of alleles
    sequences: Counter[str] = field(default_factory=Counter)  # records, by CHROM

    def add(self, other: "_Tally") -> None:
        self.records += other.records
        self.verdicts.update(other.verdicts)
        self.sequences.update(other.sequences)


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
    inputs = [
        Path(path) for path in (vcf, genes, aliases, *as_list(regions)) if isinstance(path, str | os.PathLike)
    ]
    if inputs.count(Path("-")) > 1:
        raise AnnotError("Only one input can be standard input: save the others to files.")
    enhancers, genome, reader = Model.load(model).enhancers, open_genome(genome), VcfReader(vcf)
    matcher = NameMatcher(genome, aliases)
    if reader.contigs and not any(map(matcher.resolve, reader.contigs)):
        raise matcher.mismatch(reader.name, reader.contigs)
    spans = open_regions(regions, genome, aliases) if as_list(regions) else None
    annotator = _Annotator(enhancers, open_genes(genes, genome, aliases), matcher, spans, reader)

    tally = _Tally()
    with vcf_output(output, [genome.path, annotator.genes.path, *inputs]) as stream:
        stream.write(reader.annotated_header())
        for text, counted in progress(annotator.blocks(threads), "Annotating variants"):
            stream.write(text)
            tally.add(counted)
        strangers = [name for name in tally.sequences if not matcher.resolve(name)]
        if strangers and len(strangers) == len(tally.sequences):
            raise matcher.mismatch(reader.name, strangers)
        del tally.verdicts[Verdict.OUTSIDE]
        annotator.require_same_assembly(tally.verdicts[Verdict.WRONG_REF], tally.verdicts.total())
    unscored = Counter({reason: tally.verdicts[verdict] for verdict, reason in _REASONS.items()})
    unscored[_UNKNOWN_SEQUENCE] = sum(tally.sequences[name] for name in strangers)
    return VariantCounts(tally.records, tally.verdicts[Verdict.SCORED], dict(+unscored))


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

    def blocks(self, threads: int) -> Iterator[tuple[bytes, _Tally]]:
        blocks = enumerate(self.reader.blocks())
        while group := list(islice(blocks, 1 if threads == 1 else _BLOCKS_AT_ONCE)):
            yield from run_in_order(self._annotate, group, threads)

    def _annotate(self, numbered: tuple[int, tuple[int, bytes]]) -> tuple[bytes, _Tally]:
        index, (first_line, text) = numbered
        block, tally = Block(self.reader.name, first_line, text), _Tally()
        found, (names, runs) = block.variants, block.sequences()
        for name, count in zip(names, np.bincount(runs).tolist(), strict=True):
            tally.sequences[name] += count
        numbers = [self._numbers.get(self.matcher.resolve(name) or "", -1) for name in names]
        sequences = np.array(numbers, np.int64)[runs[found.records]]
        if index == 0:
            self._spot_check(sequences, found)
        if self._bounds is not None:
            keys = (sequences << SHIFT) + found.starts.clip(0, MASK)
            sequences[np.searchsorted(self._bounds, keys, "right") % 2 == 0] = -1

        entries, genes, verdicts = score_variants(self.model, self.genes, self.names, sequences, found)
        tally.records, tally.verdicts = len(block), Counter(dict(enumerate(np.bincount(verdicts).tolist())))
        is_judged = np.bincount(found.records[sequences >= 0], minlength=len(block)) > 0
        return block.annotated(entries, genes, is_judged), tally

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
