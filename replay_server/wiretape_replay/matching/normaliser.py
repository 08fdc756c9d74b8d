"""Bringing a request and a recorded step into the same form, so that they can be compared."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, unquote

from wiretape_protocols.limits import IN_MEMORY, Limits
from wiretape_protocols.providers import turns_field_at
from wiretape_protocols.wire.headers import Headers, without
from wiretape_protocols.wire.json_depth import DepthLimit
from wiretape_protocols.wire.json_members import Split
from wiretape_protocols.wire.urls import Url, parse_url
from wiretape_replay.matching.canonical import BodyCanonicaliser, CanonicalBody, CanonicalPart, ReceivedBody
from wiretape_replay.matching.content import Content, content_of
from wiretape_replay.matching.header_roles import COUNTING_HEADERS, FILTERABLE, counts_by_its_name
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.rules import RuleSet, Taken
from wiretape_replay.matching.stand_ins import Parameters, StandIns, recorded_parameters, with_dummies_replaced
from wiretape_replay.matching.target import OtherHeaders, Target, other_headers, target_of
from wiretape_replay.tap.request import Head
from wiretape_store.errors import Damage
from wiretape_store.format.run import Run
from wiretape_store.redaction import Redactor, placeholders
from wiretape_store.redaction.editing import Found, apply
from wiretape_store.redaction.placeholders import Placeholders
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS, is_credential_header
from wiretape_store.step import Origin, Step

_DEFAULT_DEPTH = Limits().json_depth
_OF_THE_SDK = frozenset({"anthropic-version", "anthropic-beta", "openai-beta", "x-github-api-version"})


class MaskedTarget(NamedTuple):
    """A request's target, what masks took out of its URL, and the rest of its head."""

    target: Target
    masked: tuple[Taken, ...]
    other_headers: OtherHeaders


class NormalRequest(NamedTuple):
    """One of today's requests, in the form in which it is compared with the steps of one run."""

    head: Head
    target: Target
    masked_in_url: tuple[Taken, ...]
    other_headers: OtherHeaders
    body: ReceivedBody
    """Of a body that is too large to keep, only the start is there."""

    def masked(self) -> Iterator[Taken]:
        return chain(self.masked_in_url, self.body.canonical.masked())


