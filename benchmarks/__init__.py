"""Accuracy and speed. Every figure in the docs comes from here."""
