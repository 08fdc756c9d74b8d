"""Where a conversation's tool results stand, and which of today's answers the same call as a recorded one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Part, PartKind, Role
from wiretape_protocols.providers.provider import Provider

# How agents that use no tool-calling API open the turn in which they report what a command did.
_OBSERVATION = regex(
    r"(?i)\s*(?:Call id: \S+\s+)?(?:(?:observation|(?:tool|function|command|execution) (?:output|result)s?):"
    r"|<(?:returncode|observation|(?:tool|function)_(?:response|result|output)s?)>|exitcode: \d)"
)


def results_in(provider: Provider, turns: Sequence[Any], index: int) -> list[Part]:
    """The results of the agent's own tools in one turn. Places are within it, and are empty for the whole turn."""
    message = provider.read_turn(turns[index], ())
    results = [part for part in message.parts if part.kind is PartKind.TOOL_RESULT and not part.by_provider]
    if results or message.role is not Role.USER or not (index and message.parts):
        return results
    first = message.parts[0]
    is_observation = first.kind is PartKind.TEXT and _OBSERVATION.match(first.text)
    if is_observation and provider.read_turn(turns[index - 1], ()).role is Role.ASSISTANT:
        return [replace(first, kind=PartKind.TOOL_RESULT, place=())]
    return []


def by_call_id(
    places: Iterable[int], size: int, recorded: Callable[[int], str], received: Callable[[int], str]
) -> dict[int, int]:
    """Pair the items of two lists of one size: for each of these places in the first, its partner's in the second.

    The functions give the id of the call that an item is the result of, or an empty string. An item's partner stands in
    the same place, except among neighbours that answer the same calls in another order.
    """
    partners: dict[int, int] = {}
    for place in places:
        if place in partners:
            continue
        start, end = place, place + 1
        if recorded(place) and received(place) and recorded(place) != received(place):
            while start and recorded(start - 1) and received(start - 1):
                start -= 1
            while end < size and recorded(end) and received(end):
                end += 1
            ours, theirs = ({id_at(at): at for at in range(start, end)} for id_at in (recorded, received))
            if len(ours) == end - start and ours.keys() == theirs.keys():
                partners |= {at: theirs[id] for id, at in ours.items()}
        partners.setdefault(place, place)
    return partners
