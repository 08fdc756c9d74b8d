"""Steps, runs and objects on disk. `docs/format.md` specifies what is written here."""
