"""Still radiographs: marking and measuring them, and everything that is done with the result."""
