"""Reading the turns of a prompt. An agent resends its whole conversation, so a turn is read once and remembered."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import orjson

from wiretape_protocols.providers.call import Message, Place

type TurnReader = Callable[[Any, Place], Message]

_REMEMBERED = 4096
_LARGEST = 8 * 1024
"""A turn costs much the same to read whatever its size, so a larger one is not worth the room."""


def messages_of(turns: Iterable[tuple[Any, Place]], read: TurnReader) -> tuple[Message, ...]:
    return tuple([_message(turn, place, read) for turn, place in turns])


def _message(turn: Any, place: Place, read: TurnReader) -> Message:
    try:
        spelled = orjson.dumps(turn)
    except orjson.JSONEncodeError:
        return read(turn, place)
    # As text, because orjson's bytes hold on to a buffer many times their size.
    return _remembered(spelled.decode(), place, read) if len(spelled) <= _LARGEST else read(turn, place)


@lru_cache(maxsize=_REMEMBERED)
def _remembered(spelled: str, place: Place, read: TurnReader) -> Message:
    return read(orjson.loads(spelled), place)
