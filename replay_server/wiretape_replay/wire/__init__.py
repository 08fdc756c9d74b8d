"""The protocols that a client speaks to the replay server, each a thin skin on the player."""
