"""`--tolerate`: differences that a rule cannot name in advance, and that show when two requests are side by side.

A rule works on one request, so equal requests get equal keys. Noise cannot be known from one side alone: `3s` may be a
measurement or a timeout. So this is asked only of a request whose key no step has. `requests` walks the two bodies,
`alignment` walks two texts, and `machines` and `noise` say what a place at which they part may be.
"""
