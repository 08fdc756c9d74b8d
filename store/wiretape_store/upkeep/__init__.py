"""Checking a store, and deleting what it no longer needs."""
