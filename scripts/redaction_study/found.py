"""The first figure: which cases leave nothing of their secret in a run."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from urllib.parse import unquote

from redaction_study.cases import Case
from redaction_study.traffic import Exchange, exchange_for
from support.runs import add_step
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Level, Policy
from wiretape_store.store import Store
from wiretape_store.writing.rewrite import scrub
from wiretape_store.writing.writer import RunWriter

STRETCH = 8


def is_found(case: Case) -> bool:
    exchange = exchange_for(case)
    # Otherwise an escape that the search cannot see through would pass for a success.
    sent = "\n".join(map(str, astuple(exchange)))
    if not all(_shows(sent, secret) for secret in case.secrets):
        raise ValueError(f"the secret of case {case.id} cannot be seen even before redaction")
    stored = _stored(exchange)
    return not any(_shows(stored, secret) for secret in case.secrets)


def _stored(exchange: Exchange) -> str:
    """All that a run of this one exchange holds. A run to each case, so that none is helped by another."""
    with tempfile.TemporaryDirectory(prefix="wiretape-redaction-") as folder:
        store = Store(folder)
        writer = RunWriter(store, "case", RunHeader(command=exchange.command, redaction=Policy(Level.SECRETS)))
        request, response = exchange.request.encode(), exchange.response.encode()
        add_step(writer, request, response, exchange.url, exchange.headers, exchange.response_headers)
        scrub(store, writer.close(1_000_000))
        (step,) = store.open("case").steps
        # A body may lie in a compressed object. The rest is in the run's file.
        return b"\n".join([store.path("case").read_bytes(), *(body.read() for body in step.bodies)]).decode()


def _shows(text: str, secret: str) -> bool:
    stretches = {secret[start : start + STRETCH] for start in range(max(len(secret) - STRETCH, 0) + 1)}
    return any(stretch in reading for reading in _readings(text) for stretch in stretches)


def _readings(text: str) -> Iterator[str]:
    """The text under each depth of JSON escapes: a run's line holds a body, which holds a tool's JSON."""
    for _ in range(4):
        yield text
        yield unquote(text)
        text = re.sub(r'\\u([0-9a-fA-F]{4})|\\(["\\/])', lambda match: match[2] or chr(int(match[1], 16)), text)
