"""Starting the user's command under a tap: its environment, trust, seal and pinned reads."""
