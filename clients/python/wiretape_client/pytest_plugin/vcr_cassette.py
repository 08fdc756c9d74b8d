"""A run, read as one of vcrpy's cassettes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from http.client import responses as _reasons
from urllib.parse import parse_qsl, urlsplit

from ..server import Json
from ..steps import Request, Step
from .suite import Suite

RECORD_MODES = {"once": "once", "changed": "once", "new": "new_episodes", "all": "all", "off": "all"}
"""vcrpy's nearest word for each mode that may go live."""


class CassetteHeaders(Mapping[str, str]):
    """Headers by their names, in any case."""

    def __init__(self, pairs: tuple[tuple[str, str], ...]) -> None:
        self._pairs = {name.lower(): (name, value) for name, value in reversed(pairs)}

    def __getitem__(self, name: str) -> str:
        return self._pairs[name.lower()][1]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in reversed(self._pairs.values()))

    def __len__(self) -> int:
        return len(self._pairs)


class CassetteRequest:
    """A recorded request, with the attributes of vcrpy's `Request`."""

    def __init__(self, request: Request) -> None:
        parts = urlsplit(request.url)
        self.method = request.method
        self.uri = self.url = request.url
        self.headers = CassetteHeaders(request.headers)
        self.body = request.body.read() or None
        self.scheme = self.protocol = parts.scheme
        self.host = parts.hostname
        self.port = parts.port or (443 if parts.scheme == "https" else 80)
        self.path = parts.path
        self.query = sorted(parse_qsl(parts.query))

    def __repr__(self) -> str:
        return f"<Request ({self.method}) {self.uri}>"


class Cassette:
    """The read-only part of vcrpy's `Cassette`, for the run that is open now. Secrets in it are redacted."""

    def __init__(self, suite: Suite, path: str) -> None:
        self.path = self._path = path
        self._run, self._mode = suite.shared.run, suite.mode

    @property
    def record_mode(self) -> str:
        return RECORD_MODES.get(self._mode, "none")

    @property
    def write_protected(self) -> bool:
        return not self._report().get("recorded")

    @property
    def requests(self) -> list[CassetteRequest]:
        return [CassetteRequest(step.request) for step in self._steps()]

    @property
    def responses(self) -> list[Json]:
        return list(map(_response, self._steps()))

    @property
    def data(self) -> list[tuple[CassetteRequest, Json]]:
        return [(CassetteRequest(step.request), _response(step)) for step in self._steps()]

    @property
    def play_count(self) -> int:
        return int(self._report().get("hits", 0))

    @property
    def play_counts(self) -> Counter[int]:
        return Counter(number - 1 for _, number in self._report().get("played", ()))

    @property
    def all_played(self) -> bool:
        return len(self.play_counts) == len(self)

    def responses_of(self, request: CassetteRequest) -> list[Json]:
        wanted = request.method, request.uri
        return [response for own, response in self.data if (own.method, own.uri) == wanted]

    def __len__(self) -> int:
        return len(self._steps())

    def _report(self) -> Json:
        return self._run.tap._report() if self._run else {}

    def _steps(self) -> tuple[Step, ...]:
        report = self._report()
        if self._run is None or not (report["recorded"] or report["played"] or report["unplayed"]):
            return ()
        return self._run.tap._read({"recorded": report["recorded"]["run"] if report["recorded"] else self._run.name})


def _response(step: Step) -> Json:
    if step.response is None:
        return {}
    headers: dict[str, list[str]] = {}
    for name, value in step.response.headers:
        headers.setdefault(name, []).append(value)
    status = {"code": step.response.status, "message": _reasons.get(step.response.status, "")}
    return {"status": status, "headers": headers, "body": {"string": step.response.body.read()}}
