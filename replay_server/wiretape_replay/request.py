"""A request as it reaches a tap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from wiretape_replay.matching.large import LargeBody
from wiretape_store.encodings import Decoder, Undecodable, codings
from wiretape_store.framing import Framing, framing_of, is_websocket
from wiretape_store.headers import Headers
from wiretape_store.limits import IN_MEMORY, human_size
from wiretape_store.patterns import regex
from wiretape_store.redaction import Redactor
from wiretape_store.urls import Url, parse_url

CONTROL_PREFIX = "/_wiretape/"

_BASE_URL = regex(r"/(https?)/([^/?]+)(.*)", re.DOTALL)


class BadRequest(Exception):
    """The client sent something that no tap can take. It is told, and the tap carries on."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True, eq=False)
class Head:
    """Equal only to itself: an agent sends one head again and again, and work on it is cached."""

    method: str
    url: Url
    headers: Headers
    for_tap: bool = False
    """It is for the tap's own routes."""

    @property
    def is_websocket(self) -> bool:
        return is_websocket(self.headers)

    @property
    def is_grpc(self) -> bool:
        return framing_of(self.headers) is Framing.GRPC


@dataclass(slots=True)
class Incoming:
    head: Head
    body: bytes
    """Decoded. Empty when the body was too large to keep."""
    large: Sequence[LargeBody] = ()
    """For a body too large to keep, what each run makes of it."""


def base_url_target(target: str) -> Url:
    """What `/https/api.openai.com/v1/models` stands for."""
    match = _BASE_URL.fullmatch(target)
    try:
        if match:
            return parse_url(f"{match[1]}://{match[2]}{match[3]}")
    except ValueError as error:
        raise BadRequest(f"the base URL is wrong: {error}") from None
    raise BadRequest(
        "this is a wiretape tap. Use it as a proxy, or put the provider in the path, "
        "as in /https/api.openai.com/v1/chat/completions",
        404,
    )


def too_large(limit: int) -> BadRequest:
    return BadRequest(f"its body is over the limit of {human_size(limit)}; --max-body raises that", 413)


def head_too_large(limit: int) -> BadRequest:
    return BadRequest(f"its headers are over the limit of {human_size(limit)}; --max-headers raises that", 431)


class BodyCollector:
    """Decodes a request's body as it arrives, within the limit and in bounded memory."""

    def __init__(self, head: Head, limit: int, redactors: Sequence[Redactor]) -> None:
        self._redactors = redactors
        self._head = head
        self._limit = limit
        self._decoder = Decoder(codings(head.headers))
        self._parts: list[bytes] = []
        self._size = 0
        self._large: list[LargeBody] = []

    def feed(self, data: bytes) -> None:
        try:
            for plain in self._decoder.feed(data):
                self._keep(plain)
        except Undecodable as error:
            raise BadRequest(f"its body cannot be decoded: {error}") from None

    def finish(self) -> Incoming:
        try:
            self._keep(self._decoder.finish())
        except Undecodable as error:
            raise BadRequest(f"its body cannot be decoded: {error}") from None
        return Incoming(self._head, b"".join(self._parts), self._large)

    def _keep(self, plain: bytes) -> None:
        self._size += len(plain)
        if self._size > self._limit:
            raise too_large(self._limit)
        self._parts.append(plain)
        if self._size > IN_MEMORY:
            for redactor in self._redactors[len(self._large) :]:
                self._large.append(LargeBody(redactor.headers(self._head.headers), redactor))
            for part, large in product(self._parts, self._large):
                large.feed(part)
            self._parts.clear()
