"""Reading the gitleaks configuration that `redact-rules` names into what a run keeps of it."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from wiretape.console import say
from wiretape.settings.toml_files import read_text, read_toml
from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import MIB
from wiretape_protocols.printable import counted
from wiretape_store.redaction.team_rules import TeamRules

_NAMED_AT_MOST = 5
_KINDS = {str: "some text", list: "a list of texts", int: "a whole number", float: "a number"}
_OF_A_RULE = {"id": str, "regex": str, "secretGroup": int, "entropy": float, "keywords": list}
_OF_AN_ALLOWLIST: dict[str, type] = {"regexes": list, "stopwords": list, "regexTarget": str, "condition": str}


class _Table:
    """A table of the file. gitleaks takes its keys in any case."""

    def __init__(self, content: object, place: str) -> None:
        if not isinstance(content, dict):
            raise UsageError(f"{place} must be a table")
        self.place = place
        self._content = {key.lower(): value for key, value in content.items()}

    def get(self, key: str) -> Any:
        return self._content.get(key.lower())

    def tables(self, *keys: str) -> list["_Table"]:
        found = [(key, value) for key in keys if (value := self.get(key)) is not None]
        listed = [(key, value if isinstance(value, list) else [value]) for key, value in found]
        return [_Table(each, f"{self.place}, {key} {at}") for key, all_ in listed for at, each in enumerate(all_, 1)]

    def values(self, kinds: dict[str, type]) -> dict[str, Any]:
        found = {key: value for key in kinds if (value := self.get(key))}
        for key, value in found.items():
            fits = isinstance(value, int | float if kinds[key] is float else kinds[key])
            if not fits or (isinstance(value, list) and not all(isinstance(each, str) for each in value)):
                raise UsageError(f"{self.place}: {key} must be {_KINDS[kinds[key]]}")
        return found


def kept_rules(file: Path) -> str:
    return _kept(file, read_text(file, MIB))


@lru_cache(maxsize=8)
def _kept(file: Path, content: str) -> str:
    """What cannot apply to traffic is left out, and said once."""
    top = _Table(read_toml(file, content), str(file))
    for extend in top.tables("extend"):
        if extend.get("path") or extend.get("url"):
            raise UsageError(f"{file}: [extend] with a path or a url is not supported. Copy those rules into this file")
        if extend.get("useDefault"):
            say(f"{file}: gitleaks' default rules are not loaded. wiretape's own apply in their place")
    shared = top.tables("allowlist", "allowlists")
    rules, for_paths = [], []
    for table in top.tables("rules"):
        rule = table.values(_OF_A_RULE)
        if "id" not in rule:
            raise UsageError(f"{table.place} has no id")
        if table.get("path"):
            for_paths.append(rule["id"])
        elif "regex" in rule:
            own = table.tables("allowlist", "allowlists")
            own += [each for each in shared if rule["id"] in each.values({"targetRules": list}).get("targetRules", ())]
            rules.append(rule | ({"allowlists": kept} if (kept := _allowlists(own)) else {}))
            if table.get("required"):
                say(f"{file}: the rule {rule['id']} applies by itself, since `required` is not supported")
        elif not top.get("extend"):
            raise UsageError(f"{file}: the rule {rule['id']} has no regex")
    if for_paths:
        names = ", ".join(for_paths[:_NAMED_AT_MOST]) + (", …" if len(for_paths) > _NAMED_AT_MOST else "")
        say(f"{file}: left out {counted(len(for_paths), 'rule')} with a path, since traffic has no file names: {names}")
    if not (rules or for_paths or top.get("extend")):
        raise UsageError(f"{file} has no [[rules]], so it is not a gitleaks configuration")
    configuration = {
        "rules": rules,
        "allowlists": _allowlists([each for each in shared if not each.get("targetRules")]),
    }
    TeamRules(configuration)  # A pattern is refused now, and not in the middle of a recording.
    return json.dumps(configuration, separators=(",", ":"), ensure_ascii=False)


def _allowlists(tables: list[_Table]) -> list[dict[str, Any]]:
    """Traffic has no paths or commits, so a list that needs one never applies."""
    kept = []
    for table in tables:
        values = table.values(_OF_AN_ALLOWLIST)
        if values.get("regexTarget", "secret") not in ("secret", "match", "line"):
            raise UsageError(f"{table.place}: regexTarget must be secret, match or line")
        condition = values.pop("condition", "OR").upper()
        if condition not in ("AND", "&&", "OR", "||"):
            raise UsageError(f"{table.place}: condition must be AND or OR")
        needs_all = condition in ("AND", "&&")
        if values.keys() & {"regexes", "stopwords"} and not (
            needs_all and (table.get("paths") or table.get("commits"))
        ):
            kept.append(values | ({"condition": "AND"} if needs_all else {}))
    return kept
