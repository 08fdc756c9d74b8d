"""What travels between an agent and a provider: wire formats, and each provider's API. Nothing here knows of a run."""
