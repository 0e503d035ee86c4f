"""Trackers that follow marked vertebrae through a cine."""
