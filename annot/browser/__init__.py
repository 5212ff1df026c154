"""A run in a genome browser: a UCSC track hub, and a local page with igv.js."""
