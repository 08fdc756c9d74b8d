"""Ruby VCR's cassettes. Their `recorded_at` is in whole seconds, too coarse to time steps by."""

from wiretape_sharing.formats.exchange import ImportedExchange, ImportedMessage, Recording
from wiretape_sharing.formats.node import Node


def recognises(root: Node) -> bool:
    return "http_interactions" in root


def read(root: Node) -> Recording:
    return Recording(tuple(root["http_interactions"].required().each(_exchange)))


def _exchange(entry: Node) -> ImportedExchange:
    request, response = entry["request"].required(), entry["response"].required()
    method, url, status = request["method"].required().text(), request["uri"].required().text(), response["status"]
    sent, received = _message(request, request["body"]), _message(response, response["body"].required())
    return ImportedExchange(method, url, sent, received, status["code"].status(), status["message"].text())


def _message(node: Node, body: Node) -> ImportedMessage:
    headers = node["headers"].header_table()
    if not isinstance(body.value, dict):
        return ImportedMessage(headers, body.data())
    if body["base64_string"].value:
        return ImportedMessage(headers, body["base64_string"].base64())
    if body["string"].absent and body["base64_string"].absent and "status" in node:
        return ImportedMessage(headers, None)
    return ImportedMessage(headers, body["string"].data(body["encoding"].text()))
