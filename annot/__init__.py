"""A fast, calibrated second opinion on short exons and splicing enhancers."""
