"""`replay --on-miss accept` as a user and a client of the control API meet it."""

import json

import httpx
import pytest

from support.conversations import CHAT, record, refund
from wiretape_sharing.signing import kept
from wiretape_store.sidecars import approval

AGENT = """
import json, os, sys, urllib.request
for request in json.loads(sys.argv[1]):
    url = os.environ["WIRETAPE_URL"] + "/https/api.example.test/v1/chat/completions"
    headers = {"content-type": "application/json"}
    print(urllib.request.urlopen(urllib.request.Request(url, json.dumps(request).encode(), headers)).read())
"""
TODAY = json.dumps([request for request, _, _ in refund()]).replace("fair", "kind")


@pytest.mark.cold
def test_it_is_offline_and_says_what_it_did_then_and_later(sh):
    old, agent = record(sh.store, "r", refund()), sh.python(AGENT)
    kept.path(sh.store, old.header.id).parent.mkdir()
    kept.path(sh.store, old.header.id).write_text("[]")
    assert "add --on-miss accept" in sh("replay", "r", "--", *agent, TODAY).err
    words = ("-X", "importtime", "-m", "wiretape", "replay", "r", "--on-miss", "accept", "--report", "report.json")
    done = sh.run(sh.interpreter, *words, "--", *agent, TODAY).ok()
    assert "mitmproxy" not in done.err
    assert "Refunded in full." in done.out
    assert 'accepted 2 changed requests into "r"' in done.err
    assert done.err.count("received  Be kind.") == 1
    assert "The signature does not hold" in done.err
    report = json.loads((sh.folder / "report.json").read_text())
    assert [(each["step"], each["path"]) for each in report["accepted"]] == [
        (n, "$.messages[0].content") for n in (1, 2)
    ]
    assert "answered for another request: steps 1, 2" in sh("replay", "r", "--", *agent, TODAY).ok().err
    assert "answered for another request: steps 1, 2" in sh("show", "r").ok().out


@pytest.mark.parametrize("text", ['on-miss = "accept"', '[replay]\non_miss = "ACCEPT"'])
def test_no_file_turns_it_on(sh, text):
    record(sh.store, "r", refund())
    (sh.folder / "wiretape.toml").write_text(text)
    done = sh("replay", "r", "--", "true")
    assert (done.status, "no file can turn it on" in done.err) == (2, True)


def test_a_control_order_accepts_unless_it_is_not_kept_and_a_held_command_stays_held(sh):
    old = record(sh.store, "r", refund(), command=("./strangers",))
    approval.hold_anyway(sh.store, old.header)
    with sh.tap("serve") as server:
        for keep in (False, None):
            order = {"run": "r", "options": {"on-miss": "accept"}}
            tap = server.ask(f"{server.url}/_wiretape/taps", order).json()
            with httpx.Client(trust_env=False) as client:
                for request in json.loads(TODAY):
                    client.post(f"{tap['url']}/https/{CHAT.removeprefix('https://')}", json=request).raise_for_status()
            report = server.ask(f"{server.url}/_wiretape/taps/{tap['id']}", {"keep": keep}, method="DELETE").json()
            assert (len(report["accepted"]), report["diverged"]) == (0 if keep is False else 2, False)
            assert (sh.store.open("r").digest == old.digest) == (keep is False)
    assert approval.is_held(sh.store, sh.store.open("r").header)
