"""Writing runs: from live traffic, or from other runs."""
