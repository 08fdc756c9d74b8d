"""A tap's life: its jobs, the control API, and the summary when it closes."""
