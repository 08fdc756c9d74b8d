"""What the tests share: a stand-in provider, the real command line, and a plain client."""
