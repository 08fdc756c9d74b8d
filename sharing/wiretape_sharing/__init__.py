"""Runs that leave their store: in a bundle, under a signature, or to a bucket."""
