"""What every tap needs, whether it records or replays: admission, host rules, the CA and the way upstream."""
