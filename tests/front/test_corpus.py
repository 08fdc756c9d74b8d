"""Real providers' traffic goes through the recorder and comes back the same."""

import gzip
import os
import random
import re
import zlib
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.corpus import FRAMING, read_corpus
from support.provider import Provider
from support.shell import Shell

CORPUS = os.environ.get("WIRETAPE_CORPUS")
REDACTED_HEADERS = frozenset({"set-cookie"})

pytestmark = pytest.mark.skipif(not CORPUS, reason="WIRETAPE_CORPUS does not name a folder of cassettes")


@dataclass
class Recorded:
    sh: Shell
    provider: Provider
    exchanges: list
    live: list

    def tap(self, *words):
        """With the provider as its upstream proxy, so that real host names are kept and never called."""
        return self.sh.tap(*words, env=dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self.provider.http))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    exchanges = read_corpus(Path(CORPUS))
    assert exchanges, f"{CORPUS} holds no cassette"
    provider = Provider()
    provider.answer = lambda call: serve(call, exchanges[len(provider.calls) - 1])
    recorded = Recorded(Shell(tmp_path_factory.mktemp("corpus")), provider, exchanges, [])
    try:
        with recorded.tap("record", "corpus") as tap:
            recorded.live = [ask(tap, exchange) for exchange in exchanges]
        tap.done.ok()
        yield recorded
    finally:
        provider.stop()


def serve(call, exchange):
    response = exchange.response
    headers = [*response.headers, *([("Content-Encoding", "gzip")] if response.gzipped else [])]
    if response.chunked or re.search("stream|ndjson", response.header("content-type")):
        chunks = re.findall(rb"(?s).{1,300}?\n\n|.{1,300}", response.body)
        call.stream(gzip_each(chunks) if response.gzipped else chunks, headers, status=exchange.status)
    else:
        call.reply(gzip.compress(response.body) if response.gzipped else response.body, exchange.status, headers)


def gzip_each(chunks):
    packer = zlib.compressobj(wbits=31)
    return [*(packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) for chunk in chunks), packer.flush()]


def ask(tap, exchange):
    request = exchange.request
    got = tap.ask(exchange.url, request.body or None, dict(request.headers), exchange.method)
    body = gzip.decompress(got.body) if got.header("content-encoding") == "gzip" else got.body
    return got.status, [pair for pair in got.headers if pair[0].lower() not in FRAMING], body


def answer_of(exchange):
    return exchange.status, list(exchange.response.headers), exchange.response.body


def without_secrets(answer):
    """Under the default rules, the only thing in these answers' bodies to redact is an OAuth token."""
    status, headers, body = answer
    body = re.sub(rb'("access_token": ?")[^"]*', rb"\1", body)
    return status, [(name, "" if name.lower() in REDACTED_HEADERS else value) for name, value in headers], body


def shuffled(exchanges, seed):
    """Identical requests keep their order, since that is all that tells their answers apart."""
    keys = [(exchange.method, exchange.url.partition("?")[0], exchange.request.body) for exchange in exchanges]
    queues = defaultdict(deque)
    for key, exchange in zip(keys, exchanges, strict=True):
        queues[key].append(exchange)
    random.Random(seed).shuffle(keys)
    return [queues[key].popleft() for key in keys]


def test_recording_changes_nothing_for_either_side(recorded):
    for exchange, call, answer in zip(recorded.exchanges, recorded.provider.calls, recorded.live, strict=True):
        url = f"https://{call.header('host')}{call.target}" if call.tunnel else call.target
        assert (call.method, url, call.body) == (exchange.method, exchange.url, exchange.request.body), exchange.source
        assert call.header("host") == urlsplit(exchange.url).netloc, exchange.source
        assert set(dict(exchange.request.headers).items()) <= set(call.headers), exchange.source
        assert answer == answer_of(exchange), exchange.source
    recorded.sh("verify").ok()


@pytest.mark.parametrize("seed", [None, 1, 2], ids=["in order", "shuffled", "shuffled again"])
def test_every_exchange_replays_byte_for_byte_and_the_provider_sees_no_connection(recorded, seed):
    exchanges = recorded.exchanges if seed is None else shuffled(recorded.exchanges, seed)
    connections = recorded.provider.connections
    with recorded.tap("replay", "corpus") as tap, tap.keeping_connections():
        for exchange in exchanges:
            assert without_secrets(ask(tap, exchange)) == without_secrets(answer_of(exchange)), exchange.source
        status, _, body = ask(tap, exchanges[0])
    assert status == 400
    assert b"used up" in body
    assert f"{len(exchanges)} hits, 1 miss, 0 unplayed steps" in tap.done.err
    assert recorded.provider.connections == connections
