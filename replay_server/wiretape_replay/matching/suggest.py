"""The narrowest rules that would make a difference go away, if it looks like one that came by itself."""

import re
from dataclasses import replace
from itertools import combinations

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.rules.presets import PRESETS
from wiretape_replay.matching.rules.rule import Rule, RuleKind, Taken
from wiretape_replay.matching.rules.rule_set import RuleSet
from wiretape_store.format.folders import Folder

_TOKEN = regex(r"\d+\.\d+(?!\w)|\w+|\W")
_ID_FIELD = regex(
    r"(?:\b|_)(?:id|nonce|uuid|trace\w*|session|timestamp|ts|time|at|created)\W*$|[a-z](?:Id|At|Time)\W*$"
)
_NAMES_A_THING = regex(
    r"(?i)(?:order|user|customer|account|model|product|item|ticket|invoice|commit|sku)\W*_?(?:id)?\W*$"
)
_CHANGES_BY_ITSELF = regex(r"(?i)\b(?:p[gp]?id|process|time|took|elapsed|duration|in)\b\W{0,3}$")
_UNIT = regex(r" ?(?:ms|s|secs?|seconds)\b")
_LONGEST = 200_000


def suggest(difference: Difference, folders: tuple[Folder, ...]) -> tuple[Rule, ...]:
    """The rules that mend a difference. There are none if any part of it may be a change that someone made."""
    old, new = difference.recorded, difference.received
    if ABSENT in (old, new) or max(len(old), len(new)) > _LONGEST or difference.path.startswith("header "):
        return ()
    if difference.path.startswith("$") and _is_volatile_field(difference.path, old, new):
        return (Rule(RuleKind.IGNORE, re.sub(r"\[\d+\]", "[*]", difference.path)),)
    if not difference.in_text:
        return ()
    rule_set = RuleSet([Rule(RuleKind.MASK, name) for name in PRESETS], folders)

    def masked(rules: tuple[Rule, ...]) -> list[str]:
        return [rule_set.text(text, rule_set.in_order(rules), []) for text in (old, new)]

    present = [rule for name in PRESETS if masked((rule := Rule(RuleKind.MASK, name),)) != [old, new]]
    choices = [rules for count in range(len(present) + 1) for rules in combinations(present, count)]
    texts = [masked(rules) for rules in choices]
    for rules, (ours, theirs) in zip(choices, texts, strict=True):
        if ours == theirs:
            return rules
    options = [(rules, own) for rules, pair in zip(choices, texts, strict=True) if (own := _own_patterns(*pair))]
    rules, own = min(options, key=lambda option: len(option[1]), default=((), ()))
    both = RuleSet((*own, *rules), folders)
    ours, theirs = (both.text(text, both.in_order((*own, *rules)), []) for text in (old, new))
    return (*rules, *own) if ours == theirs else ()


def without_the_volatile(difference: Difference, folders: tuple[Folder, ...]) -> Difference:
    """Mask what changed by itself, so that an excerpt shows what someone changed and not a date before it."""
    if not difference.in_text or max(len(difference.recorded), len(difference.received)) > _LONGEST:
        return difference
    rules = [Rule(RuleKind.MASK, name) for name in PRESETS]
    rule_set = RuleSet(rules, folders)
    taken: tuple[list[Taken], list[Taken]] = ([], [])
    sides = zip((difference.recorded, difference.received), taken, strict=True)
    old, new = (rule_set.text(text, rule_set.in_order(rules), found) for text, found in sides)
    changed_by_itself = taken[0] != taken[1] and len(taken[0]) == len(taken[1])
    return replace(difference, recorded=old, received=new) if old != new and changed_by_itself else difference


def describe(rules: tuple[Rule, ...]) -> str:
    names = [PRESETS[rule.text].looks_like for rule in rules if rule.text in PRESETS]
    what = " and ".join(names) if len(names) == len(rules) else "something that changes by itself"
    return f"That looks like {what}: add {' '.join(map(str, rules))}."


def _is_volatile_field(path: str, old: str, new: str) -> bool:
    if not _ID_FIELD.search(path) or _NAMES_A_THING.search(path):
        return False
    stamp = r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+"
    return all(re.fullmatch(stamp, value) for value in (old, new)) or (
        # A UUID is masked instead, so that an answer can echo it.
        not re.fullmatch(PRESETS["uuid"].pattern, old)
        and all(re.fullmatch(r"[\w-]+", v) and _is_random(v) for v in (old, new))
    )


def _is_random(word: str) -> bool:
    if re.fullmatch(r"[0-9a-f]{6,}", word):
        return True
    return len(word) >= 8 and len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]", word)) >= 3


def _own_patterns(old: str, new: str) -> tuple[Rule, ...]:
    """Where the texts differ only in ids and measurements, a pattern for each with the words that lead up to it."""
    ours, theirs = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(ours) != len(theirs):
        return ()
    patterns = []
    position = 0
    for word, other in zip(ours, theirs, strict=True):
        if word != other:
            lead = re.search(
                r"[A-Za-z]+(?: [A-Za-z]+)?[^\w\n\u2039\u203a]{0,3}\Z", old[max(0, position - 32) : position]
            )
            shape = lead and _shape(lead[0], word, other, old[position + len(word) : position + len(word) + 10])
            if not (lead and shape):
                return ()
            patterns.append(re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", lead[0]) + shape)
        position += len(word)
    return tuple(Rule(RuleKind.MASK, pattern) for pattern in dict.fromkeys(patterns))


def _shape(lead: str, old: str, new: str, following: str) -> str:
    if _NAMES_A_THING.search(lead):
        return ""
    if all(re.fullmatch(r"\d+(?:\.\d+)?", word) for word in (old, new)):
        if all(re.fullmatch(r"1\d{9}(?:\d{3})?(?:\.\d+)?", word) for word in (old, new)):
            return r"(?P<value>1[\d.]{9,})"
        measured = _CHANGES_BY_ITSELF.search(lead) and (re.search(r"(?i)id|process", lead) or _UNIT.match(following))
        return r"(?P<value>[\d.]+)" if measured and ("." in old + new or not lead.rstrip().endswith("in")) else ""
    if len(old) != len(new) or not (_is_random(old) and _is_random(new)):
        return ""
    letters = "[0-9a-f]" if re.fullmatch(r"[0-9a-f]+", old + new) else r"\w"
    return rf"(?P<value>{letters}{{{len(old)}}})\b"
