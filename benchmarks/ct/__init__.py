"""How well CT scans are measured, on patients left out of training."""
