"""One module for each provider's API, and the values that they read and write."""
