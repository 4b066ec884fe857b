"""Translation and splitting, with no I/O, clock or environment."""
