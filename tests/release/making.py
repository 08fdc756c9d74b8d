"""How `format-1/` was made: `PYTHONPATH=tests python -m release.making FOLDER`.

That folder stands for what users have on their disks, so it is never made again. Something new in the format gets
a new run beside the old ones. The bodies here are what the tests expect to read back.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from wiretape_debugger.text_form import text_of
from wiretape_protocols.limits import Limits
from wiretape_sharing.bundles.packing import pack, write_bundle
from wiretape_store.format.folders import Folder
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.redaction import Level, Policy
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.step import Ending, Frame, Origin
from wiretape_store.store import Store
from wiretape_store.writing.writer import RunWriter

RELEASED = Path(__file__).with_name("format-1")
SITE = "https://shop.example.test"
TOUR = "Shop/café tour"
TAG_KEY = "the tag key of the release tests"
JSON = (("content-type", "application/json"), ("x-client", "café"))

_OPENING = [{"role": "system", "content": " ".join(f"Rule {n}: be kind to customer {n * n}." for n in range(12))}]
ASKED = json.dumps({"today": "2026-04-12", "messages": _OPENING}).encode()
ASKED_AGAIN = ASKED[:-2] + b', {"role": "user", "content": "Thanks"}]}'
EVENTS = [b'data: {"stream": 1775988000000000, "of": [1, 2, 3, 5, 8], "rows_read": %d}\n\n' % n for n in range(4)]
DOCUMENT = "".join(f"Clause {n} follows clause {n - 1}.\n" for n in range(1, 320)).encode()
BINARY = bytes(range(128, 160))
MESSAGES = [
    ("response", b"welcome", Frame.TEXT),
    ("request", b"\xff\x00", Frame.BINARY),
    ("response", b"\x00\xff", Frame.BINARY),
    ("request", b"bye", Frame.TEXT),
    ("response", b"4001 so long", Frame.CLOSE),
]
QUEUES = [
    {"source": "clock", "site": "agent.py:<module>", "values": [1775988000000000]},
    {"source": "random", "site": "agent.py:<module>", "values": [17]},
    {"source": "uuid", "site": "agent.py:<module>", "values": ["00000000-0000-4000-8000-000000000017"]},
    {"source": "uuid", "site": "agent.py:other", "values": ["00000000-0000-4000-8000-000000000018"], "hints": [7]},
]
FRACTIONS = [{"source": "fraction", "site": "tool.js:roll", "values": [0.25]}]
NOTES = [
    ("env", {"variables": {"SHOP": "north"}}),
    ("clock", {"started": "2026-04-12T10:00:00Z", "pinned": True}),
    ("reads", {"part": 1, "process": 1, "program": "python agent.py", "hint": 1, "queues": QUEUES}),
    ("reads", {"part": 2, "process": 2, "program": "node tool.js", "hint": 2, "queues": FRACTIONS}),
    ("tunnel", {"host": "packages.example.test:443", "why": "pass"}),
    ("tunnel", {"host": "db.example.test:5432", "why": "not HTTP"}),
    ("mark", {"data": {"phase": "done"}}),
    ("of-a-later-release", {"carried": "over"}),
]


def begin(writer, path, body=b"", headers=JSON, http="1.1"):
    at = writer.steps * 1000
    step = writer.begin(at, "POST" if body else "GET", SITE + path, headers, http)
    step.data(at + 1, "request", body)
    step.end_request(at + 2)
    return step


def answer(step, body, headers=JSON, status=(200, "OK"), ending=Ending.COMPLETE, **end):
    step.respond(step.started + 10, *status, headers)
    step.data(step.started + 20, "response", body)
    step.end(step.started + 30, ending, **end)


def start(store, name, number, limits=None, **fields):
    started = datetime(2026, 4, 12, 10, number, tzinfo=UTC)
    header = RunHeader(f"{number:032x}", started, **{"redaction": Policy(salt="5a" * 16)} | fields)
    return RunWriter(store, name, header, limits=limits)


def tour(store):
    policy = Policy(Level.STANDARD, ("ORDER-[0-9]+",), ("x-pin",), ("$.card",), ("help@shop.test",), "5a" * 16)
    folders = tuple(Folder(role, 9, role.encode().hex()[:8] + "0000") for role in ("working", "home", "temporary"))
    about = {"command": ("python", "agent.py"), "folder": "..", "block": ("ads.example.test",), "folders": folders}
    writer = start(store, TOUR, 1, redaction=policy, **about)
    answer(begin(writer, "/chat", ASKED), b'{"say": "Hello"}')
    answer(begin(writer, "/chat", ASKED_AGAIN), b'{"say": "Welcome"}')

    stream = begin(writer, "/stream")
    stream.flush()
    stream.respond(2010, 200, "OK", (("content-type", "text/event-stream"),))
    for number, event in enumerate(EVENTS):
        stream.data(2020 + number, "response", event)
        if number == 2:
            stream.flush()
    answer(begin(writer, "/terms"), DOCUMENT, (("content-type", "text/plain"),))
    stream.end(3500, Ending.COMPLETE)

    answer(begin(writer, "/logo", http="1.0"), BINARY, (("content-type", "image/x-logo"),))
    answer(begin(writer, "/packed"), gzip.compress(b"unpacked", mtime=0), (("content-encoding", "gzip"),))
    answer(begin(writer, "/trailed", http="2"), b"{}", status=(200, ""), trailers=(("x-checked", "yes"),))
    answer(begin(writer, "/order", b'{"order": "ORDER-17"}'), b'{"mail": "customer@shop.test"}')
    for caller in ("first", "second"):
        answer(begin(writer, "/me", headers=(("authorization", f"Bearer dummy-{caller}"),)), b"{}")

    upgrade = (("connection", "Upgrade"), ("upgrade", "websocket"))
    socket = begin(writer, "/socket", headers=upgrade)
    socket.respond(10010, 101, "Switching Protocols", upgrade)
    for number, (side, data, frame) in enumerate(MESSAGES):
        socket.data(10020 + number, side, data, frame)
    socket.end(10030, Ending.COMPLETE)

    for number, (kind, fields) in enumerate(NOTES):
        writer.note({"kind": kind, "at": 11000 + number} | fields)
    writer.close(12000, 0)


def fork(store):
    run = store.open(TOUR)
    parent = Parent(TOUR, run.header.id, run.digest)
    writer = start(store, "fork", 2, parent=parent, forked_from=parent)
    writer.copy(run.step(1), origin=Origin.REPLAYED)
    step = begin(writer, "/chat", ASKED_AGAIN)
    step.came_from(Origin.EDITED)
    answer(step, b'{"say": "Goodbye"}')
    writer.close(2000, 1)


def endings(store):
    writer = start(store, "endings", 3, Limits(body=64), redaction=Policy(Level.OFF, salt="5a" * 16))
    for ending in Ending:
        step = begin(writer, "/" + ending.name.lower(), headers=())
        if ending is Ending.COMPLETE:
            step.came_from(Origin.IMPORTED)
        if ending in (Ending.COMPLETE, Ending.CLIENT_LEFT, Ending.CLOSED, Ending.OPEN):
            answer(step, b"so far", (), ending=ending)
        elif ending is Ending.BLOCKED:
            answer(step, b"", (), (403, "Forbidden"), ending)
        else:
            step.end(step.started + 30, ending, f"the provider's side: {ending}")
    answer(begin(writer, "/large", headers=()), b"x" * 65, ())
    unfinished = writer.begin(11000, "POST", SITE + "/upload", (("content-type", "application/x-ndjson"),))
    unfinished.data(11001, "request", b'{"row": 1}\n')
    unfinished.end(11002, Ending.CLIENT_LEFT)
    writer.close(12000)


def keyed(store):
    os.environ["WIRETAPE_TAG_KEY"] = TAG_KEY
    writer = start(store, "keyed", 4, redaction=replace(Policy(), level=Level.STRICT).salted("5a" * 16))
    answer(begin(writer, "/find", b'{"mail": "customer@shop.test"}'), b'{"found": true}')
    writer.close(1000)
    del os.environ["WIRETAPE_TAG_KEY"]


def interrupted(store):
    writer = start(store, "interrupted", 5)
    answer(begin(writer, "/chat", ASKED), b'{"say": "Hello"}')
    hung = begin(writer, "/stream")
    hung.respond(1010, 200, "OK", (("content-type", "text/event-stream"),))
    for event in EVENTS[:2]:
        hung.data(1020, "response", event)
        hung.flush()
    writer.file.abandon()
    path = store.path("interrupted")
    path.write_bytes(path.read_bytes()[:-40])


def make(folder):
    """The tour and its fork come by way of the bundle, so that the store has the files that an import leaves."""
    key, bundle, store = (
        Ed25519PrivateKey.from_private_bytes(bytes(32)),
        folder / "tour.wiretape",
        Store(folder / "store"),
    )
    folder.mkdir()
    (folder / "signer.pub").write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b"\n")
    rules = RunRules((("mask", "date", ""), ("ignore", "$.trace", "shop.example.test/chat")), ("x-shop",), ("range",))
    with tempfile.TemporaryDirectory() as scratch, open(bundle, "wb") as file:
        tour(sender := Store(scratch))
        fork(sender)
        write_bundle(file, [pack(sender, name, rules) for name in sender.names()], key)
    subprocess.run([sys.executable, "-m", "wiretape", "import", bundle, "--store", store.root], check=True)
    for write in (endings, keyed, interrupted):
        write(store)
    (folder / "tour.yaml").write_bytes(text_of(store.open(TOUR)).encode())


if __name__ == "__main__":
    make(Path(sys.argv[1]))
