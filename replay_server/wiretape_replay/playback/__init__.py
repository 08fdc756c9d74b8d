"""Playing runs: which step a request gets, and when and how its answer is sent."""
