"""The lines of a run file, and reading them."""
