"""Naming the bodies from their landmarks: the dens, the first and the last ribs, and the sacrum."""
