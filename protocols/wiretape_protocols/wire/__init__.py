"""One codec for each format on the wire."""
