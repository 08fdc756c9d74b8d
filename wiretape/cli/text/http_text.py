"""A step as the HTTP exchange that it is."""

from collections.abc import Iterator

from wiretape.cli.text.figures import status
from wiretape.describe import first_bytes, readable
from wiretape_protocols.limits import human_size
from wiretape_protocols.wire.headers import Headers
from wiretape_store.step import Body, Step

_SHOWN = 16 * 1024


def http_lines(step: Step) -> Iterator[str]:
    yield f"{step.request.method} {step.request.url}"
    yield from _message_lines(step.request.headers, step.request.body, "--request")
    yield f"{status(step)} {step.error}".rstrip()
    if step.response:
        yield from _message_lines(step.response.headers + step.response.trailers, step.response.body, "--response")


def _message_lines(headers: Headers, body: Body, flag: str) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in readable(headers))
    yield ""
    start = first_bytes(body, _SHOWN)
    if b"\0" in start:
        yield f"({human_size(body.size)} of binary data: {flag} prints it)\n"
    elif start:
        rest = f"\n(and {human_size(body.size - _SHOWN)} more: {flag} prints all)" if body.size > _SHOWN else ""
        yield start.decode(errors="replace").replace("\r\n", "\n").rstrip("\n") + rest + "\n"
