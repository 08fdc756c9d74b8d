"""How a body is stored: as literal text, ranges of earlier bodies, and shared objects."""
