"""What stands in a run where a value was: `[redacted:RULE]`, or `[redacted:RULE:TAG]` if it counts in matching."""

from wiretape_protocols.patterns import regex

_COLON = rb"(?::|%3[Aa])"

ANY = regex(rb"(?:\[|%5[Bb])redacted" + _COLON + rb"(\w+)(?:" + _COLON + rb"([0-9a-f]{16}))?(?:\]|%5[Dd])")
"""Also as a client spells one in a URL."""

SECRET = b"[redacted]"


def placeholder(rule: str, tag: str = "") -> bytes:
    return (f"[redacted:{rule}:{tag}]" if tag else f"[redacted:{rule}]").encode()


def for_matching(data: bytes) -> bytes:
    """One spelling for each tagged value, and one for every secret, whichever rule caught it."""
    if b"redacted" not in data:
        return data
    return ANY.sub(lambda match: b"[redacted:%b:%b]" % (match[1], match[2]) if match[2] else SECRET, data)
