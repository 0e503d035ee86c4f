"""Training of the trackers' networks."""
