"""Accuracy and speed. Every figure in the docs comes from here."""

import os

# As the command does, before torch is loaded.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
