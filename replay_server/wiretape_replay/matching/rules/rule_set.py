"""Applying rules to a request."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import VOLATILE_FIELDS
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.json_paths import path_text
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.rules.ignores import IgnorePath
from wiretape_replay.matching.rules.presets import PRESETS, Spans, spans_of
from wiretape_replay.matching.rules.rule import Rule, RuleKind, Taken
from wiretape_store.format.folders import Folder

# AWS's SDKs make one up for each call, to any service.
_IDEMPOTENCY_TOKENS = (("clientRequestToken",), ("ClientRequestToken",))
# An id. A word, a date or a short number may stand in an answer for other reasons.
_MADE_UP = regex(r"(?=.*\d)(?!\d{1,4}[-/:.]\d\d?[-/:.])\S{6,}")
_LONGEST_REMEMBERED = 64 * 1024


class _Mask(NamedTuple):
    spans: Spans
    token: bytes
    """What stands in the place of a masked value."""
    label: str
    echoes: bool | None
    """None for a user's pattern, where the value decides."""


class RuleSet:
    """The rules of one replay, ready to be applied to text and to parsed bodies.

    Each method returns what is left, and adds what it took out to `taken`, in an order that does not depend on how the
    request was spelled. So the lists of two equal requests pair up item by item.
    """

    def __init__(self, rules: Sequence[Rule] = (), folders: tuple[Folder, ...] = ()) -> None:
        """Raises UsageError on a path or a pattern that is none."""
        self.folders = folders
        self._ignores = {rule: IgnorePath(rule.text) for rule in rules if rule.kind is RuleKind.IGNORE}
        masks = [rule for rule in dict.fromkeys(rules) if rule.kind is RuleKind.MASK]
        # A user's own pattern is written against the text as it is, and a folder's name may hold a date.
        masks.sort(
            key=lambda rule: (rule.text in PRESETS, rule.text != "path", rule.text != "uuid", rule.text != "date")
        )
        self._masks = {rule: _compiled(rule, folders) for rule in masks}
        self.masks_for = lru_cache(maxsize=256)(self._masks_covering)
        self.ignores_for = lru_cache(maxsize=256)(self._ignores_covering)
        # Keys, roles and the like come back in every message.
        self._masked = lru_cache(maxsize=8192)(self._mask)

    def __bool__(self) -> bool:
        return bool(self._ignores or self._masks)

    def in_order(self, masks: Collection[Rule]) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._masks if rule in masks)

    def fixed_turns(self, url: Url, turns_field: str) -> int | None:
        """How many turns, from the first, a rule picks out by index. None if the rules need a whole body at once."""
        reaches = [self._ignores[rule].reach(turns_field) for rule in self.ignores_for(url)]
        indices = [reach.turn for reach in reaches if reach.turn is not None]
        # Taking a turn out changes the index that a later rule finds another at.
        shifting = [reach for reach in reaches if reach.removes_turns or reach.turn is not None]
        shifts = indices and len(shifting) > 1 and any(reach.removes_turns for reach in shifting)
        return None if shifts or any(reach.spans_turns for reach in reaches) else max(indices, default=-1) + 1

    def text(self, text: str, masks: tuple[Rule, ...], taken: list[Taken]) -> str:
        if not masks:
            return text
        masked, found = self._masked(text, masks) if len(text) < _LONGEST_REMEMBERED else self._mask(text, masks)
        taken += found
        return masked

    def value(
        self, value: Any, url: Url, taken: list[Taken], *, model_call: bool = False, position: int | None = None
    ) -> Any:
        """For parsed JSON, or the fields of a form. It is changed in place.

        With `position`, it is a request cut down to the one turn that stands there.
        """
        if isinstance(value, dict):
            for keys in _IDEMPOTENCY_TOKENS + VOLATILE_FIELDS if model_call else _IDEMPOTENCY_TOKENS:
                if keys[0] in value and _remove(value, keys, f"the default for {path_text(keys)}", taken):
                    value = {key: item for key, item in value.items() if key != keys[0] or item != {}}
        for rule in self.ignores_for(url):
            places = set(self._ignores[rule].select(value, position))
            # From the back, so that taking an item out of a list moves none that is yet to go.
            for place in sorted(places, key=lambda place: [(type(key) is str, key) for key in place], reverse=True):
                if not place:
                    taken.append(Taken(str(rule), _as_text(value)))
                    return None
                _remove(value, place, str(rule), taken)
        masks = self.masks_for(url)
        return self._strings(value, masks, taken) if masks else value

    def _masks_covering(self, url: Url) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._masks if rule.covers(url))

    def _ignores_covering(self, url: Url) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._ignores if rule.covers(url))

    def _strings(self, value: Any, masks: tuple[Rule, ...], taken: list[Taken]) -> Any:
        if isinstance(value, str):
            return self.text(value, masks, taken)
        if isinstance(value, list):
            return [self._strings(item, masks, taken) for item in value]
        if not isinstance(value, dict):
            return value
        keys = sorted([(*self._masked(key, masks), key) for key in value], key=_by_name)
        if len({name for name, _, _ in keys}) < len(keys):  # Masking them would make one key of two.
            keys = [(key, (), key) for _, _, key in keys]
        masked = {}
        for name, found, key in keys:
            taken += found
            masked[name] = self._strings(value[key], masks, taken)
        return masked

    def _mask(self, text: str, masks: tuple[Rule, ...]) -> tuple[str, tuple[Taken, ...]]:
        data = text.encode(errors="surrogatepass")
        taken: list[Taken] = []
        for rule in masks:
            spans, token, label, echoes = self._masks[rule]
            parts, done = [], 0
            for start, end in spans(data):
                value = data[start:end].decode(errors="replace")
                taken.append(Taken(label, value, True, bool(_MADE_UP.fullmatch(value)) if echoes is None else echoes))
                parts += [data[done:start], token]
                done = end
            if parts:
                data = b"".join([*parts, data[done:]])
        return (data.decode(errors="surrogatepass") if taken else text), tuple(taken)


def _by_name(key: tuple[str, object, str]) -> tuple[str, str]:
    return key[0], key[2]


def _compiled(rule: Rule, folders: tuple[Folder, ...]) -> _Mask:
    preset = PRESETS.get(rule.text)
    token = f"\u2039{rule.text if preset else 'masked'}\u203a".encode()
    return _Mask(spans_of(rule.text, folders), token, str(rule), preset.echoes if preset else None)


def _remove(value: Any, place: Sequence[str | int], rule: str, taken: list[Taken]) -> bool:
    with suppress(LookupError, TypeError, AttributeError):
        for key in place[:-1]:
            value = value[key]
        taken.append(Taken(rule, _as_text(value.pop(place[-1]))))
        return True
    return False


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value).decode()
