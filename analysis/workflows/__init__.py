"""What the pages and the commands can do: import, analyse, read results, export."""
