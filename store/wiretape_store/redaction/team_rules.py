"""A team's own rules, as gitleaks applies them. A policy keeps each configuration as one text of JSON."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Self

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import compile_bytes, compile_users, literal

_OPTION = "redact-rules"
_LONGEST_LINE = 4096
_TARGETS = ("secret", "match", "line")


class Allowlist(NamedTuple):
    """What a rule matches and is to leave alone."""

    regexes: tuple[Any, ...]
    target: str
    stopwords: tuple[bytes, ...]
    needs_both: bool

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        regexes = tuple(compile_users(pattern, _OPTION) for pattern in value.get("regexes", ()))
        target = _TARGETS[_TARGETS.index(value.get("regexTarget", "secret"))]
        return cls(regexes, target, _lowered(value.get("stopwords", ())), value.get("condition") == "AND")

    def allows(self, found: dict[str, bytes]) -> bool:
        checks = []
        if self.regexes:
            checks.append(any(pattern.search(found[self.target]) for pattern in self.regexes))
        if self.stopwords:
            checks.append(any(map(found["secret"].lower().__contains__, self.stopwords)))
        return bool(checks) and (all(checks) if self.needs_both else any(checks))


class TeamRule(NamedTuple):
    """One `[[rules]]` table."""

    name: str
    pattern: Any
    group: int
    entropy: float
    keywords: tuple[bytes, ...]
    allowlists: tuple[Allowlist, ...]

    @classmethod
    def from_json(cls, value: dict[str, Any], shared: tuple[Allowlist, ...]) -> Self:
        pattern = compile_users(value["regex"], f"{_OPTION}, in the rule {value['id']},")
        if not 0 <= (group := int(value.get("secretGroup", 0))) <= pattern.groups:
            raise UsageError(f"{_OPTION}: the regex of the rule {value['id']} has no group {group}")
        name = re.sub(r"\W", "_", value["id"], flags=re.ASCII)[:64] or "rule"
        own = tuple(map(Allowlist.from_json, value.get("allowlists", ())))
        keywords = _lowered(value.get("keywords", ()))
        return cls(name, pattern, group, float(value.get("entropy", 0)), keywords, own + shared)

    def secrets_in(self, text: bytes) -> Iterator[tuple[int, int]]:
        for match in self.pattern.finditer(text):
            filled = (group for group in range(1, self.pattern.groups + 1) if match[group])
            start, end = match.span(self.group or next(filled, 0))
            if end <= start or (self.entropy and _entropy(text[start:end]) <= self.entropy):
                continue
            before = text[max(0, start - _LONGEST_LINE) : start].rpartition(b"\n")[2]
            line = before + text[start:end] + text[end : end + _LONGEST_LINE].partition(b"\n")[0]
            found = {"secret": text[start:end], "match": match[0].strip(b"\n"), "line": line}
            if not any(allowlist.allows(found) for allowlist in self.allowlists):
                yield start, end


class TeamRules:
    """The rules of one configuration. Each is tried only on a text that holds one of its keywords."""

    def __init__(self, configuration: dict[str, Any]) -> None:
        import re2

        shared = tuple(map(Allowlist.from_json, configuration.get("allowlists", ())))
        self.rules = [TeamRule.from_json(rule, shared) for rule in configuration["rules"]]
        self._keywords = re2.Set.SearchSet(compile_bytes("").options)
        for rule in self.rules:
            self._keywords.Add("|".join(map(literal, rule.keywords)).encode())
        self._keywords.Compile()

    def secrets_in(self, text: bytes, key: str = "") -> Iterator[tuple[str, int, int]]:
        """A rule is written for a file, where a field's name stands before its value, so `key` is put there too."""
        lead = b'"%b": "' % key.encode(errors="replace") if key else b""
        for seen, shift in [
            (text, 0),
            *([(lead + text + b'"', len(lead))] if key and len(text) < _LONGEST_LINE else []),
        ]:
            for rule in self._worth_trying(seen):
                spans = ((start - shift, min(end - shift, len(text))) for start, end in rule.secrets_in(seen))
                yield from ((rule.name, start, end) for start, end in spans if 0 <= start < end)

    def _worth_trying(self, text: bytes) -> list[TeamRule]:
        return [self.rules[index] for index in sorted(self._keywords.Match(text.lower()) or ())]


@lru_cache(maxsize=16)
def team_rules(kept: str) -> TeamRules:
    try:
        return TeamRules(json.loads(kept))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise UsageError(f"the {_OPTION} that this run keeps are malformed") from None


def _lowered(words: Any) -> tuple[bytes, ...]:
    return tuple(word.lower().encode(errors="replace") for word in words)


def _entropy(secret: bytes) -> float:
    """Shannon's, in bits for each byte."""
    return -sum(count / len(secret) * math.log2(count / len(secret)) for count in Counter(secret).values())
