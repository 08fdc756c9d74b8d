"""The rules that a run brought with it from a bundle. They lie beside the run, whose own bytes never change."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.user_text import decode_text
from wiretape_store import files
from wiretape_store.errors import Damage
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store

FOLDER = "rules"
MAX_RULES = 1000
RUN_ID = regex(r"[0-9a-f]{32}")

_KINDS = ("ignore", "mask", "unordered", "ignore-query")
_HEADER_KEYS = ("match-header", "ignore-header")


@dataclass(frozen=True, slots=True)
class RunRules:
    """Only what a match disregards or counts. Nothing here can let a replay go live or run a command."""

    rules: tuple[tuple[str, str, str], ...] = ()
    """Each is its kind, its text, and its place or nothing."""
    match_header: tuple[str, ...] = ()
    ignore_header: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.rules or self.match_header or self.ignore_header)

    def __or__(self, other: "RunRules") -> "RunRules":
        return RunRules(
            tuple(dict.fromkeys(self.rules + other.rules)),
            tuple(dict.fromkeys(self.match_header + other.match_header)),
            tuple(dict.fromkeys(self.ignore_header + other.ignore_header)),
        )

    def __str__(self) -> str:
        words = [f"{kind} {text} at {place}" if place else f"{kind} {text}" for kind, text, place in self.rules]
        words += [f"match-header {name}" for name in self.match_header]
        return ", ".join(words + [f"ignore-header {name}" for name in self.ignore_header])

    def to_json(self) -> dict[str, Any]:
        lists = {
            "rules": [list(rule) for rule in self.rules],
            "match-header": list(self.match_header),
            "ignore-header": list(self.ignore_header),
        }
        return {key: items for key, items in lists.items() if items}

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        """Raises ValueError."""
        if not isinstance(fields, dict) or fields.keys() - {"rules", *_HEADER_KEYS}:
            raise ValueError("rules are an object of rules, match-header and ignore-header, and of nothing else")
        if not all(isinstance(items, list) and len(items) <= MAX_RULES for items in fields.values()):
            raise ValueError(f"rules come in lists of at most {MAX_RULES}")
        counting, ignored = (tuple(fields.get(key, ())) for key in _HEADER_KEYS)
        if not all(isinstance(name, str) for name in counting + ignored):
            raise ValueError("a header's name is text")
        return cls(tuple(map(_rule, fields.get("rules", ()))), counting, ignored)


def path(store: Store, run_id: str) -> Path:
    return store.root / FOLDER / file_name(run_id)


def file_name(run_id: str) -> str:
    """An id is its sender's to choose, so one of another shape is never a part of a path."""
    return (run_id if RUN_ID.fullmatch(run_id) else hashlib.sha256(run_id.encode()).hexdigest()) + ".json"


def read(store: Store, header: RunHeader) -> RunRules:
    """The run's own, or else those of the nearest run that it was made from."""
    for run_id in _lineage(store, header) if (store.root / FOLDER).is_dir() else ():
        file = path(store, run_id)
        try:
            return RunRules.from_json(orjson.loads(decode_text(file.read_bytes())))
        except FileNotFoundError:
            continue
        except ValueError as error:
            raise Damage(f"{file} is damaged: {error}. Import its bundle again, or delete the file") from None
    return RunRules()


def write(store: Store, run_id: str, rules: RunRules) -> None:
    file = path(store, run_id)
    file.parent.mkdir(parents=True, exist_ok=True)
    files.write_atomically(file, orjson.dumps(rules.to_json(), option=orjson.OPT_APPEND_NEWLINE), durable=True)
    files.sync_folder(file.parent)


def _rule(item: Any) -> tuple[str, str, str]:
    from wiretape_protocols.patterns import compile_users
    from wiretape_protocols.wire.json_paths import selector

    match item:
        case [str(kind), str(text), str(place)] if kind in _KINDS and text:
            try:
                if kind == "mask":
                    compile_users(text, "a mask")
                elif kind != "ignore-query":
                    selector(text)
            except (UsageError, RecursionError) as error:
                raise ValueError(str(error)) from None
            return kind, text, place
    raise ValueError(f"a rule is its kind ({', '.join(_KINDS)}), its text and its place")


def _lineage(store: Store, header: RunHeader) -> Iterator[str]:
    seen, waiting = {header.id}, [header]
    yield header.id
    for each in waiting:
        for parent in (each.parent, each.forked_from):
            if parent and parent.id not in seen:
                seen.add(parent.id)
                yield parent.id
                try:
                    found = store.header(parent.name)
                except UsageError:  # No run can have that name.
                    continue
                waiting += [found] if found and found.id == parent.id else []
