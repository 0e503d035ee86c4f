"""Spinetrace's science, workflows and command line."""
