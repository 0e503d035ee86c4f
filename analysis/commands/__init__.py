"""What each command does. Each imports what it needs, so that none waits for the libraries of another."""
