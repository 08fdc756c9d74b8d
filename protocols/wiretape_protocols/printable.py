"""Recorded text on its way to a terminal, where it must stay text."""

from collections.abc import Mapping

from wiretape_protocols.patterns import regex

_ACTIVE = regex("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, apart from those in `keep`."""
    if text.isprintable():
        return text
    return _ACTIVE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def by_rule(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {rule}" for rule, count in sorted(counts.items()))