class Normaliser:
    """Puts requests into the form that one run compares them in.

    A request is redacted as the run was, and then both sides lose what the rules disregard. The result has two halves:
    the `Target`, which is the method, the URL and the headers that count, and the `CanonicalBody`. A `Content` is a
    body parsed whole, which is slow for a conversation and serves only to say where two differ.
    """

    def __init__(
        self,
        run: Run,
        rules: RuleSet,
        counting: frozenset[str],
        ignored_headers: frozenset[str],
        json_depth: int = _DEFAULT_DEPTH,
    ) -> None:
        policy = run.header.redaction
        self.redactor = Redactor(policy, made=Placeholders(policy, for_replay=True))
        self.rules = rules
        self._target = lru_cache(maxsize=512)(self._target_of_head)
        self.target = lru_cache(maxsize=8)(self._target_without_length)
        """Of one of today's heads."""
        self._run = run
        self._counting = COUNTING_HEADERS | counting
        self._written: set[str] | None = None
        """The names of all headers, in a run that may lack some because wiretape did not record it."""
        if run.steps and all(step.origin in (Origin.EDITED, Origin.IMPORTED) for step in run.steps):
            self._written = {name.lower() for step in run.steps for name, _ in step.request.headers}
            if any(step.origin is Origin.IMPORTED for step in run.steps):
                self._counting -= FILTERABLE - self._written - counting
            if all(step.origin is Origin.EDITED for step in run.steps):
                # Whoever writes a run by hand cannot know which version headers an SDK will send.
                ignored_headers |= _OF_THE_SDK - self._written - counting
        # The length is new in each call, and would keep the caches of targets from ever being hit.
        self._ignored_length = frozenset({"content-length"}) - counting
        self._ignored_headers = ignored_headers | self._ignored_length
        self._parameters: Parameters | None = None
        self.stand_ins = StandIns(run)
        self._masked_target = lru_cache(maxsize=1024)(self._work_out_target)
        self._depth = DepthLimit(json_depth)
        self._canonicalisers: dict[object, BodyCanonicaliser] = {}

    # Today's requests

    def request(self, head: Head, body: bytes, large: LargeBody | None = None) -> NormalRequest:
        """Raises NestsTooDeep."""
        self._learn_scrubbed(head)
        target = self.target(head)  # First, since the headers show which values in the body are credentials.
        if large:
            return NormalRequest(head, *target, ReceivedBody(CanonicalBody(large.key(), ()), large.start, []))
        return NormalRequest(head, *target, self._canonicaliser(head.url).received(head, body))

    def shown_url(self, head: Head) -> str:
        return placeholders.without_numbers(self.redactor.url(str(head.url)))

    def content(self, head: Head, redacted: bytes) -> Content:
        """For a body, or for one message of a two-way step."""
        return content_of(redacted, () if head.is_websocket else head.headers, self.rules, head.url, head.method)

    def redacted_message(self, head: Head, data: bytes) -> bytes:
        ends = (lambda _: iter([len(data)])) if head.is_websocket else None
        scan = self.redactor.scan(head.headers, response=False, message_ends=ends)
        return apply(data, scan.scan(data, True)[1]) if scan else data

    def credentials(self, head: Head) -> set[bytes]:
        """The secrets in a request's own headers and URL, however short."""
        found: list[Found] = []
        self.redactor.headers(head.headers, found)
        self.redactor.url(str(head.url), found)
        doubtful = (value for name, value in parse_qsl(head.url.query[1:]) if name.lower() in DOUBTFUL_PARAMETERS)
        return {item.value for item in found if not item.tagged} | {value.encode() for value in doubtful}

    # What does not count in a head, for a request that has matched a step

    def query_rules_needed(self, step: Step, head: Head) -> set[str]:
        """The `--ignore-query` rules without which the two would have differed."""
        if not (rules := self.rules.ignored_query(head.url)):
            return set()
        ours, theirs = (
            parse_qs(parse_url(url).query[1:], keep_blank_values=True)
            for url in (placeholders.without_numbers(step.request.url), self.shown_url(head))
        )
        return {str(rule) for name, rule in rules.items() if ours.get(name) != theirs.get(name)}

    def masked_in_headers(self, step: Step, head: Head) -> tuple[list[Taken], list[Taken]]:
        """What masks take out of the headers that differ in nothing else, such as a correlation id: then, and now."""
        recorded: list[Taken] = []
        received: list[Taken] = []
        if masks := self.rules.masks_for(head.url):
            before = {name.lower(): value for name, value in step.request.headers}
            for name, new in head.headers:
                if (old := before.get(name.lower(), new)) != new and not is_credential_header(name):
                    ours: list[Taken] = []
                    theirs: list[Taken] = []
                    if self.rules.text(old, masks, ours) == self.rules.text(new, masks, theirs):
                        recorded += ours
                        received += theirs
        return recorded, received

    # Recorded steps

    def step_target(self, step: Step) -> MaskedTarget:
        request = step.request
        try:
            return self._masked_target(request.method, request.url, without(request.headers, self._ignored_headers))
        except ValueError:
            raise Damage(f'run "{self._run.name}" is damaged at step {step.number}: its URL is not one') from None

    def secret_rules(self, step: Step) -> list[bytes]:
        """The rules that took secrets out of a step's request. `credential` is for one that has no shape of its own."""
        rules = [match[1] for match in placeholders.ANY.finditer(step.request.body.read())]
        return rules if self._may_hold_shapeless_secrets else [rule for rule in rules if rule != b"credential"]

    @cached_property
    def _may_hold_shapeless_secrets(self) -> bool:
        """A key that a header showed first has that placeholder in a body too, but is logged there by its shape."""
        logged = (entry for step in self._run.steps for entry in step.redactions if entry.rule == "credential")
        in_a_body = (entry.place.startswith("request") and "request header" not in entry.place for entry in logged)
        return 1 in self.redactor.policy.rules or any(in_a_body)

    def step_body(self, step: Step) -> tuple[CanonicalBody, Split[CanonicalPart] | None]:
        """The canonical form, and where its turns lie in the stored bytes if it has any."""
        request = step.request
        if request.body.size <= IN_MEMORY:
            return self._canonicaliser(parse_url(request.url)).recorded(request)
        large = LargeBody(request.headers)
        for block in request.body.blocks():
            large.feed(block)
        return CanonicalBody(large.key(), ()), None

    def step_content(self, step: Step) -> Content:
        request = step.request
        body = request.body.read() if request.body.size <= IN_MEMORY else b""
        return content_of(body, request.headers, self.rules, parse_url(request.url), request.method)

    def _canonicaliser(self, url: Url) -> BodyCanonicaliser:
        key = (field := turns_field_at(url), self.rules.paths_for(url), self.rules.masks_for(url))
        if key not in self._canonicalisers:
            self._canonicalisers[key] = BodyCanonicaliser(self.rules, url, field, self.redactor, self._depth)
        return self._canonicalisers[key]

    def _learn_scrubbed(self, head: Head) -> None:
        """A value that stood in a URL before a header showed it to be a credential can be known only by its place."""
        for value in self.stand_ins.values_in(self.shown_url(head)) if self.stand_ins.in_urls else ():
            self.redactor.known.learn(value)
            self._target.cache_clear()
            self.target.cache_clear()

    def _counts(self, name: str) -> bool:
        is_known = self._written is None or name in self._written
        return name in self._counting or (is_known and counts_by_its_name(name))

    def _target_without_length(self, head: Head) -> MaskedTarget:
        return self._target(head.method, head.url, without(head.headers, self._ignored_length))

    def _target_of_head(self, method: str, url: Url, headers: Headers) -> MaskedTarget:
        redacted_url, headers = self.redactor.url(str(url)), self.redactor.headers(headers)
        found = self._masked_target(method, redacted_url, without(headers, self._ignored_headers))
        if not any(name.lower() in DOUBTFUL_PARAMETERS for name, _ in found.target.query):
            return found
        if self._parameters is None:
            self._parameters = recorded_parameters(self.step_target(step).target for step in self._run.steps)
        return found._replace(target=with_dummies_replaced(found.target, self._parameters))

    def _work_out_target(self, method: str, url: str, headers: Headers) -> MaskedTarget:
        target = target_of(method, url, headers, self._counts)
        others = other_headers(url, headers, target)
        masks = self.rules.masks_for(place := parse_url(url))
        if ignored := self.rules.ignored_query(place):
            target = target._replace(query=tuple(pair for pair in target.query if pair[0] not in ignored))
        taken: list[Taken] = []
        if masks:
            origin = self.rules.text(target.origin, masks, taken)
            # A path is not a folder, even if it begins with /tmp; and `%2F` is still not a slash.
            in_path = tuple(rule for rule in masks if rule.text != "path")
            path = self.rules.text(
                unquote(target.path.replace("%2F", "%252F"), errors="backslashreplace"), in_path, taken
            )
            query = tuple((name, self.rules.parameter(name, value, masks, taken)) for name, value in target.query)
            target = target._replace(origin=origin, path=path, query=query)
        return MaskedTarget(target, tuple(taken), others)
