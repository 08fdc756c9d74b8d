"""Steps as the Python API shows them. The store's own classes stay free to change."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any


@dataclass(frozen=True, slots=True)
class Body:
    """The body of a request or a response. `read` gives its bytes."""

    size: int
    _sha256: str | None = field(repr=False)
    _fetch: Callable[[], bytes] = field(repr=False, compare=False)

    def read(self) -> bytes:
        """Decoded and redacted. In a run from `load` they are fetched and checked now, so this may raise `Damage`."""
        return self._fetch()


@dataclass(frozen=True, slots=True)
class Request:
    """A recorded request, as it was stored after redaction."""

    method: str
    url: str
    headers: tuple[tuple[str, str], ...]
    body: Body


@dataclass(frozen=True, slots=True)
class Response:
    """A recorded response, as it was stored after redaction."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: Body


@dataclass(frozen=True, slots=True)
class Step:
    """One exchange of a run. It has no response if the connection failed before one came."""

    number: int
    ending: str
    origin: str
    request: Request
    response: Response | None


def step_from_json(step: Mapping[str, Any]) -> Step:
    asked, answer = step["request"], step["response"]
    request = Request(asked["method"], asked["url"], *_message(asked))
    response = Response(answer["status"], *_message(answer)) if answer else None
    return Step(step["number"], step["ending"], step["origin"], request, response)


def _message(message: Mapping[str, Any]) -> tuple[tuple[tuple[str, str], ...], Body]:
    data = b64decode(message["body"])
    return tuple(map(tuple, message["headers"])), Body(len(data), sha256(data).hexdigest(), lambda: data)
