"""How a store's runs differ from those of a git revision, for a reviewer."""
