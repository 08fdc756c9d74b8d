import io
import json
from datetime import datetime

import pytest

from support.cassettes import imported
from support.playing import ask, player_of
from support.runs import write_run
from wiretape_sharing.formats import har_export
from wiretape_store.redaction import Level, Policy
from wiretape_store.step import Frame

NUMBER = int | float
MESSAGE = {"httpVersion": str, "cookies": list, "headers": list, "headersSize": int, "bodySize": int}
# The fields that HAR 1.2 requires. Those that end in a question mark are optional.
ENTRY = {
    "startedDateTime": str,
    "time": NUMBER,
    "cache": dict,
    "timings": {"send": NUMBER, "wait": NUMBER, "receive": NUMBER},
    "request": MESSAGE | {"method": str, "url": str, "queryString": list, "postData?": {"mimeType": str, "text": str}},
    "response": MESSAGE
    | {
        "status": int,
        "statusText": str,
        "redirectURL": str,
        "content": {"size": int, "mimeType": str, "text?": str, "encoding?": str},
    },
}
EXCHANGES = [
    ({"to": "ada@lovelace.org"}, {"sent": "ada@lovelace.org"}),
    (b"\0\xff", b"\xfe\0", {"headers": (), "response_headers": ()}),
    ({"n": 1}, (b"data: 1\n", b"\ndata: 2\n\n"), {"response_headers": [("content-type", "text/event-stream")]}),
]


def assert_shaped(value, shape):
    if not isinstance(shape, dict):
        assert isinstance(value, shape)
        return
    assert {key for key in value if not key.startswith("_")} <= {key.rstrip("?") for key in shape}
    for key, inner in shape.items():
        if not key.endswith("?") or key[:-1] in value:
            assert_shaped(value[key.rstrip("?")], inner)


def test_an_export_is_valid_har_that_imports_elsewhere_and_replays(sh):
    run = write_run(sh.store, "r", EXCHANGES, Policy(Level.STRICT))
    sh("export", "r", "-o", "r.har").ok()
    text = (sh.folder / "r.har").read_text()
    assert "lovelace" not in text
    log = json.loads(text)["log"]
    assert_shaped(log, {"version": str, "creator": {"name": str, "version": str}, "entries": list})
    for entry in log["entries"]:
        assert_shaped(entry, ENTRY)
        assert datetime.fromisoformat(entry["startedDateTime"]).tzinfo
        assert entry["time"] == pytest.approx(sum(entry["timings"].values()))
    again = imported(type(sh.store)(sh.folder / "elsewhere"), text)
    assert [step.response.body.chunks for step in again.steps] == [step.response.body.chunks for step in run.steps]
    player = player_of(again)
    assert json.loads(ask(player, EXCHANGES[0][0])) == EXCHANGES[0][1]
    assert ask(player, b"\0\xff", headers=()) == b"\xfe\0"
    assert ask(player, {"n": 1}) == b"data: 1\n\ndata: 2\n\n"


def test_an_unknown_suffix_is_refused(sh):
    write_run(sh.store, "r", EXCHANGES)
    done = sh("export", "r", "-o", "r.txt")
    assert (done.status, (sh.folder / "r.txt").exists()) == (2, False)
    assert "End it with .har" in done.err


def test_a_websocket_flow_keeps_its_messages_through_import_and_export(store):
    from mitmproxy.io import FlowWriter
    from mitmproxy.test.tflow import twebsocketflow

    file = io.BytesIO()
    FlowWriter(file).add(twebsocketflow())
    first = imported(store, file.getvalue())
    for run in (first, imported(store, har_export.write(first, "1"), "again")):
        sent, received = ([(chunk.frame, data) for chunk, data in body.by_chunk()] for body in run.step(1).bodies)
        assert sent[:2] == [(Frame.BINARY, b"hello binary"), (Frame.TEXT, b"hello text")]
        assert received[0] == (Frame.TEXT, b"it's me")
        assert not run.step(1).unreplayable
