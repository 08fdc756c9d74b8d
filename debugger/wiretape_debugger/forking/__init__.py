"""A fork: a run that begins as a replay of another, and leaves it."""
