"""go-vcr's cassettes, versions 1 and 2."""

import re

from wiretape_sharing.formats.exchange import ImportedExchange, ImportedMessage, Recording
from wiretape_sharing.formats.node import Node

_MICROSECONDS = {"ns": 1e-3, "us": 1, "µs": 1, "ms": 1e3, "s": 1e6, "m": 60e6, "h": 3600e6, "": 1e-3}
_PART = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?)(ns|us|µs|ms|s|m|h|)")
_DAY = 24 * 3600e6


def recognises(root: Node) -> bool:
    request = root["interactions"].item(0)["request"] if "interactions" in root else Node(None)
    return "url" in request and "uri" not in request


def read(root: Node) -> Recording:
    return Recording(tuple(root["interactions"].each(_exchange)))


def _exchange(entry: Node) -> ImportedExchange:
    request, response = entry["request"].required(), entry["response"].required()
    parts = _PART.findall(response["duration"].text())
    took = round(min(sum(float(number) * _MICROSECONDS[unit] for number, unit in parts), _DAY))
    return ImportedExchange(
        request["method"].required().text() or "GET",
        request["url"].required().text(),
        _message(request),
        _message(response),
        response["code"].status(),
        response["status"].text().partition(" ")[2],
        response["proto"].text(),
        waited=took,
        took=took,
    )


def _message(node: Node) -> ImportedMessage:
    body = node["body"].data()
    # Go keeps the length out of the headers. A response states one even to HEAD, and is judged by its headers.
    lost = not body and "method" in node and node["content_length"].number() != 0
    return ImportedMessage(
        node["headers"].header_table(), None if lost else body, trailers=node["trailer"].header_table()
    )
