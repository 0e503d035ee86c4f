"""A cohort's statistics as a paper needs them: tables, figures, a methods paragraph and the report."""
