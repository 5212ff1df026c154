"""Coding potential: Z-curve features and kernel PLS (Song et al. 2012)."""
