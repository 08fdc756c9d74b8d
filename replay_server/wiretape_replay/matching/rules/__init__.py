"""What a match disregards: a JSON path (ignore) or a pattern in text (mask). Both apply to both sides."""

from wiretape_replay.matching.rules.rule import Rule, RuleKind, Taken
from wiretape_replay.matching.rules.rule_set import RuleSet

__all__ = ["Rule", "RuleKind", "RuleSet", "Taken"]
