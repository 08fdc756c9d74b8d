"""Where a flow is meant to go, and sending it there."""

from typing import Any

from mitmproxy import connection, http

from wiretape_replay.answers import Answer
from wiretape_replay.door import TICKET_HEADER, Door
from wiretape_replay.request import Head
from wiretape_store.headers import from_wire
from wiretape_store.urls import Url, parse_url, target_text


def head_of(flow: http.HTTPFlow, door: Door, *, direct: bool) -> tuple[Head, bool]:
    """The request's head, and whether it is for the tap itself. `direct` is: not through a CONNECT.

    Raises BadRequest.
    """
    request = flow.request
    target = target_text(request.data.path)
    stated = Url(request.scheme, request.host.encode("idna").decode().lower(), request.port, "/", "")
    if direct:
        for name in ("proxy-authorization", "proxy-connection"):
            request.headers.pop(name, None)
    relative = direct and getattr(request, "wiretape_relative", False)
    url = door.locate(target, None if relative else stated)
    if url and (relative or door.is_own(stated.host, stated.port)):
        _aim(request, url)
        request.data.path = url.target.encode()
        request.host_header = url.authority
    return Head(request.method, url or parse_url(f"http://tap{target}"), from_wire(request.headers.fields)), not url


def go_upstream(flow: http.HTTPFlow, url: Url, door: Door) -> None:
    proxy = door.upstream.proxy_for(url.scheme, url.host, url.port)
    request = flow.request
    if proxy and url.scheme == "http":
        # mitmproxy would ask for a CONNECT to port 80, which most proxies refuse.
        _aim(request, Url(proxy.scheme, proxy.host, proxy.port, "", ""))
        request.data.path = str(url).encode()
        if proxy.authorization:
            request.headers["Proxy-Authorization"] = proxy.authorization
        proxy = None
    _set_via(flow, (proxy.scheme, (proxy.host, proxy.port)) if proxy else None)


def restore_expect(request: http.Request, head: Head) -> None:
    """mitmproxy answers `Expect` itself and takes the header out, though a signature may cover it."""
    for place, (name, value) in enumerate(head.headers):
        if name.lower() == "expect" and name not in request.headers:
            request.headers.insert(place, name, value)


def hand_over(flow: http.HTTPFlow, port: int, ticket: str) -> None:
    """Send a hit to the replay server on loopback, which can pace it and break it off as an addon cannot."""
    request = flow.request
    _aim(request, Url("http", "127.0.0.1", port, "", ""))
    request.data.path = b"/http/replay/"
    request.data.content = b""
    for name in ("content-encoding", "transfer-encoding", "expect"):
        request.headers.pop(name, None)
    request.headers["content-length"] = "0"
    request.headers[TICKET_HEADER] = ticket
    _set_via(flow, None)


def give(flow: http.HTTPFlow, answer: Answer) -> None:
    flow.request.stream = False
    flow.response = http.Response.make(answer.status, answer.body, dict(answer.headers))
    if flow.request.method == "HEAD":
        flow.response.data.content = b""


def _aim(request: http.Request, url: Url) -> None:
    # Through `data`, since the properties would rewrite the Host header and break a signature.
    request.data.scheme, request.data.host, request.data.port = url.scheme.encode(), url.host, url.port


def _set_via(flow: http.HTTPFlow, via: Any) -> None:
    if flow.server_conn.via != via:  # The old connection is shared with the client's other flows.
        flow.server_conn = connection.Server(address=(flow.request.host, flow.request.port), via=via)
