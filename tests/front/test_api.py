"""The Python API, in a program of its own."""

import shutil

import httpx
import pytest

import wiretape
from support.bundles import DOCUMENT, bundle_of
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


def test_a_run_is_frozen_and_its_bodies_are_read_when_asked_for(sh, monkeypatch):
    monkeypatch.chdir(sh.folder)
    write_run(sh.store, "r", [(b"ask", DOCUMENT.encode())])
    run = wiretape.load("last", "recordings")
    monkeypatch.chdir(sh.folder / "tmp")
    step = run.step(1)
    assert (run.name, step.origin, step.ending, step.response.body.read()) == (
        "r",
        "live",
        "complete",
        DOCUMENT.encode(),
    )
    assert {name for name in dir(step) if name[0] != "_"} == {"number", "ending", "origin", "request", "response"}
    with pytest.raises(AttributeError):
        step.number = 2
    with pytest.raises(wiretape.WiretapeError, match="no step 0"):
        run.step(0)
    shutil.rmtree(sh.store.objects.folder)
    with pytest.raises(wiretape.Damage):
        wiretape.load("r", sh.store.root)


@pytest.mark.slow
def test_runs_are_read_and_replayed_from_a_bucket_and_a_bundle(sh, monkeypatch):
    monkeypatch.chdir(sh.folder)
    monkeypatch.setenv("WIRETAPE_CACHE", str(sh.folder / "cache"))
    write_run(sh.store, "r", [(b"", b"answer")], url="http://shop.test/", method="GET", headers=())
    (sh.folder / "r.wiretape").write_bytes(bundle_of(sh.store, "r"))
    sh("push", url := (sh.folder / "bucket").as_uri()).ok()
    shutil.rmtree(sh.store.root)
    assert (wiretape.runs(url), wiretape.load("r", url)) == (["r"], wiretape.load("r.wiretape"))
    for name, where in (("r", {"store": url}), ("r.wiretape", {})):
        with wiretape.replay(name, set_environment=False, **where) as tap:
            assert httpx.get(f"{tap.url}/http/shop.test/", trust_env=False).content == b"answer"
        assert [step.response.body.read() for step in tap.steps] == [b"answer"]
