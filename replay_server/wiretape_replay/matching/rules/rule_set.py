"""Applying rules to a request."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.json_paths import path_text, selector
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.rules.presets import PRESETS, spans_of
from wiretape_replay.matching.rules.rule import Kind, Rule, Taken
from wiretape_store.format.folders import Folder

# Fields that cannot change the answer. Most are known for that only in a call to a model.
_ALWAYS_IGNORED = (("clientRequestToken",), ("ClientRequestToken",))
_IGNORED_FOR_MODELS = (
    ("prompt_cache_key",),
    ("prompt_cache_retention",),
    ("client_metadata",),
    ("safety_identifier",),
    ("metadata", "user_id"),
    ("requestMetadata",),
)
_OF_A_MODEL_CALL = frozenset({"model", "messages", "input", "contents"})


class RuleSet:
    def __init__(self, rules: Sequence[Rule] = (), folders: tuple[Folder, ...] = ()) -> None:
        self.folders = folders
        self._rules = list(dict.fromkeys(rules))
        self._selectors = {rule: selector(rule.text) for rule in self._rules if rule.kind is Kind.IGNORE}
        masks = [rule for rule in self._rules if rule.kind is Kind.MASK]
        # A user's own pattern is written against the text as it is, and a folder's name may hold a date.
        masks.sort(
            key=lambda rule: (rule.text in PRESETS, rule.text != "path", rule.text != "uuid", rule.text != "date")
        )
        self._masks = {rule: spans_of(rule.text, folders) for rule in masks}
        # A conversation brings the same strings in every call.
        self._masked = lru_cache(maxsize=8192)(self._mask)

    def masks_for(self, url: Url) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._masks if rule.covers(url))

    def in_order(self, masks: Collection[Rule]) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._masks if rule in masks)

    def text(self, text: str, masks: tuple[Rule, ...], taken: list[Taken]) -> str:
        if not masks:
            return text
        masked, found = self._masked(text, masks) if len(text) < 65536 else self._mask(text, masks)
        taken += found
        return masked

    def value(self, value: Any, url: Url, taken: list[Taken]) -> Any:
        """For parsed JSON, or the fields of a form. It is changed in place."""
        if isinstance(value, dict):
            defaults = _ALWAYS_IGNORED + (() if _OF_A_MODEL_CALL.isdisjoint(value) else _IGNORED_FOR_MODELS)
            for keys in defaults:
                if keys[0] in value and _remove(value, keys, f"the default for {path_text(keys)}", taken):
                    value = {key: item for key, item in value.items() if key != keys[0] or item != {}}
        for rule, select in self._selectors.items():
            places = select(value) if rule.covers(url) else []
            # From the back, so that taking an item out of a list moves none that is yet to go.
            for place in sorted(set(places), key=lambda place: [(str(type(key)), key) for key in place], reverse=True):
                if not place:
                    taken.append(Taken(str(rule), _as_text(value)))
                    return None
                _remove(value, place, str(rule), taken)
        masks = self.masks_for(url)
        return self._strings(value, masks, taken) if masks else value

    def _strings(self, value: Any, masks: tuple[Rule, ...], taken: list[Taken]) -> Any:
        if isinstance(value, str):
            return self.text(value, masks, taken)
        if isinstance(value, list):
            return [self._strings(item, masks, taken) for item in value]
        if not isinstance(value, dict):
            return value
        # What is taken out of two sides is paired up, so it must come in one order however they are spelled.
        items = sorted((self.text(key, masks, []), key) for key in value)
        distinct = len({name for name, _ in items}) == len(items)
        return {
            self.text(key, masks, taken) if distinct else key: self._strings(value[key], masks, taken)
            for _, key in items
        }

    def _mask(self, text: str, masks: tuple[Rule, ...]) -> tuple[str, tuple[Taken, ...]]:
        data = text.encode(errors="surrogatepass")
        taken: list[Taken] = []
        for rule in masks:
            preset = PRESETS.get(rule.text)
            token = f"\u2039{rule.text if preset else 'masked'}\u203a".encode()
            parts, done = [], 0
            for start, end in self._masks[rule](data):
                value = data[start:end].decode(errors="replace")
                taken.append(Taken(str(rule), value, True, preset.echoes if preset else _is_made_up(value)))
                parts += [data[done:start], token]
                done = end
            data = b"".join([*parts, data[done:]])
        return (data.decode(errors="surrogatepass") if taken else text), tuple(taken)


def _is_made_up(value: str) -> bool:
    """An id. A word, a date or a short number may stand in an answer for other reasons."""
    return bool(re.fullmatch(r"(?=.*\d)(?!\d{1,4}[-/:.]\d\d?[-/:.])\S{6,}", value))


def _remove(value: Any, place: Sequence[str | int], rule: str, taken: list[Taken]) -> bool:
    with suppress(LookupError, TypeError, AttributeError):
        for key in place[:-1]:
            value = value[key]
        taken.append(Taken(rule, _as_text(value.pop(place[-1]))))
        return True
    return False


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value).decode()
