"""Answering requests from a run: matching, miss reports and the server."""
