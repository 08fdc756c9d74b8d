"""Runs and steps in words, for a terminal. Whoever prints a line makes it `printable`."""
