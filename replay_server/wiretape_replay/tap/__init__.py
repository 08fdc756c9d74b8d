"""What every tap needs, whether it records or replays: admission, routing, the CA and the way upstream."""
