"""The labelled cases, and the secrets that are made up for them.

No secret stands in a file of cases, since a push would be refused for it. A case's `text` is a template:

    §a36     36 random characters. The letter names an alphabet or a maker, from the tables below
    §(text)  the base64 of fixed text, for a prefix that scanners take for a secret by itself
    «…»      marks what must not be stored. A vendor's prefix and a public id stand outside the marks

`via` says where the text travels, and `url` to which endpoint, if that matters. `shown` says how a tool printed
the `file`: with line numbers, as grep does, or as a diff. A case's `id` seeds its secrets.
"""

import base64
import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import yaml

_ALPHABETS = {
    "a": ascii_letters + digits,
    "b": ascii_letters + digits + "+/",
    "c": "023456789ACDEFGHJKLMNPQRSTUVWXYZ",  # Bech32
    "d": digits,
    "h": digits + "abcdef",
    "H": digits + "ABCDEF",
    "l": ascii_letters,
    "n": ascii_lowercase + digits,
    "N": ascii_uppercase + digits,
    "t": ascii_uppercase + "234567",
    "u": ascii_letters + digits + "-_",
    "z": ascii_lowercase,
}
_WORDS = (
    *("autumn", "badger", "biscuit", "cactus", "dolphin", "falcon", "glacier", "harbour", "juniper", "lantern"),
    *("marigold", "nutmeg", "orchard", "pelican", "quartz", "raccoon", "sunshine", "thistle", "velvet", "walnut"),
)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _unsigned_jwt(random: Random) -> str:
    parts = ({"alg": "RS256", "typ": "JWT"}, {"sub": _make(random, "h", 12), "exp": 1798761600})
    encoded = (base64.urlsafe_b64encode(json.dumps(part, separators=(",", ":")).encode()) for part in parts)
    return b".".join(part.rstrip(b"=") for part in encoded).decode()


_MAKERS: dict[str, Callable[[Random, int], str]] = {
    "B": lambda random, size: _base64("deploy:" + _make(random, "a", size)),
    "e": lambda random, size: _base64(_make(random, "a", size)),
    "J": lambda random, _: _unsigned_jwt(random),
    "s": lambda random, count: " ".join(random.sample(_WORDS, count)),
    "U": lambda random, _: str(uuid.UUID(int=random.getrandbits(128), version=4)),
    "w": lambda random, count: "-".join(random.sample(_WORDS, count)),
    "W": lambda random, count: "".join(word.title() for word in random.sample(_WORDS, count)),
}


def _make(random: Random, letter: str, size: int) -> str:
    if letter in _MAKERS:
        return _MAKERS[letter](random, size)
    return "".join(random.choices(_ALPHABETS[letter], k=size))


@dataclass(frozen=True)
class Case:
    """One way in which a secret turns up, with its template filled in."""

    id: int
    kind: str
    via: str
    url: str
    text: str
    secrets: tuple[str, ...]


def read_cases(path: Path, seed: int) -> list[Case]:
    return [_case(entry, seed) for entry in yaml.safe_load(path.read_text(encoding="utf-8"))]


def _case(entry: dict, seed: int) -> Case:
    random = Random(f"{seed} {entry['id']}")
    text = re.sub(r"§\(([^)]*)\)", lambda match: _base64(match[1]), entry["text"])
    text = re.sub(r"§([A-Za-z])(\d+)", lambda match: _make(random, match[1], int(match[2])), text)
    secrets = tuple(re.findall("«(.+?)»", text))
    if "§" in text or not secrets:
        raise ValueError(f"case {entry['id']} has a malformed template")
    text = _printed(re.sub("[«»]", "", text), entry.get("shown"), entry.get("file"))
    return Case(entry["id"], entry["kind"], entry["via"], entry.get("url", ""), text, secrets)


def _printed(text: str, shown: str | None, file: str | None) -> str:
    lines = list(enumerate(text.split("\n"), 9))
    match shown:
        case None:
            return text
        case "numbered":
            return "".join(f"{number:6}\t{line}\n" for number, line in lines)
        case "grep":
            return "".join(f"{file}:{number}:{line}\n" for number, line in lines)
        case "diff":
            head = f"--- a/{file}\n+++ b/{file}\n@@ -8,0 +9,{len(lines)} @@\n"
            return head + "".join(f"+{line}\n" for _, line in lines)
    raise ValueError(f"no tool shows a file as {shown!r}")
