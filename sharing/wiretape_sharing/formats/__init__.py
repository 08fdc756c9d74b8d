"""Other tools' recordings: reading them into runs, and writing runs for them."""
