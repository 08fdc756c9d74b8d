"""Ed25519 signatures on runs: what is signed, the keys, and what a check finds."""
