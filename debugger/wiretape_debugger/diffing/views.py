"""A step as a comparison sees it. Nothing is read or parsed until it is asked for."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from wiretape_calls.reading import read_completion
from wiretape_debugger.diffing import made_up
from wiretape_debugger.diffing.alignment import Period
from wiretape_debugger.diffing.bodies import as_content, body_content, plain
from wiretape_debugger.diffing.comparison import DiffOptions
from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Part, PartKind
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.headers import media_type
from wiretape_protocols.wire.urls import Url, parse_url
from wiretape_replay.matching.content import Content, Kind, content_of
from wiretape_replay.matching.normaliser import Normaliser
from wiretape_replay.matching.rules import RuleSet
from wiretape_replay.matching.target import Target
from wiretape_store.format.run import Run
from wiretape_store.step import Ending, Step

_CONVERSATIONS = ("messages", "input", "contents")
_KEPT = 2 * IN_MEMORY
_ID = regex(r"\d+|[0-9a-fA-F-]{16,}|(?=.*\d)(?:[A-Za-z]+[_-]\w+|[\w-]{8,})|[a-z]+_(?=.*[A-Z])\w{12,}|\[redacted.*")
_WORD = regex(rb"\w+")
_ENDS = 2048


@dataclass(frozen=True, slots=True)
class Seen:
    """A body without what was made up in it."""

    content: Content
    ids: tuple[bytes, ...] = ()
    tags: tuple[int, ...] = ()
    """Which of its tags are equal, where the tags themselves cannot be compared."""


@dataclass(frozen=True, slots=True)
class Sent:
    """What is kept of every request that was parsed, so that one equal to its counterpart is not parsed again."""

    body: bytes
    """The key of its content."""
    newest: Hashable
    """Stands for its newest message, if it is a conversation."""
    ids: tuple[bytes, ...]
    tags: tuple[int, ...]


class Views:
    """The steps of both runs, and what is known only of the two together."""

    def __init__(self, a: Run, b: Run, options: DiffOptions) -> None:
        self.rules = RuleSet(options.rules, a.header.folders + b.header.folders)
        self.masks = RuleSet([rule for rule in options.rules if rule.kind == "mask"], self.rules.folders)
        salts = {(run.header.redaction.salt, run.header.redaction.key_check) for run in (a, b)}
        self.other_salt = len(salts) > 1
        self.room = _KEPT
        self._ids: dict[bytes, bytes] = {}
        headers, ignored = (frozenset(map(str.lower, names)) for names in (options.headers, options.ignored_headers))
        self.normaliser = Normaliser(a, self.rules, headers, ignored)
        self.a, self.b = ([View(step, _url_of(run, step), self) for step in run.steps] for run in (a, b))

    @cached_property
    def made(self) -> dict[bytes, list["View"]]:
        """The ids that providers made, each with the steps that gave it."""
        made: dict[bytes, list[View]] = {}
        for view in self.a + self.b:
            if view.completion and view.step.response and view.step.response.body.size <= IN_MEMORY:
                for value in made_up.ids_in_answer(view.step.response.body.read(), view.completion):
                    made.setdefault(value, []).append(view)
        return made

    def one_copy(self, id: bytes) -> bytes:
        """Every later request of a conversation holds the same id."""
        return self._ids.setdefault(id, id)

    def untagged(self, text: str) -> str:
        if not self.other_salt:
            return text
        return made_up.without_tags(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def seen(self, content: Content, ids: tuple[bytes, ...] = ()) -> Seen:
        if not (self.other_salt and (tags := made_up.tags_in(content.canonical))):
            return Seen(content, ids)
        data = made_up.without_tags(content.canonical)
        value = data if content.kind is Kind.BYTES else content.value
        with suppress(ValueError):  # Keys that differ only in their tags become one key.
            value = data if content.kind is Kind.BYTES else exact_json.loads(data)
            content = Content(content.kind, value, data if content.kind is Kind.BYTES else exact_json.dumps(value))
        return Seen(content, ids, made_up.pattern_of(tags))


class View:
    def __init__(self, step: Step, url: Url, views: Views) -> None:
        self.step = step
        self.url = url
        self._views = views
        self._request: Seen | None = None

    @cached_property
    def target(self) -> Target:
        target, text = self._views.normaliser.step_target(self.step).target, self._views.untagged
        query, headers = (tuple((name, text(value)) for name, value in part) for part in (target.query, target.headers))
        return target._replace(path=text(target.path), query=query, headers=headers)

    @property
    def label(self) -> str:
        return f"{self.step.request.method} {self.url.authority}{self.url.path}"

    @cached_property
    def route(self) -> str:
        """The method, the host and the path, without ids."""
        path = "/".join("{id}" if _ID.fullmatch(part) else part for part in self.target.path.split("/"))
        return f"{self.target.method} {self.url.host}{path}"

    @cached_property
    def completion(self) -> Completion | None:
        return read_completion(self.step)

    @property
    def tool_calls(self) -> list[Part]:
        return [part for part in self.completion.parts if part.kind is PartKind.TOOL_CALL] if self.completion else []

    @cached_property
    def request_address(self) -> Hashable:
        request = self.step.request
        return self.target, media_type(request.headers), request.body.sha256 or request.body.read()

    @cached_property
    def answer_address(self) -> Hashable:
        if not (response := self.step.response):
            return self.step.ending
        body = response.body.sha256 or response.body.read()
        return self.target, self.step.ending, response.status, media_type(response.headers), body

    @property
    def request(self) -> Seen:
        """Kept only while there is room: the requests of a conversation add up to the square of its length."""
        if self._request:
            return self._request
        views, request = self._views, self.step.request
        if self.completion and request.body.size <= IN_MEMORY:
            body, ids = made_up.without_ids(request.body.read(), views.made)
            seen = views.seen(content_of(body, request.headers, views.rules, self.url), ids)
        else:
            seen = views.seen(body_content(request.body, request.headers, views.rules, self.url))
        if views.room >= request.body.size:
            views.room -= request.body.size
            self._request = seen = replace(seen, content=seen.content._replace(taken=()))
        return seen

    @cached_property
    def sent(self) -> Sent:
        seen = self.request
        value = seen.content.value
        lists = [value.get(name) for name in _CONVERSATIONS] if isinstance(value, dict) else []
        newest = next(((self.route, hash(exact_json.dumps(x[-1]))) for x in lists if x and isinstance(x, list)), None)
        return Sent(seen.content.key, newest, tuple(map(self._views.one_copy, seen.ids)), seen.tags)

    @property
    def request_key(self) -> Hashable:
        return self.target, self.sent.body

    @cached_property
    def words(self) -> frozenset[int]:
        """A sample, for telling which steps are alike."""
        body = self.request.content.canonical
        text = b" ".join([ascii(self.target[2:4]).encode(), body[:_ENDS], body[-_ENDS:]])
        return frozenset(map(hash, _WORD.findall(text)))

    @property
    def outcome(self) -> tuple[str, str]:
        """The status and the ending. A client may hang up once the model has finished."""
        step = self.step
        left_late = step.ending is Ending.CLIENT_LEFT and self.completion and self.completion.finish_reason
        return str(step.response.status if step.response else "none"), Ending.COMPLETE if left_late else step.ending

    @property
    def answer(self) -> Seen:
        views, said = self._views, self.completion
        if said and (said.parts or said.finish_reason or said.error):
            value = {
                "text": self._masked("".join(part.text for part in said.parts if part.kind is PartKind.TEXT)),
                "tool_calls": [{"name": part.name, "arguments": self.arguments(part.text)} for part in self.tool_calls],
                "media": [part.text for part in said.parts if part.kind is PartKind.MEDIA],
                "finish_reason": said.finish_reason,
                "error": self._masked(said.error),
            }
            return views.seen(as_content(value))
        if not (response := self.step.response):
            return Seen(Content(Kind.BYTES, b"", b""))
        return views.seen(body_content(response.body, response.headers, views.rules, self.url, answer=True))

    @cached_property
    def answer_key(self) -> Hashable:
        return self.outcome, self.answer.content.key

    def arguments(self, text: str) -> Any:
        return plain(content_of(text.encode(errors="backslashreplace") or b"{}", (), self._views.masks, self.url))

    def _masked(self, text: str) -> str:
        return self._views.masks.text(text, self._views.masks.masks_for(self.url), [])


def periods(views: list[View]) -> list[Period]:
    """When each step ran. Those that serve a model's parallel tool calls all ran for the length of that turn."""
    found = [(view.step.started, view.step.last_seen) for view in views]
    calls = [index for index, view in enumerate(views) if view.completion]
    for call, following in zip(calls, [*calls[1:], len(views)], strict=False):
        if len(views[call].tool_calls) > 1 and (turn := found[call + 1 : following]):
            found[call + 1 : following] = [(turn[0][0], max(end for _, end in turn))] * len(turn)
    return found


def _url_of(run: Run, step: Step) -> Url:
    try:
        return parse_url(step.request.url)
    except ValueError:
        raise UsageError(
            f'step {step.number} of run "{run.name}" has no valid URL. wiretape edit can mend it'
        ) from None
