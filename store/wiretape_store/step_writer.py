"""One step on its way to the disk: a single line if it is short, and line by line as it goes if not."""

from collections.abc import Callable
from dataclasses import dataclass

from wiretape_store.body_writer import BodyWriter
from wiretape_store.chain import Line
from wiretape_store.framing import Framing, framing_of
from wiretape_store.headers import HeaderPacker, Headers, header
from wiretape_store.limits import Limits
from wiretape_store.packing import Packer
from wiretape_store.redaction import Redactor
from wiretape_store.step import Ending, Frame, Origin


@dataclass(frozen=True, slots=True)
class Shared:
    """What the steps of one run have in common."""

    packer: Packer
    headers: HeaderPacker
    redactor: Redactor
    limits: Limits
    write: Callable[[Callable[[], Line | None]], None]
    ended: Callable[["StepWriter"], None]


class StepWriter:
    def __init__(
        self, shared: Shared, number: int, at: int, method: str, url: str, headers: Headers, http: str
    ) -> None:
        self.number = number
        self.started = at
        self.unreplayable = self.fault = ""
        self._shared = shared
        self._begun = False
        headers = shared.redactor.headers(headers)
        url = shared.redactor.url(url)
        self.label = f"{method} {url}"
        self._fields: Line = {"at": at}
        self._parts: dict[str, Line] = {"request": {"method": method, "url": url, "headers": headers}}
        if http != "1.1":
            self._parts["request"]["http"] = http
        self._websocket = header(headers, "upgrade").lower() == "websocket"
        self._bodies = {"request": self._body(number, headers, at, websocket=self._websocket)}

    def respond(self, at: int, status: int, reason: str, headers: Headers) -> None:
        headers = self._shared.redactor.headers(headers)
        head = {"status": status, "reason": reason, "after": at - self.started, "headers": headers}
        self._parts["response"] = {key: value for key, value in head.items() if value != ""}
        self._bodies["response"] = self._body(-self.number, headers, self.started, websocket=status == 101)

    def data(self, at: int, side: str, data: bytes, frame: Frame | None = None) -> None:
        body = self._bodies[side]
        for _ in body.feed(data, at, frame):
            self.flush()
        if body.full:
            self.flush()

    def data_is_decoded(self, side: str) -> None:
        self._bodies[side].feed_decoded()

    def end_request(self, at: int) -> None:
        self._parts.setdefault("request", {})["took"] = at - self.started
        if not self._websocket:
            self._bodies["request"].end(at, whole=True)

    def came_from(self, origin: Origin) -> None:
        if origin is not Origin.LIVE:
            self._fields["origin"] = origin

    def end(self, at: int, ending: Ending, error: str = "", trailers: Headers = ()) -> None:
        for side, body in self._bodies.items():
            body.end(at, whole=side == "response" and ending is Ending.COMPLETE)
            if body.problem:
                self.unreplayable = f"its {side} {body.problem}"
        if trailers:
            self._parts.setdefault("response", {})["trailers"] = self._shared.redactor.headers(trailers)
        error = self._shared.redactor.text(error)
        if ending.is_fault:
            self.fault = f"{ending} ({error})" if error else ending
        optional = {"error": error, "unreplayable": self.unreplayable}
        self._fields |= {"took": at - self.started, "ending": ending}
        self._fields |= {key: value for key, value in optional.items() if value}
        self.flush()
        self._shared.ended(self)

    def flush(self) -> None:
        self._shared.write(self._line)

    def _line(self) -> Line | None:
        line, self._fields = self._fields, {}
        for side, body in self._bodies.items():
            part = self._parts.pop(side, {})
            for key in ("headers", "trailers"):
                if key in part:
                    part[key] = self._shared.headers.pack(part[key])
            if part := part | body.take():
                line[side] = part
        if not line:
            return None
        kind = (("begin", "step"), ("data", "end"))[self._begun]["ending" in line]
        self._begun = True
        return {"kind": kind, "step": self.number} | line

    def _body(self, body: int, headers: Headers, started: int, *, websocket: bool) -> BodyWriter:
        framing = Framing.WEBSOCKET if websocket else framing_of(headers)
        return BodyWriter(body, headers, framing, started, self._shared.packer, self._shared.limits.body)
