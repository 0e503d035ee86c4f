"""Files to Cine and Volume."""
