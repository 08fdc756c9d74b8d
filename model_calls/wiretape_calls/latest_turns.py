"""The last turns of a prompt, read from the end of its request.

An agent resends its whole conversation, so reading every request of a long run whole would take minutes.
"""

import json
from collections.abc import Iterator

from wiretape_calls.events import MAX_BODY
from wiretape_calls.reading import prompt_of, read_turns
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Message, Role
from wiretape_protocols.wire.loose import Json, parse, text
from wiretape_store.step import Body, Step

# Each dialect's sign of a tool's result. With its bare quote, none can stand inside a JSON string.
_SIGNS = {
    "openai-chat": (b'"tool"', b'"role":"function"', b'"role": "function"'),
    "openai-responses": (b'_call_output"',),
    "anthropic": (b'"tool_result"',),
    "gemini": (b'"functionResponse"', b'"function_response"'),
    "bedrock-converse": (b'"toolResult"',),
    "ollama": (b'"tool"',),
}
_OBJECT = regex(r'\{\s*"')
_NEXT_ITEM = regex(r"\s*,\s*\{")
_SMALL = 2048
_AFTER_TURNS = 256 * 1024
"""Room for what follows the conversation in a request, such as the list of tools."""


def latest_turns(step: Step, dialect: str, growth: int) -> tuple[Message, ...]:
    """The turns since the model last spoke, at least, if tool results are among them.

    `growth` is a guess at how many of the request's bytes are new.
    """
    body = step.request.body
    if _SMALL < body.size <= MAX_BODY:
        if (sign := _last_sign(body, _SIGNS[dialect], growth + _AFTER_TURNS)) is None:
            return ()
        reach = min(growth, 64 * 1024) + 256
        while reach < sign:
            turns = read_turns(step, list(_turns(body.part(sign - reach, body.size), reach)))
            if any(turn.role is Role.ASSISTANT for turn in turns):
                return turns
            reach *= 4
    prompt = prompt_of(step)
    return prompt.messages if prompt else ()


def _last_sign(body: Body, signs: tuple[bytes, ...], most: int) -> int | None:
    end, size = body.size, 4096
    while end > max(0, body.size - most):
        start = max(0, end - size)
        if (found := max(map(body.part(start, end + 32).rfind, signs))) >= 0:
            return start + found
        end, size = start, size * 2
    return None


def _turns(tail: bytes, sign: int) -> Iterator[Json]:
    """The outermost objects that begin in the tail and look like turns, to the end of the list that holds `sign`."""
    # In Latin-1 an offset in the text is an offset in the bytes.
    source, decoder, end = tail.decode("latin-1"), json.JSONDecoder(), 0
    while (end <= sign or _NEXT_ITEM.match(source, end)) and (found := _OBJECT.search(source, end)):
        try:
            _, end = decoder.raw_decode(source, found.start())
        except ValueError:  # A string that ends with a brace.
            end = found.end()
            continue
        except RecursionError:
            return
        value = parse(tail[found.start() : end])
        if text(value, "role") or text(value, "type").endswith(("_call", "_call_output")):
            yield value
