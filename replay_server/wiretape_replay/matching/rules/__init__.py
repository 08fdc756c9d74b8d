"""What a match disregards: a JSON path, a pattern in text, a list's order or a query parameter, on both sides."""

from wiretape_replay.matching.rules.rule import Rule, RuleKind, Taken
from wiretape_replay.matching.rules.rule_set import RuleSet

__all__ = ["Rule", "RuleKind", "RuleSet", "Taken"]
