"""The files that `mitmdump -w` writes. They are read without mitmproxy, which takes a second to import."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from wiretape_protocols.wire.headers import header
from wiretape_protocols.wire.urls import join_authority, target_text
from wiretape_sharing.formats.exchange import ImportedExchange, ImportedFrame, ImportedMessage, Recording, with_messages
from wiretape_sharing.formats.node import Node
from wiretape_store.step import Ending, Frame

_EPOCH = datetime.fromtimestamp(0, UTC)
_SECOND = 10**6


def recognises(root: Node) -> bool:
    return isinstance(root.value, list) and "client_conn" in root.item(0)


def read(root: Node) -> Recording:
    exchanges = [_exchange(flow) for flow in root.items() if flow["type"].text() == "http"]
    return Recording(tuple(sorted(exchanges, key=lambda exchange: exchange.started or 0)))


def _exchange(flow: Node) -> ImportedExchange:
    request, response, socket = flow["request"].required(), flow["response"], flow["websocket"]
    began = request["timestamp_start"].microseconds(_SECOND)

    def since(time: Node) -> int:
        return max(time.microseconds(_SECOND) - began, 0)

    sent = _message(request)
    # In transparent mode `host` is an address, and the name that the client asked for is elsewhere.
    host = request["authority"].text() or header(sent.headers, "host")
    host = host or join_authority(request["host"].text(), int(request["port"].number()))
    exchange = ImportedExchange(
        request["method"].required().text(),
        f"{request['scheme'].text()}://{host}{target_text(request['path'].data())}",
        sent,
        None if response.absent else _message(response),
        0 if response.absent else response["status_code"].status(),
        response["reason"].text(),
        request["http_version"].text(),
        _EPOCH + timedelta(microseconds=began),
        since(request["timestamp_end"]),
        since(response["timestamp_start"]),
        since(response["timestamp_end"]),
        error=flow["error"]["msg"].text(),
    )
    if exchange.error or response.absent:
        return replace(exchange, ending=Ending.CLOSED, unreplayable="the file holds no whole answer to it")
    if socket.absent:
        return exchange
    messages = [
        ImportedFrame(
            bool(by_client.value), Frame.TEXT if opcode.number() == 1 else Frame.BINARY, data.data(), since(time)
        )
        for opcode, by_client, data, time, dropped in (message.first(5) for message in socket["messages"].items())
        if not dropped.value
    ]
    if (code := int(socket["close_code"].number())) not in (0, 1006):  # 1006 stands for no close message.
        closing = f"{code} {socket['close_reason'].text()}".encode()
        client_closed = bool(socket["closed_by_client"].value)
        messages.append(ImportedFrame(client_closed, Frame.CLOSE, closing, since(socket["timestamp_end"])))
    return with_messages(exchange, messages)


def _message(node: Node) -> ImportedMessage:
    body = None if node["content"].absent else node["content"].data()
    return ImportedMessage(node["headers"].header_pairs(), body, trailers=node["trailers"].header_pairs())
