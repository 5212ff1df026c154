"""`annot explain`: plots of what a model has learnt, and of what it sees in one exon."""

from pathlib import Path

from annot.errors import AnnotError
from annot.jobs.inputs import GenesLike, GenomeLike, PathLike, open_genes, open_genome, open_regions
from annot.jobs.results import Result
from annot.model import Model, ModelLike
from annot.studies import model_plots
from annot.studies.exon_plot import ExonView
from annot.studies.report import reporting

LONGEST_REGION = 100_000


def explain(
    output: PathLike,
    *,
    model: ModelLike = "human",
    genome: GenomeLike | None = None,
    region: PathLike | None = None,
    genes: "GenesLike | None" = None,
    aliases: PathLike | None = None,
) -> Result:
    """Draw a model into the folder `output`; with `genome` and `region`, also one exon of that region."""
    if (genome is None) != (region is None) or (genome is None and genes is not None):
        raise AnnotError(
            "Drawing an exon takes both GENOME and -r REGION: give the two, or neither and no -a."
        )
    model, view, inputs = Model.load(model), None, [region, aliases]
    if genome is not None:
        genome = open_genome(genome)
        spans = open_regions(region, genome, aliases)
        if len(spans) != 1 or spans[0].end - spans[0].start > LONGEST_REGION:
            raise AnnotError(
                f"-r is one interval of up to {LONGEST_REGION:,} bases: give that around an exon."
            )
        genes = None if genes is None else open_genes(genes, genome, aliases)
        view = ExonView(model, genome, genes, spans[0])
        inputs += [genome.path, None if genes is None else genes.path]

    with reporting("explain", Path(output), inputs, {"region": region and str(region)}) as report:
        ranked = model_plots.rankings(model.enhancers.svm)
        report.plot("pls_coefficients", model_plots.pls_coefficients(model.fragments))
        report.table("pls_coefficients", model_plots.feature_rows(model.fragments))
        report.plot("oligomer_ranking", model_plots.oligomer_ranking(ranked))
        report.plot("oligomer_weights", model_plots.oligomer_weights(ranked))
        report.plot("splice_sites", model_plots.splice_sites(model.enhancers.site_matrices))
        report.summary["model"] = {"species": model.species, "checksum": model.checksum}
        report.summary["counts"] = {"exons": int(view is not None)}
        if view is not None:
            report.plot("exon", view.figure())
            span, strand, gene = view.exon[:3]
            facts = {"strand": strand, "gene": gene, "probability": view.probability}
            report.summary["exon"] = span._asdict() | facts
    return Result(Path(output), report.summary)
