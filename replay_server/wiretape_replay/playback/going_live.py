"""The last look at a request that leaves a replay for the provider, which never saw what the run answered."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256

from wiretape_calls.reading import events_of
from wiretape_protocols.providers import anthropic_binding
from wiretape_protocols.providers.responses_history import History, RequestReader
from wiretape_protocols.providers.responses_socket import is_responses_url
from wiretape_protocols.wire.headers import header
from wiretape_protocols.wire.sign_in import asks_for_a_token
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.mixing import Live, Served
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.request import Head
from wiretape_store.redaction import jwts, placeholders
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS, is_credential_header
from wiretape_store.step import Origin

_KEY_PARAMETERS = DOUBTFUL_PARAMETERS | {"access_token", "api_key", "apikey", "api-key"}


class Departures:
    """Makes the live requests of a fork or of `--on-miss` ones that the provider accepts, or refuses them.

    Tell it of each request that is `served` from the run, and have it `check` each that a mixer sends live.
    """

    def __init__(self, player: Player, advise: Callable[[str], None]) -> None:
        """`advise` may be given the same warning many times."""
        self._player = player
        self._advise = advise
        self._has_replayed = False
        """A model that binds its reasoning to the history has been answered for."""
        self._is_verbatim = True
        """The agent has sent that model nothing but the recorded bytes, up to its first live call."""
        self._went_live = False
        self._made_up = History()
        """The answers in OpenAI's Responses that edits gave. A request may name one, which the provider never had."""

    def served(self, head: Head, body: bytes, served: Served) -> None:
        if anthropic_binding.may_be_bound(head.method, str(head.url)):
            self._has_replayed = True
            self._is_verbatim &= served.origin is Origin.REPLAYED and self._was_recorded(body)
        is_made_up = served.origin is Origin.EDITED and is_responses_url(str(head.url))
        if is_made_up and (request := RequestReader().read(served.told or body)):
            self._made_up.add(request, [event for _, event in events_of(served.play.step)[0]])

    def check(self, head: Head, body: bytes, live: Live) -> Live | Miss:
        """`body` is empty where it has not been read."""
        if place := _placeholder_credential(head, live.body or body):
            return self._refuse(head, place)
        if _has_placeholder(cookies := header(head.headers, "cookie")):  # Such as a load balancer's.
            kept = "; ".join(each.strip() for each in cookies.split(";") if not _has_placeholder(each))
            live = replace(live, headers=(*live.headers, ("cookie", kept)))
        if self._made_up and is_responses_url(str(head.url)):
            live = self._with_made_up_turns(body, live)
        others = " ".join(value for name, value in head.headers if name.lower() != "cookie")
        if _has_placeholder(f"{head.url} {others}") or _has_placeholder(live.body or body):
            self._advise(
                f"{self._name_of(head)} goes live with a placeholder in it, where the run has a value redacted"
            )
        is_bound = body and self._has_replayed and anthropic_binding.may_be_bound(head.method, str(head.url))
        return self._unbound(head, body, live) if is_bound else live

    def _with_made_up_turns(self, body: bytes, live: Live) -> Live:
        request = RequestReader().read(live.body or body)
        whole = request and self._made_up.whole(request)
        return replace(live, body=whole.spelled()) if whole and whole is not request else live

    def _unbound(self, head: Head, body: bytes, live: Live) -> Live:
        self._is_verbatim &= live.body is None and (self._went_live or self._was_recorded(body))
        self._went_live = True
        if self._is_verbatim or not (new := anthropic_binding.unbound(str(head.url), head.headers, live.body or body)):
            return live
        if header(head.headers, "authorization").startswith("AWS4-"):
            self._advise(
                "warning: Anthropic may refuse thinking blocks whose history has changed, and the agent's AWS "
                "signature keeps wiretape from asking it to drop them. With AWS_BEARER_TOKEN_BEDROCK it does not sign"
            )
            return live
        self._advise(anthropic_binding.NOTICE)
        return replace(live, body=new.body, headers=live.headers + new.headers)

    def _refuse(self, head: Head, place: str) -> Miss:
        """The provider would answer 401, and might count it against the account."""
        given = (each for matcher in self._player.matchers for each in matcher.rewriter.served.values())
        source = next((each for each in reversed(list(given)) if each.rule in placeholders.SECRET_RULES), None)
        advice = "Give the agent a real credential."
        if source and (run := next((m.run for m in self._player.matchers if m.run.name == source.run), None)):
            host = run.step(source.step).request.url.split("/")[2]
            advice = (
                f"The answer of step {source.step} gave the agent one. To let it sign in there afresh, "
                f"add --live {host} to a fork, or --pass {host} to a replay."
            )
        miss = self._player.refusal(head, f"it was not sent, since its {place} is the placeholder of a credential")
        return self._player.miss(replace(miss, advice=advice), fatal=True)

    def _was_recorded(self, body: bytes) -> bool:
        return sha256(body).hexdigest() in self._recorded

    @cached_property
    def _recorded(self) -> set[str | None]:
        """The hashes of the runs' requests, but for a fork's, whose history its parent's model did not write."""
        runs = (matcher.run for matcher in self._player.matchers if not matcher.run.header.parent)
        return {digest for run in runs for *_, digest in run.outlines}

    def _name_of(self, head: Head) -> str:
        return f"{head.method} {self._player.matchers[0].normaliser.redactor.url(str(head.url)).partition('?')[0]}"


def _placeholder_credential(head: Head, body: bytes) -> str:
    """Where a request has one, in words. Empty if it has none."""
    for name, value in head.headers:
        is_made_up = _is_made_up(value) if is_credential_header(name) else placeholders.is_credential(value)
        if is_made_up and not name.lower().startswith("cookie"):
            return f"{name.lower()} header"
    granted = placeholders.ANY.finditer(body) if asks_for_a_token(head.method, head.url, body) else ()
    if any(placeholders.is_credential(found[0].decode()) for found in granted):
        return "grant"
    pairs = (pair.partition("=") for pair in head.url.query[1:].split("&"))
    names = (name for name, _, value in pairs if name.lower() in _KEY_PARAMETERS and placeholders.is_credential(value))
    return next((f"parameter {name}" for name in names), "")


def _is_made_up(credential: str) -> bool:
    with suppress(ValueError):  # Basic authentication, and what replay serves for a token that a client decodes.
        if _has_placeholder(b64decode(credential.rpartition(" ")[2], validate=True)):
            return True
    return _has_placeholder(credential)


def _has_placeholder(text: str | bytes) -> bool:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return b"redacted" in data and bool(placeholders.ANY.search(data) or jwts.IS_STAND_IN.search(data))
