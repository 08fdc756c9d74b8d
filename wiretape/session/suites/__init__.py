"""What every test runner's client needs and none should repeat: modes, names, verdicts and the closing summary."""
