"""Splice sites and exonic enhancers: the oligo kernel and its folded tables (Mersch et al. 2008)."""
