"""Comparing runs, forking them, and trying changes on them."""
