"""The Python API, in a program of its own."""

import httpx

import wiretape
from support.runs import write_run

PROGRAM = """
import os, sys, urllib.error, urllib.request, wiretape
base, before = sys.argv[1], dict(os.environ)

def ask(text):
    return urllib.request.urlopen(base, text.encode()).read()

with wiretape.record("r") as tap:
    live = ask("on 2026-04-12")
    assert [step.request.body.read() for step in tap.steps] == [b"on 2026-04-12"]
assert (tap.report.recorded, wiretape.runs(), dict(os.environ)) == (1, ["r"], before)
assert wiretape.load("r").steps[0].response.body.read() == live

with wiretape.replay("r", mask=["date"], require_all=True) as tap:
    assert (ask("on 2026-04-13"), tap.report.hits, len(tap.steps)) == (live, 1, 1)

for swallow in (True, False):
    try:
        with wiretape.replay("r"):
            try:
                ask("other")
            except urllib.error.HTTPError:
                if not swallow:
                    raise
    except wiretape.ReplayDiverged as error:
        print(error.report.misses[0].cause, "received  other" in str(error), type(error.__cause__).__name__)

try:
    with wiretape.record("r", overwrite=True):
        ask("worse")
        raise KeyError
except KeyError:
    print(wiretape.load("r").steps[0].request.body.read())

for opening in (wiretape.replay("none"), wiretape.record("r"), wiretape.replay("r", maks=["date"])):
    try:
        opening.__enter__()
    except wiretape.WiretapeError as error:
        print(type(error).__name__)

with wiretape.replay("r", set_environment=False) as tap:
    assert dict(os.environ) == before
    assert urllib.request.urlopen(tap.url + "/" + base.replace("://", "/"), b"on 2026-04-12").read() == live
print("mitmproxy" in sys.modules)
"""


def test_record_replay_and_read(sh, provider):
    assert sh.run(*sh.python(PROGRAM), provider.https).ok().out.splitlines() == [
        "changed True NoneType",
        "changed True HTTPError",
        "b'on 2026-04-12'",
        "RunNotFound",
        "RunExists",
        "UsageError",
        "False",
    ]
    assert (len(provider.calls), list((sh.folder / "tmp").iterdir())) == (2, [])


def test_every_public_name_is_there():
    assert all(getattr(wiretape, name) for name in wiretape.__all__)


def test_a_block_forks_a_run_and_diff_finds_where(sh, provider, monkeypatch):
    monkeypatch.chdir(sh.folder)
    url = f"{provider.http}/stock"
    write_run(sh.store, "r", [(b"", {"left": 3}), (b"", {"left": 2})], url=url, method="GET", headers=())
    with wiretape.fork("r", "f", edits=[("body", 2, '{"left": 0}')], offline=True, set_environment=False) as tap:
        left = [httpx.get(url, proxy=tap.url, trust_env=False).json()["left"] for _ in range(2)]
    assert (left, tap.report.recorded, provider.connections) == ([3, 0], 2, 0)
    assert (wiretape.diff("r", "r"), wiretape.diff("r", "f").step) == (None, 2)
    assert wiretape.diff("r", "f", structure=True) is None
