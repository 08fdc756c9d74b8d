"""The rules that a run is redacted under. They are kept in its header, so that replay can apply them too."""

import hmac
import os
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

TAG_KEY_VARIABLE = "WIRETAPE_TAG_KEY"

LATEST_RULES = 2

_LISTS = ("patterns", "keys", "paths", "keep", "gitleaks")


class Level(IntEnum):
    """How much `--redact` takes out. Each level includes the ones below it."""

    OFF = 0
    SECRETS = 1
    STANDARD = 2
    STRICT = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Policy:
    """A level, the user's own rules and exemptions, and the salt that tags are made with."""

    level: Level = Level.STANDARD
    patterns: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    salt: str = ""
    key_check: str = ""
    """Set when tags were made with a secret key. It tells the right key from a wrong one."""
    rules: tuple[int, ...] = (LATEST_RULES,)
    """The versions of the built-in rules. A run made from an older one has that one's too, which go first."""
    gitleaks: tuple[str, ...] = ()
    """What applies to traffic of each gitleaks configuration, as JSON. With it, replay needs no such file."""

    @property
    def numbers_secrets(self) -> bool:
        return self.rules != (1,)

    def tag(self, key: str, value: bytes) -> str:
        return hmac.digest(f"{self.salt}{key}".encode(errors="surrogateescape"), value, "sha256")[:8].hex()

    def check_of(self, key: str) -> str:
        return self.tag(key, b"") if key else ""

    def salted(self, salt: str) -> Self:
        """Ready to record with, under the key that is in the environment."""
        policy = replace(self, salt=salt or os.urandom(16).hex())
        return replace(policy, key_check=policy.check_of(tag_key()))

    def tightened(self, other: "Policy") -> Self:
        """What either takes out. The salt and the key stay, since the tags that were made with them do."""
        lists = {name: tuple(dict.fromkeys(getattr(self, name) + getattr(other, name))) for name in _LISTS}
        level, rules = max(self.level, other.level), tuple(sorted({*self.rules, *other.rules}))
        return replace(self, level=level, rules=rules, **lists | {"keep": other.keep})  # type: ignore[arg-type]

    def with_latest_rules(self) -> Self:
        return replace(self, rules=tuple(sorted({*self.rules, LATEST_RULES})))

    def to_json(self) -> dict[str, Any]:
        optional = {name: getattr(self, name) for name in (*_LISTS, "salt", "key_check")}
        optional["rules"] = self.rules != (1,) and self.rules
        return {"level": str(self.level)} | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        patterns, keys, paths, keep, gitleaks = (tuple(map(str, value.get(name, ()))) for name in _LISTS)
        level = Level[value.get("level", "off").upper()]
        salt, key_check = str(value.get("salt", "")), str(value.get("key_check", ""))
        rules = tuple(sorted(map(int, value.get("rules", (1,)))))
        if not rules or not set(rules) <= set(range(1, LATEST_RULES + 1)):
            raise ValueError(f"the versions of its rules are {list(rules)}, and this wiretape has 1 to {LATEST_RULES}")
        return cls(level, patterns, keys, paths, keep, salt, key_check, rules, gitleaks)


def tag_key() -> str:
    return os.environ.get(TAG_KEY_VARIABLE, "")
