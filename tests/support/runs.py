"""Making runs without a socket, for tests of what reads them."""

import json

from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Policy
from wiretape_store.step import Ending
from wiretape_store.writing.rewrite import scrub
from wiretape_store.writing.writer import RunWriter

URL = "https://api.example.test/v1/chat"
JSON = (("content-type", "application/json"),)


def as_bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def add_step(writer, request, response, url=URL, headers=JSON, response_headers=JSON, method="POST", status=200):
    """`response` is a body, or a tuple of chunks."""
    at = writer.steps * 1_000_000
    step = writer.begin(at, method, url, tuple(headers))
    step.data(at, "request", as_bytes(request))
    step.end_request(at + 1)
    step.respond(at + 2, status, "", tuple(response_headers))
    for number, chunk in enumerate(response if isinstance(response, tuple) else [as_bytes(response)]):
        step.data(at + 3 + number, "response", chunk)
    step.end(at + 900_000, Ending.COMPLETE)


def write_run(store, name, exchanges, policy=None, folders=(), **shared):
    """Each exchange is (request, response), and may end with a dict of `add_step`'s other arguments."""
    writer = RunWriter(store, name, RunHeader(folders=folders, redaction=policy or Policy()), overwrite=True)
    for request, response, *own in exchanges:
        add_step(writer, request, response, **shared | (own[0] if own else {}))
    scrub(store, writer.close(writer.steps * 1_000_000))
    return store.open(name)
