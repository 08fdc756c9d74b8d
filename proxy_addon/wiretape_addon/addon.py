"""mitmproxy's hooks: what becomes of each connection, and who is told of each event of a flow."""

import functools
import inspect
import logging
import re
from collections.abc import Callable
from typing import Any

from mitmproxy import connection, http, tls
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from wiretape_addon import compat as repairs
from wiretape_addon import faults, routing
from wiretape_addon.capture import Capture
from wiretape_addon.passage import Passage
from wiretape_protocols.wire.headers import from_wire
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.miss import Miss
from wiretape_replay.server.door import Door
from wiretape_replay.tap.request import BadRequest, Head
from wiretape_store.step import Ending

logger = logging.getLogger("wiretape")

_PASSAGE = "wiretape"
_HTTP_OR_TLS = re.compile(rb"\x16|[A-Z_-]{1,20}\Z|[A-Z_-]{3,20} [/*h][^\r\n]*(?:\r?\Z|HTTP/)")


def _closed_on_failure[F: Callable[..., Any]](hook: F) -> F:
    """mitmproxy sends a request upstream when a hook raises. A bug of ours must stop it."""

    @functools.wraps(hook)
    async def guarded(addon: "Wiretape", flow: http.HTTPFlow) -> None:
        try:
            if inspect.isawaitable(result := hook(addon, flow)):
                await result
        except Exception:
            logger.exception("a request was dropped because of a bug in wiretape")
            if flow.killable:
                flow.kill()

    return guarded  # type: ignore[return-value]


class Wiretape:
    def __init__(self, door: Door, replay_port: int = 0) -> None:
        self.door = door
        self._replay_port = replay_port
        self.blind: set[str] = set()
        """The client connections that are tunnelled unseen."""
        self._tunnelled: set[str] = set()
        self._warned_of: set[str] = set()
        repairs.apply()

    @_closed_on_failure
    def http_connect(self, flow: http.HTTPFlow) -> None:
        try:
            self.door.guard.admit_to_proxy(from_wire(flow.request.headers.fields))
            self._tunnelled.add(flow.client_conn.id)
        except BadRequest as error:
            routing.give(flow, self.door.turn_away(error, None))
            if flow.response:  # mitmproxy reads nothing more from this connection.
                flow.response.headers["connection"] = "close"

    def client_disconnected(self, client: connection.Client) -> None:
        self._tunnelled.discard(client.id)
        self.blind.discard(client.id)

    def next_layer(self, data: layer.NextLayer) -> None:
        context, first = data.context, data.data_client()
        host, port = (context.server.address or ("", 0))[:2]
        host, secure = host.lower(), context.client.tls
        if host and not secure and self.door.hosts.tunnels(host, port) and not self.door.is_own(host, port):
            self.door.let_through(host)
            self.blind.add(context.client.id)
            data.layer = routing.blind_tunnel(context, self.door)
        elif not secure and first.startswith(b"PRI * HTTP/2.0"):  # Cleartext HTTP/2, as gRPC without TLS is.
            context.client.alpn = b"h2"
            data.layer = layers.HttpLayer(context, HTTPMode.transparent if host else HTTPMode.regular)
        elif host and first and not (context.client.alpn or _HTTP_OR_TLS.match(first)):
            context.server.error = self._admit_not_http(Url("https", host, port, "/", "")) or None
            self.blind.add(context.client.id)
            data.layer = layers.TCPLayer(context, ignore=True) if secure else routing.blind_tunnel(context, self.door)

    def server_connect(self, data: ServerConnectionHookData) -> None:
        to_replay = data.server.address == ("127.0.0.1", self._replay_port)
        in_the_clear = not (data.client.tls or data.server.tls) and data.client.id in self._tunnelled
        if data.client.alpn == b"h2" and (to_replay or in_the_clear):
            data.server.alpn = b"h2"

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        proxy = self.door.upstream.proxies.get("https")
        if proxy and proxy.authorization:
            flow.request.headers["Proxy-Authorization"] = proxy.authorization

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        if b"h2" in data.client_hello.alpn_protocols:  # As the provider would choose.
            data.context.client.alpn = b"h2"

    def tls_start_server(self, data: tls.TlsData) -> None:
        # An HTTP/2 stream that breaks cannot always be made to look broken to an HTTP/1 client.
        if data.context.client.alpn == b"h2":
            data.conn.alpn_offers = data.conn.alpn_offers or (b"h2", b"http/1.1")
        elif not isinstance(data.context.layers[-1], layers.TCPLayer):
            data.conn.alpn_offers = (b"http/1.1",)

    def tls_failed_client(self, data: tls.TlsData) -> None:
        if address := data.context.server.address:
            self.door.distrust(*address[:2])

    @_closed_on_failure
    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        await self.door.catch_up()
        door = self.door
        try:
            head = routing.head_of(flow, door, direct=flow.client_conn.id not in self._tunnelled)
        except BadRequest as error:
            return routing.give(flow, door.turn_away(error, None))
        passage = flow.metadata[_PASSAGE] = Passage(head, door, self._replay_port, self._warned_of)
        return passage.head_arrived(flow)

    @_closed_on_failure
    async def request(self, flow: http.HTTPFlow) -> None:
        if passage := flow.metadata.get(_PASSAGE):
            await passage.body_arrived(flow)

    @_closed_on_failure
    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if capture := _capture(flow):
            capture.stream_response()
        elif flow.response:
            flow.response.stream = True
        faults.note_framing(flow)

    @_closed_on_failure
    async def response(self, flow: http.HTTPFlow) -> None:
        cut = faults.was_cut(flow)
        if (capture := _capture(flow)) and not flow.websocket:
            if flow.response and flow.response.status_code == 101:
                capture.exchange.cannot_be_replayed("it switches to a protocol that is not WebSocket")
            capture.end(Ending.RESET if cut else Ending.COMPLETE)
        if cut:
            await faults.reset_client(flow)
            flow.kill()

    @_closed_on_failure
    async def error(self, flow: http.HTTPFlow) -> None:
        ending = faults.ending_of(flow)
        if capture := _capture(flow):
            capture.end(ending)
        if ending is Ending.RESET:
            await faults.reset_client(flow)

    @_closed_on_failure
    def websocket_message(self, flow: http.HTTPFlow) -> None:
        messages = flow.websocket.messages if flow.websocket else []
        if capture := _capture(flow):
            capture.message(messages[-1])
        messages.clear()

    @_closed_on_failure
    def websocket_end(self, flow: http.HTTPFlow) -> None:
        if (capture := _capture(flow)) and flow.websocket:
            capture.closed(flow.websocket)

    def _admit_not_http(self, url: Url) -> str:
        """Why the tunnel is refused, if it is."""
        door, head = self.door, Head("CONNECT", url, ())
        if refusal := door.refusal(url):
            return refusal.message
        if door.player and door.mixer:
            decision = door.mixer.decide_unread(head, door.player.refusal(head, "it is not HTTP"))
            if isinstance(decision, Miss):
                return decision.message
        elif not door.recorder:
            return str(door.no_run())
        if url.host not in door.not_http and door.recorder:
            door.recorder.note_tunnel(url.host, "not HTTP")
        door.not_http.add(url.host)
        return ""


def _capture(flow: http.HTTPFlow) -> Capture | None:
    passage: Passage | None = flow.metadata.get(_PASSAGE)
    return passage.capture if passage else None
