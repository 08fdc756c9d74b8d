"""How one run sees a request: redacted as the run was, and with what the rules disregard taken out."""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire.headers import Headers, without
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.content import Content, content_of
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.rules import RuleSet, Taken
from wiretape_replay.matching.stand_ins import Parameters, recorded_parameters, with_dummies_replaced
from wiretape_replay.matching.target import COUNTING_HEADERS, Target, target_of
from wiretape_replay.tap.request import Head
from wiretape_store.errors import Damage
from wiretape_store.format.run import Run
from wiretape_store.redaction import Redactor
from wiretape_store.redaction.credentials import DOUBTFUL_PARAMETERS
from wiretape_store.redaction.editing import Found, apply
from wiretape_store.step import Origin, Step

_OF_THE_SDK = frozenset({"anthropic-version", "anthropic-beta", "openai-beta", "x-github-api-version"})


class Aim(NamedTuple):
    target: Target
    taken: tuple[Taken, ...]


class Lens:
    def __init__(self, run: Run, rules: RuleSet, counting: frozenset[str], ignored_headers: frozenset[str]) -> None:
        self.redactor = Redactor(run.header.redaction, remember=True)
        self.rules = rules
        self.aim = lru_cache(maxsize=512)(self._aim_of_head)
        self._run = run
        self._counting = COUNTING_HEADERS | counting
        self._ignored_headers = ignored_headers
        if run.steps and all(step.origin is Origin.EDITED for step in run.steps):
            # Whoever writes a run by hand cannot know which version headers an SDK will send.
            written = {name.lower() for step in run.steps for name, _ in step.request.headers}
            self._ignored_headers |= _OF_THE_SDK - written - counting
        self._parameters: Parameters | None = None
        self._aim_of = lru_cache(maxsize=1024)(self._work_out_aim)

    def step_aim(self, step: Step) -> Aim:
        try:
            return self._aim_of(step.request.method, step.request.url, step.request.headers)
        except ValueError:
            raise Damage(f'run "{self._run.name}" is damaged at step {step.number}: its URL is not one') from None

    def step_content(self, step: Step) -> Content:
        request = step.request
        body = request.body.read() if request.body.size <= IN_MEMORY else b""
        return content_of(body, request.headers, self.rules, parse_url(request.url))

    def content(self, head: Head, redacted: bytes) -> Content:
        """For a body, or for one message of a conversation."""
        return content_of(redacted, () if head.is_websocket else head.headers, self.rules, head.url)

    def redacted(self, request: Incoming) -> bytes:
        self.aim(request.head)  # The headers show which values in the body are credentials.
        return self.redactor.body(request.body, request.head.headers)

    def redacted_message(self, head: Head, data: bytes) -> bytes:
        ends = (lambda _: iter([len(data)])) if head.is_websocket else None
        scan = self.redactor.scan(head.headers, response=False, message_ends=ends)
        return apply(data, scan.scan(data, True)[1]) if scan else data

    def credentials(self, head: Head) -> set[bytes]:
        found: list[Found] = []
        self.redactor.headers(head.headers, found)
        self.redactor.url(str(head.url), found)
        doubtful = (value for name, value in parse_qsl(head.url.query[1:]) if name.lower() in DOUBTFUL_PARAMETERS)
        return {item.value for item in found if not item.tagged} | {value.encode() for value in doubtful}

    def _aim_of_head(self, head: Head) -> Aim:
        aim = self._aim_of(head.method, self.redactor.url(str(head.url)), self.redactor.headers(head.headers))
        if not any(name.lower() in DOUBTFUL_PARAMETERS for name, _ in aim.target.query):
            return aim
        if self._parameters is None:
            self._parameters = recorded_parameters(self.step_aim(step).target for step in self._run.steps)
        return aim._replace(target=with_dummies_replaced(aim.target, self._parameters))

    def _work_out_aim(self, method: str, url: str, headers: Headers) -> Aim:
        target = target_of(method, url, without(headers, self._ignored_headers), self._counting)
        masks = self.rules.masks_for(parse_url(url))
        taken: list[Taken] = []
        if masks:
            origin = self.rules.text(target.origin, masks, taken)
            # A path is not a folder, even if it begins with /tmp; and `%2F` is still not a slash.
            in_path = tuple(rule for rule in masks if rule.text != "path")
            path = self.rules.text(
                unquote(target.path.replace("%2F", "%252F"), errors="backslashreplace"), in_path, taken
            )
            query = tuple((name, self.rules.text(value, masks, taken)) for name, value in target.query)
            target = target._replace(origin=origin, path=path, query=query)
        return Aim(target, tuple(taken))
