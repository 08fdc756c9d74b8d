"""Exchanges from any format, as the steps of a run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from wiretape_protocols.wire.framing import frames, framing_of, is_websocket
from wiretape_protocols.wire.urls import parse_url, target_text
from wiretape_sharing.formats.agreement import REQUEST_NOT_KEPT, Unusable, agreeing, end_to_end
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.exchange import ImportedExchange, ImportedMessage
from wiretape_sharing.formats.placeholders import with_lawful_host
from wiretape_store.step import Body, Chunk, Ending, Origin, Request, Response, Step

_OTHER_SCHEME = re.compile(r"(?i)(?!(?:http|ws)s?:)(?:[a-z][a-z0-9+.-]*://|data:|blob:|about:)")
_METHOD = re.compile(r"[!#$%&'*+.^_`|~0-9A-Z-]+")
_VERSIONS = {"http/1.0": "1.0", "h2": "2", "http/2": "2", "http/2.0": "2"}


def is_http(exchange: ImportedExchange) -> bool:
    """Browsers also list `data:` URLs and their extensions' files, and proxies list tunnels."""
    return not _OTHER_SCHEME.match(exchange.url) and exchange.method.upper() != "CONNECT"


def start_of(exchanges: Sequence[ImportedExchange]) -> datetime | None:
    """None unless the file has a time for each."""
    times = [exchange.started for exchange in exchanges if exchange.started]
    return min(times) if times and len(times) == len(exchanges) else None


def steps_of(exchanges: Sequence[ImportedExchange], body_limit: int) -> Iterator[Step]:
    began, at = start_of(exchanges), 0
    for number, exchange in enumerate(exchanges, 1):
        if began and exchange.started:
            at = (exchange.started - began) // timedelta(microseconds=1)
        step = _step(number, exchange, at, body_limit)
        at = step.last_seen + 1
        yield step


def _step(number: int, exchange: ImportedExchange, at: int, limit: int) -> Step:
    method, url = _address(number, exchange)
    upgrades, problems = is_websocket(exchange.request.headers), [exchange.unreplayable]

    def settled(message: ImportedMessage, side: str, *, whole: bool) -> ImportedMessage:
        try:
            message = agreeing(message, limit, request=side == "request") if whole else message
        except Unusable as problem:
            problems.append(f"its {side} {problem}")
            message = replace(message, body=None, chunks=())
        # What cannot be decoded cannot be redacted either.
        kept = message.body if whole or not exchange.unreplayable else None
        return replace(message, headers=end_to_end(message.headers, upgrades=upgrades), body=kept)

    sent = at + (exchange.sent or 0)
    asked = settled(exchange.request, "request", whole=exchange.sent is not None and not upgrades)
    http = _VERSIONS.get(exchange.http.lower(), "1.1")
    body = _body(asked, at, sent, sent)
    request = Request(method, url, asked.headers, body, None if exchange.sent is None else sent, http)
    response, ended = None, max(at + exchange.took, sent + 1)
    if exchange.response:
        bodiless = method == "HEAD" or exchange.status in (101, 204, 304)
        answer = settled(exchange.response, "response", whole=exchange.ending is Ending.COMPLETE and not bodiless)
        answered = max(at + exchange.waited, sent + 1)
        body = _body(answer, at, answered, ended)
        response = Response(exchange.status, exchange.reason, answer.headers, body, answered, answer.trailers)
        ended = max(ended, answered, *(chunk.at for chunk in body.chunks[-1:]))
    if exchange.status == 101 and exchange.response and not (asked.chunks or exchange.response.chunks):
        problems.append("its WebSocket messages are not in the file")
    problem = min(filter(None, problems), key=lambda each: each == REQUEST_NOT_KEPT, default="")
    ending, error = exchange.ending, exchange.error
    return Step(
        number,
        request,
        response,
        at,
        ended,
        ending,
        error,
        Origin.IMPORTED,
        problem,
        exchange.ambiguous,
        accepted=exchange.accepted,
    )


def _address(number: int, exchange: ImportedExchange) -> tuple[str, str]:
    if not _METHOD.fullmatch(method := exchange.method.strip().upper()):
        raise Unreadable(f"the method of request {number} is not one")
    text = re.sub(r"(?i)^ws(s?):", r"http\1:", with_lawful_host(exchange.url.strip().partition("#")[0]))
    try:
        url = parse_url(text)
    except ValueError:
        raise Unreadable(
            f"the URL of request {number} is not absolute, or has no valid host or port. "
            "If a placeholder stands there, give its value: --fill 'PLACEHOLDER=VALUE'"
        ) from None
    return method, f"{url.scheme}://{url.authority}{target_text(url.target.encode())}"


def _body(message: ImportedMessage, at: int, first: int, last: int) -> Body:
    """Without chunks of its own, a stream is cut into its events, spread evenly from `first` to `last`."""
    data = message.body or b""
    if message.chunks and message.body is not None:
        chunks, latest = [], at
        for chunk in message.chunks:
            latest = max(latest, at + chunk.at)
            chunks.append(chunk._replace(at=latest))
    else:
        sizes = [len(frame) for frame in frames(data, framing_of(message.headers))]
        gap = max((last - first) // max(len(sizes), 1), 1)
        chunks = [Chunk(size, first + gap * place) for place, size in enumerate(sizes, 1)]
    return replace(Body.of(data, chunks), decoded=message.decoded, redacted=message.redacted)
