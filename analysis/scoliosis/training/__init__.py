"""Training of the column finder and the cascades."""
