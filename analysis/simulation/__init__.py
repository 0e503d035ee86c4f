"""Phantoms and projections with exact truth."""
