"""Two runs and their steps, as a comparison sees them. Nothing is read or parsed until it is asked for."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any

from wiretape_calls.reading import read_completion
from wiretape_debugger.diffing import made_up
from wiretape_debugger.diffing.alignment import Period
from wiretape_debugger.diffing.bodies import ComparedBody, as_content, body_content, plain, without_tags
from wiretape_debugger.diffing.comparison import DiffOptions
from wiretape_debugger.diffing.requests import ENDS, RequestSplitter, SplitRequest, WholeRequest
from wiretape_debugger.diffing.tolerating import Tolerator
from wiretape_debugger.forking.results import ResultReader, spliced
from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import provider_at
from wiretape_protocols.providers.call import Completion, Part, PartKind
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.headers import media_type
from wiretape_protocols.wire.urls import Url, parse_url
from wiretape_replay.matching.content import BodyKind, Content, content_of
from wiretape_replay.matching.normaliser import Normaliser
from wiretape_replay.matching.rules import RuleSet
from wiretape_replay.matching.target import Target
from wiretape_store.format.run import Run
from wiretape_store.redaction.placeholders import for_matching
from wiretape_store.step import Body, Ending, Step

_KEPT = 2 * IN_MEMORY
_ID = regex(r"\d+|[0-9a-fA-F-]{16,}|(?=.*\d)(?:[A-Za-z]+[_-]\w+|[\w-]{8,})|[a-z]+_(?=.*[A-Z])\w{12,}|\[redacted.*")
_WORD = regex(rb"\w+")
_TOKEN = regex(rb"[\w/.-]+")


class ComparedRuns:
    """The steps of runs A and B, and what is known only of the two together.

    That is the rules, with both runs' folders; the ids that providers made in either; whether their tags can be
    compared; and what is tolerated.
    """

    def __init__(self, a: Run, b: Run, options: DiffOptions) -> None:
        self.rules = RuleSet(options.rules, a.header.folders + b.header.folders)
        self.masks = RuleSet([rule for rule in options.rules if rule.kind == "mask"], self.rules.folders)
        salts = {(run.header.redaction.salt, run.header.redaction.key_check) for run in (a, b)}
        self.other_salt = len(salts) > 1
        self.room = _KEPT
        self.tolerator = Tolerator(a, b, options.tolerance)
        self._results = ResultReader()
        self._ids: dict[bytes, bytes] = {}
        headers, ignored = (frozenset(map(str.lower, names)) for names in (options.headers, options.ignored_headers))
        self.normaliser = Normaliser(a, self.rules, headers, ignored)
        self.a, self.b = ([ComparedStep(step, _url_of(run, step), self) for step in run.steps] for run in (a, b))

    @cached_property
    def made(self) -> dict[bytes, list["ComparedStep"]]:
        """The ids that providers made, each with the steps that gave it."""
        made: dict[bytes, list[ComparedStep]] = {}
        for each in self.a + self.b:
            if each.completion and each.step.response and each.step.response.body.size <= IN_MEMORY:
                for value in made_up.ids_in_answer(each.step.response.body.read(), each.completion):
                    made.setdefault(value, []).append(each)
        return made

    @cached_property
    def splitter(self) -> RequestSplitter:
        return RequestSplitter(self.rules, self.made, self.tolerator, other_salt=self.other_salt)

    @cached_property
    def _has_parallel_calls(self) -> bool:
        return any(len(each.tool_calls) > 1 for each in self.a + self.b)

    def in_call_order(self, step: Step) -> Step:
        """A model call with the results of each turn in the order of their calls, however the tools finished."""
        carried = self._results.in_step(step) if self._has_parallel_calls else None
        if not (carried and (splices := carried.sorting())):
            return step
        body = Body.of(spliced(step.request.body.read(), splices))
        return replace(step, request=replace(step.request, body=body))

    def one_copy(self, id: bytes) -> bytes:
        """Every later request of a conversation holds the same id."""
        return self._ids.setdefault(id, id)

    def untagged(self, text: str) -> str:
        if not self.other_salt:
            return text
        return made_up.without_tags(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def body(self, content: Content, ids: tuple[bytes, ...] = ()) -> ComparedBody:
        content, tags = without_tags(content) if self.other_salt else (content, [])
        return ComparedBody(content, ids, made_up.pattern_of(tags))


class ComparedStep:
    """One step of either run, with the keys by which it finds its counterpart.

    A fingerprint stands for the stored bytes and costs nothing. A key stands for the value, and needs the body parsed.
    """

    def __init__(self, step: Step, url: Url, runs: ComparedRuns) -> None:
        self.step = step
        self.url = url
        self._runs = runs
        self._request: ComparedBody | None = None

    @cached_property
    def target(self) -> Target:
        target, text = self._runs.normaliser.step_target(self.step).target, self._runs.untagged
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
    def request_fingerprint(self) -> Hashable:
        request = self.step.request
        return self.target, media_type(request.headers), request.body.sha256 or request.body.read()

    @cached_property
    def answer_fingerprint(self) -> Hashable:
        if not (response := self.step.response):
            return self.step.ending
        body = response.body.sha256 or response.body.read()
        return self.target, self.step.ending, response.status, media_type(response.headers), body

    @property
    def request_body(self) -> ComparedBody:
        """Parsed whole, and kept only while there is room."""
        if self._request:
            return self._request
        runs, request = self._runs, self.step.request
        if self._is_model_call:
            data, ids = made_up.without_ids(runs.in_call_order(self.step).request.body.read(), runs.made)
            content = content_of(for_matching(data), request.headers, runs.rules, self.url)
            body = runs.body(content, tuple(map(runs.one_copy, made_up.in_order(ids))))
        else:
            body = runs.body(body_content(request.body, request.headers, runs.rules, self.url))
        if runs.room >= request.body.size:
            runs.room -= request.body.size
            self._request = body = replace(body, content=body.content._replace(taken=()))
        return body

    @cached_property
    def request(self) -> SplitRequest | WholeRequest:
        runs = self._runs
        split = runs.splitter.split(runs.in_call_order(self.step), self.url) if self._is_model_call else None
        return split or WholeRequest(self.request_body, self.url)

    @property
    def _is_model_call(self) -> bool:
        return self.completion is not None and self.step.request.body.size <= IN_MEMORY

    @property
    def provider(self) -> Provider | None:
        """None unless its request holds a conversation."""
        return provider_at(self.url) if self.completion or self.request_body.content.is_model_call else None

    @property
    def request_key(self) -> Hashable:
        return self.target, self.request.key

    @cached_property
    def newest(self) -> Hashable:
        """A key for its newest message, if it is a conversation."""
        return (self.route, self.request.newest) if self.request.newest else None

    @cached_property
    def outline(self) -> tuple[Hashable, bytes] | None:
        """For a model call, keys that noise seldom changes: for its length and answer, and for its last turn."""
        if not (isinstance(self.request, SplitRequest) and self.request.turns):
            return None
        answer, newest = self.answer.content.canonical, exact_json.dumps(self.request.turns[-1].value)
        return (self.route, len(self.request.turns), _plain_words(answer)), _plain_words(newest)

    @cached_property
    def words(self) -> frozenset[int]:
        """A sample, for telling which steps are alike."""
        body = self.request.ends() if isinstance(self.request, SplitRequest) else self.request_body.content.canonical
        text = b" ".join([ascii(self.target[2:4]).encode(), body[:ENDS], body[-ENDS:]])
        return frozenset(map(hash, _WORD.findall(text)))

    @property
    def outcome(self) -> tuple[str, str]:
        """The status and the ending. A client may hang up once the model has finished."""
        step = self.step
        left_late = step.ending is Ending.CLIENT_LEFT and self.completion and self.completion.finish_reason
        return str(step.response.status if step.response else "none"), Ending.COMPLETE if left_late else step.ending

    @property
    def answer(self) -> ComparedBody:
        runs, said = self._runs, self.completion
        if said and (said.parts or said.finish_reason or said.error):
            value = {
                "text": self._masked("".join(part.text for part in said.parts if part.kind is PartKind.TEXT)),
                "tool_calls": [{"name": part.name, "arguments": self.arguments(part.text)} for part in self.tool_calls],
                "media": [part.text for part in said.parts if part.kind is PartKind.MEDIA],
                "finish_reason": said.finish_reason,
                "error": self._masked(said.error),
            }
            return runs.body(as_content(value))
        if not (response := self.step.response):
            return ComparedBody(Content(BodyKind.BYTES, b"", b""))
        return runs.body(body_content(response.body, response.headers, runs.rules, self.url, answer=True))

    @cached_property
    def answer_key(self) -> Hashable:
        return self.outcome, self.answer.content.key

    def arguments(self, text: str) -> Any:
        return plain(content_of(text.encode(errors="backslashreplace") or b"{}", (), self._runs.masks, self.url))

    def _masked(self, text: str) -> str:
        return self._runs.masks.text(text, self._runs.masks.masks_for(self.url), [])


def periods(steps: list[ComparedStep]) -> list[Period]:
    """When each step ran. Those that serve a model's parallel tool calls all ran for the length of that turn."""
    found = [(each.step.started, each.step.last_seen) for each in steps]
    calls = [index for index, each in enumerate(steps) if each.completion]
    for call, following in zip(calls, [*calls[1:], len(steps)], strict=False):
        if len(steps[call].tool_calls) > 1 and (turn := found[call + 1 : following]):
            found[call + 1 : following] = [(turn[0][0], max(end for _, end in turn))] * len(turn)
    return found


def _plain_words(text: bytes) -> bytes:
    """A hash of the words that have neither a digit nor a slash."""
    words = _TOKEN.findall(text[:ENDS] + b" " + text[-ENDS:])
    return sha256(b" ".join(word for word in words if word.isalpha())).digest()


def _url_of(run: Run, step: Step) -> Url:
    try:
        return parse_url(step.request.url)
    except ValueError:
        raise UsageError(
            f'step {step.number} of run "{run.name}" has no valid URL. wiretape edit can mend it'
        ) from None
