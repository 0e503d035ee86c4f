"""Errors against truth, and cohort statistics. Whatever takes samples takes one value for each patient."""
