"""The traffic that cases send. Each is the same on every run with one version of Python."""
