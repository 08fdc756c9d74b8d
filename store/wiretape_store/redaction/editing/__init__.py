"""Replacing text inside a body without breaking it, however that text is escaped, framed or split.

What to replace is a `Finder`'s business. Redaction is one finder, and putting values back is another.
"""

from wiretape_store.redaction.editing.bodies import edits_in, scan_for
from wiretape_store.redaction.editing.edits import Edit, Found, apply, apply_to_chunks
from wiretape_store.redaction.editing.finder import Finder, Scan

__all__ = ["Edit", "Finder", "Found", "Scan", "apply", "apply_to_chunks", "edits_in", "scan_for"]
