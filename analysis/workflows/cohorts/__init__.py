"""From a folder of studies to the tables of a paper."""
