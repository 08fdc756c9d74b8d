"""Two figures for redaction: the share of made-up secrets that it finds, and its replacements in ordinary source."""
