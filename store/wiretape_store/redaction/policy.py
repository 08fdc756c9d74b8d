"""The rules that a run is redacted under. They are kept in its header, so that replay can apply them too."""

import hmac
import os
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

TAG_KEY_VARIABLE = "WIRETAPE_TAG_KEY"

_LISTS = ("patterns", "keys", "paths", "keep")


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
        return replace(self, level=max(self.level, other.level), **lists | {"keep": other.keep})  # type: ignore[arg-type]

    def to_json(self) -> dict[str, Any]:
        optional = {name: getattr(self, name) for name in (*_LISTS, "salt", "key_check")}
        return {"level": str(self.level)} | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        patterns, keys, paths, keep = (tuple(map(str, value.get(name, ()))) for name in _LISTS)
        level = Level[value.get("level", "off").upper()]
        return cls(level, patterns, keys, paths, keep, str(value.get("salt", "")), str(value.get("key_check", "")))


def tag_key() -> str:
    return os.environ.get(TAG_KEY_VARIABLE, "")
