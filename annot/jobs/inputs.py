"""The API's verbs take paths or objects alike."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from annot.io.genes import GeneModels
from annot.io.genome import Genome
from annot.io.records import Span
from annot.io.regions import read_regions
from annot.io.text import PathLike as PathLike

if TYPE_CHECKING:
    from gffutils import FeatureDB

GenomeLike: TypeAlias = Genome | PathLike
GenesLike: TypeAlias = "GeneModels | FeatureDB | PathLike"
RegionsLike: TypeAlias = Sequence[PathLike] | PathLike | None


def open_genome(genome: GenomeLike) -> Genome:
    return genome if isinstance(genome, Genome) else Genome(genome)


def open_genes(genes: GenesLike, genome: Genome, aliases: PathLike | None = None) -> GeneModels:
    return genes if isinstance(genes, GeneModels) else GeneModels(genes, genome, aliases)


def as_list(regions: RegionsLike) -> list[PathLike]:
    return [regions] if isinstance(regions, str | os.PathLike) else list(regions or [])


def open_regions(regions: RegionsLike, genome: Genome, aliases: PathLike | None = None) -> list[Span]:
    return read_regions(as_list(regions) or None, genome, aliases)
