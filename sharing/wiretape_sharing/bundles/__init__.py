"""Bundles: runs, their objects and their rules in one file. docs/bundles.md has the format."""
