"""Version 2 of the rules, which new runs are redacted by."""

from wiretape_store.redaction.rules.first import SHAPES, First
from wiretape_store.redaction.rules.rulebook import Shape, Verdict
from wiretape_store.redaction.rules.second.cards import verdict_on_card


def _counting(card: Shape) -> Shape:
    def judge(text: bytes, start: int, end: int) -> Verdict:
        return card.judge(text, start, end) and verdict_on_card(text[start:end])

    return card._replace(judge=judge)


class Second(First):
    """Only what is plainly a credential is exempt from matching."""

    shapes = tuple(_counting(shape) if shape.rule == "credit_card" else shape for shape in SHAPES)
