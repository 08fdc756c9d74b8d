"""Replay goes live only when it is asked to, and only as far as it is asked to."""

import http.client

import pytest

from support.provider import trusting_provider
from support.runs import write_run
from wiretape_store.step import Ending, Origin


def peer_name(tap, provider):
    """Raises unless the certificate is the provider's own."""
    connection = http.client.HTTPSConnection(*tap.address, context=trusting_provider())
    connection.set_tunnel("localhost", provider.port)
    connection.request("GET", "/tunnelled")
    return connection.getresponse().status


@pytest.mark.parametrize("verb", ["record", "replay"])
@pytest.mark.parametrize("flags", [("--pass", "LOCAL*"), ("--only", "127.0.0.1")])
def test_a_passed_host_is_tunnelled_unrecorded_and_listed(sh, provider, verb, flags):
    write_run(sh.store, "replay", [])
    with sh.tap(verb, verb, *flags) as tap:
        assert peer_name(tap, provider) == 200
        assert tap.ask(provider.https, iter([b"ab", b"c"]), via="base-url").json()["size"] == 3
        assert tap.ask(f"http://localhost:{provider.port}", b"abcd").json()["size"] == 4
        if verb == "replay":
            assert tap.ask(f"http://localhost:{provider.port}").header("connection") == "close"
    assert "let through, unrecorded: localhost" in tap.done.ok().err
    assert sh.store.open(verb).steps == ()


@pytest.mark.parametrize("verb", ["record", "replay"])
def test_a_passed_host_is_reached_through_the_upstream_proxy(sh, provider, verb):
    write_run(sh.store, "replay", [])
    with sh.tap(verb, verb, "--pass", "localhost", env={"HTTPS_PROXY": provider.http}) as tap:
        assert peer_name(tap, provider) == 200
    assert [call.target for call in provider.connects] == [f"localhost:{provider.port}"]


def test_neither_the_run_nor_a_variable_nor_a_general_setting_lets_replay_go_live(sh, provider):
    (sh.folder / "wiretape.toml").write_text('pass = ["localhost"]\n')
    curl = ("curl", "-s", provider.https)
    sh("record", "r", "--", *curl).ok()
    done = sh("replay", "r", "--", *curl, env={"WIRETAPE_ON_MISS": "live", "WIRETAPE_PASS": "*", "WIRETAPE_ONLY": "x"})
    assert (done.status, provider.connections) == (3, 1)
    assert "add --pass localhost" in done.err
    (sh.folder / "wiretape.toml").write_text('[replay]\npass = ["localhost"]\n')
    sh("replay", "r", "--", *curl).ok()
    assert provider.connections == 2


def test_a_blocked_request_is_refused_live_and_in_replay_and_is_no_miss(sh, provider):
    def client(tap):
        return [tap.ask(provider.https + path, b"x").status for path in ("/stats/a", "/statsy")]

    with sh.tap("record", "r", "--block", "localhost/stats") as tap:
        assert client(tap) == [403, 200]
    assert [call.target for call in provider.calls] == ["/statsy"]
    assert sh.store.open("r").steps[0].ending is Ending.BLOCKED
    with sh.tap("replay", "r", "--require-all") as tap:
        assert client(tap) == [403, 200]
    assert "blocked 1 request by --block localhost/stats" in tap.done.ok().err
    with sh.tap("replay", "r", "--pass", "localhost") as tap:
        assert client(tap) == [403, 200]
    assert [call.target for call in provider.calls] == ["/statsy"] * 2


@pytest.fixture
def recorded(sh, provider):
    with sh.tap("record", "r") as tap:
        return {name: tap.ask(f"{provider.https}/{name}", [name]) for name in "ab"}


def test_on_miss_live_forwards_only_the_misses(sh, provider, recorded):
    digest = sh.store.open("r").digest
    with sh.tap("replay", "r", "--on-miss", "live") as tap:
        assert tap.ask(provider.https + "/a", ["a"]) == recorded["a"]
        assert tap.ask(provider.https + "/c", ["c"]).status == 200
    assert "sent to the provider" in tap.done.ok().err
    assert [call.target for call in provider.calls[2:]] == ["/c"]
    assert sh.store.open("r").digest == digest


@pytest.mark.parametrize(("flags", "kept"), [((), "acb"), (("--prune",), "ac")])
def test_on_miss_record_makes_a_new_version_of_the_run(sh, provider, recorded, flags, kept):
    old = sh.store.open("r")
    with sh.tap("replay", "r", "--on-miss", "record", *flags) as tap:
        answers = recorded | {name: tap.ask(f"{provider.https}/{name}", [name]) for name in "ac"}
    tap.done.ok()
    run = sh.store.open("r")
    assert "".join(step.request.url[-1] for step in run.steps) == kept
    assert [step.origin for step in run.steps[:2]] == [Origin.REPLAYED, Origin.LIVE]
    assert (run.header.parent.id, run.header.parent.digest, sh.store.names()) == (old.header.id, old.digest, ["r"])
    with sh.tap("replay", "r", "--on-miss", "record", *flags) as tap:
        assert all(tap.ask(f"{provider.https}/{name}", [name]) == answers[name] for name in kept)
    assert (sh.store.open("r").digest, len(provider.calls)) == (run.digest, 3)


def test_a_failed_command_prunes_nothing(sh, provider, recorded):
    script = f"curl -s {provider.https}/new; exit 5"
    assert sh("replay", "r", "--on-miss", "record", "--prune", "--", "sh", "-c", script).status == 5
    assert len(sh.store.open("r").steps) == 3


def test_of_two_new_versions_made_at_once_neither_is_lost(sh, provider, recorded):
    with sh.tap("replay", "r", "--on-miss", "record") as slow:
        slow.ask(provider.https + "/slow")
        sh("replay", "r", "--on-miss", "record", "--", "curl", "-s", provider.https + "/fast").ok()
    assert (slow.done.status, 'is kept as "r~' in slow.done.err) == (2, True)
    assert [sh.store.open(name).steps[0].request.url[-4:] for name in sh.store.names()] == ["fast", "slow"]
