"""From a genome and its genes to a model."""
