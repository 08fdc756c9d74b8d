"""Addresses that a model made up for its code. They are no one's, and the code fails with a placeholder in it."""

from collections.abc import Iterator, Sequence

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, PartKind
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import loose
from wiretape_protocols.wire.events import read_events
from wiretape_protocols.wire.headers import Headers

_BRINGS_IN_MORE = frozenset(
    "web_search_options search_parameters mcp_servers data_sources plugins documents prompt conversation "  # noqa: SIM905
    "cachedContent cached_content".split()
)
_SEARCHES = regex(r"search|sonar|:online|compound")
_AGENTS_OWN_TOOL = regex(r"$|function|custom|namespace|local_shell|shell|apply_patch|bash|text_editor|computer|memory")
_DECLARES_A_TOOL = frozenset(
    {"type", "name", "functionDeclarations", "function_declarations", "toolSpec", "cachePoint"}
)
_FENCE = regex(r"(?m)^[ \t>]*(?:```|~~~)")


def may_know_more(provider: Provider, request: bytes, *, is_first: bool) -> bool:
    """Whether a model could have an address from somewhere that the run has not read: a search, a file or an image."""
    fields, turns = provider.split(loose.fields(loose.parse(request)))
    if _BRINGS_IN_MORE.intersection(fields) or _SEARCHES.search(provider.read_model(fields)):
        return True
    tools = map(loose.fields, loose.items(fields, "tools") + loose.items(fields, "toolConfig", "tools"))
    if not all(
        _DECLARES_A_TOOL.intersection(tool) and _AGENTS_OWN_TOOL.match(loose.text(tool, "type")) for tool in tools
    ):
        return True
    parts = (each for turn in turns for part in provider.read_turn(turn, ()).parts for each in (part, *part.attached))
    has_unread = any(part.kind is PartKind.MEDIA or part.by_provider for part in parts)
    return has_unread or (is_first and bool(provider.previous_answer_id(fields)))


def code_in(provider: Provider, answer: Sequence[bytes], headers: Headers) -> str:
    """The arguments of an answer's tool calls, and its fenced code. The answer is one body, or a socket's messages."""
    events = [event for data in answer for _, event in read_events(data, headers)[0]]
    completion = provider.read_completion(events)
    return "" if any(part.by_provider for part in completion.parts) else "\n".join(_code(completion))


def _code(completion: Completion) -> Iterator[str]:
    for part in completion.parts:
        if part.kind is PartKind.TOOL_CALL:
            yield part.text
        elif part.kind is PartKind.TEXT:
            yield from _FENCE.split(part.text)[1::2]
