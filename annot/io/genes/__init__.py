"""Gene models: rows are grouped, settled against the genome, and kept as a table in the cache."""

from annot.io.genes.models import GeneModels, Parts, Transcript

__all__ = ["GeneModels", "Parts", "Transcript"]
