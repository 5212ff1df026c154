"""`annot scan`: tracks of coding regions, short exons and splicing enhancers."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

from annot.errors import AnnotError
from annot.jobs import coding_track
from annot.jobs.chunks import CHUNK_SIZE, plan_tasks
from annot.jobs.coding_track import CODING
from annot.jobs.elements import ESE, ESS, ElementOptions
from annot.jobs.exon_track import EXONS, EXONS_WITH_STATUS
from annot.jobs.inputs import (
    GenesLike,
    GenomeLike,
    PathLike,
    RegionsLike,
    open_genes,
    open_genome,
    open_regions,
)
from annot.jobs.parallel import run_in_order
from annot.jobs.results import Formats, Request, Result, Run, choose, probability_or
from annot.jobs.scanner import Scanner
from annot.jobs.species import misfit_warning
from annot.model import Model, ModelLike
from annot.progress import progress

TRACKS = ("coding", "exons", "ese", "ess")


def scan(
    genome: GenomeLike,
    output: PathLike,
    *,
    genes: "GenesLike | None" = None,
    model: ModelLike = "human",
    regions: RegionsLike = None,
    tracks: str | Sequence[str] = ("coding", "exons", "ese"),
    formats: str | Sequence[str] = ("bed", "gff3"),
    coding_threshold: float | None = None,
    exon_threshold: float | None = None,
    ese_threshold: float | None = None,
    ess_threshold: float | None = None,
    ese_rule: Literal["activity", "paper"] = "activity",
    all_hexamers: bool = False,
    merge: bool = True,
    structure: bool = False,
    skip_masked: bool = False,
    bgzip: bool = False,
    hub: bool = False,
    assembly: str | None = None,
    aliases: PathLike | None = None,
    threads: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    chunk_size: int = CHUNK_SIZE,
) -> Result:
    """Scan a genome and write its tracks into the folder `output`. The arguments are `annot scan`'s options.

    A threshold of None is the model's own. `threads` and `chunk_size` never change the tracks.
    """
    wanted, tracks = Formats.of(formats, bgzip, hub, assembly), choose("tracks", tracks, TRACKS)
    if wanted.names == ("bigwig",) and not {"coding", "ese"} & set(tracks):
        raise AnnotError("Only the coding and ese tracks have a bigWig: add bed, gff3 or bigbed to --format.")
    model = Model.load(model)
    coding_threshold = probability_or("coding-threshold", coding_threshold, model.windows.threshold)
    exon_threshold = probability_or("exon-threshold", exon_threshold, model.exons.threshold)
    elements = ElementOptions(ese_rule, all_hexamers, merge, structure, ese_threshold, ess_threshold)
    genome = open_genome(genome)
    spans = open_regions(regions, genome, aliases)
    genes = None if genes is None else open_genes(genes, genome, aliases)
    scanner = Scanner(
        genome,
        genes,
        model,
        tracks,
        coding_threshold,
        exon_threshold,
        elements,
        skip_masked,
        "bigwig" in wanted.names,
    )
    tasks = list(plan_tasks(spans, genome.lengths, scanner.reach, chunk_size))
    options = {
        "tracks": list(tracks),
        "coding_threshold": coding_threshold,
        "exon_threshold": exon_threshold,
        "elements": asdict(elements),
        "skip_masked": skip_masked,
    }

    run = Run(Request("scan", genome, genes, model, regions, spans, options, wanted), output)
    if resume and (finished := run.finished_earlier()):
        return finished
    with run.writing(threads):
        if genes is not None and (warning := misfit_warning(model, genome, genes)):
            run.warn(warning)
        run.counts.update(dict.fromkeys(["bases", *tracks], 0))
        if genes is not None and "exons" in tracks:
            run.counts.update(exons_annotated=0, exons_intronic=0, exons_elsewhere=0)
        for track in (CODING, EXONS if genes is None else EXONS_WITH_STATUS, ESE, ESS):
            if track.name in tracks:
                run.open_track(track)
        for signal in (*coding_track.SIGNALS, "ese.plus", "ese.minus"):
            if scanner.with_signals and signal.partition(".")[0] in tracks:
                run.open_signal(signal)
        for found in progress(run_in_order(scanner, tasks, threads, scheduler), "Scanning", len(tasks)):
            run.write(found.records, found.signals)
            run.counts.update(found.counts)
            run.skipped += found.skipped
    return run.result
