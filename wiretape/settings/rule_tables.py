"""Rules as users write them: `[[rule]]` tables, in the configuration file, a flag or a profile."""

import json
from collections.abc import Iterable
from typing import Any

from wiretape_replay.matching.rules import Rule, RuleKind

_FORM = f'a table of host, path, {", ".join(RuleKind)}, such as host = "api.example.com", ignore = ["$.id"]'


def parse_table(value: Any) -> tuple[Rule, ...]:
    """A flag gives the inside of an inline table. Raises ValueError."""
    import tomllib

    try:
        table = tomllib.loads(f"rule = {{{value}}}")["rule"] if isinstance(value, str) else value
        keys = [key.lower().replace("_", "-") for key in table]
        table = {
            key: item if isinstance(item, list) else [item] for key, item in zip(keys, table.values(), strict=True)
        }
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        raise ValueError(_FORM) from None
    words = all(isinstance(item, str) and item for items in table.values() for item in items)
    if (
        not words
        or len(table) < len(keys)
        or table.keys() - {"host", "path", *RuleKind}
        or not table.keys() & set(RuleKind)
    ):
        raise ValueError(_FORM)
    places = [f"{host}/{path.lstrip('/')}" for host in table.get("host", ["*"]) for path in table.get("path", [""])]
    return tuple(Rule(kind, text, place) for kind in RuleKind for text in table.get(kind, ()) for place in places)


def table_fields(rules: Iterable[Rule]) -> list[list[str]]:
    """The `key = value` lines of one table for each place."""
    places: dict[str, list[Rule]] = {}
    for rule in rules:
        places.setdefault(rule.place, []).append(rule)
    tables = []
    for place, own in places.items():
        lists = {kind: [_string(rule.text) for rule in own if rule.kind is kind] for kind in RuleKind}
        host = [f"host = {_string(place)}"] if place else []
        tables.append(host + [f"{kind} = [{', '.join(texts)}]" for kind, texts in lists.items() if texts])
    return tables


def _string(text: str) -> str:
    return f"'{text}'" if text.isprintable() and "'" not in text else json.dumps(text, ensure_ascii=False)
