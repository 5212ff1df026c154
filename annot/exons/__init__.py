"""Candidate exons, their evidence and their probability."""
