"""The table of settings, and reading them from flags, environment variables and files."""
