"""The control API, and who may connect."""

import base64
import http.client
import json
from urllib.parse import urlsplit

import pytest

from support.provider import trusting_provider
from support.runs import write_run
from support.shell import StandingTap

TOKEN = "let-me-in"


def call(server, method, path, order=None, **headers):
    connection = http.client.HTTPConnection(*server.address, timeout=60)
    connection.request(method, path, None if order is None else json.dumps(order), headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def open_tap(server, **order):
    status, opened = call(server, "POST", "/_wiretape/taps", order)
    assert status == 201, opened
    return StandingTap(None, opened), f"/_wiretape/taps/{opened['id']}"


def test_many_taps_record_switch_and_replay_at_once(sh, provider):
    with sh.tap("serve") as server:
        assert call(server, "GET", "/_wiretape/health") == (200, {"status": "ok"})
        taps = {name: open_tap(server, mode="record", run=name) for name in "ab"}
        live = {name: tap.ask(provider.https, ["on 2026-04-12"]) for name, (tap, _) in taps.items()}
        assert call(server, "DELETE", taps["b"][1])[1]["recorded"]["steps"] == 1
        tap, path = taps["a"]
        assert call(server, "PUT", path, {"run": "a"})[1]["previous"]["recorded"]["steps"] == 1
        kept_open, target = tap.connect(provider.https)
        for name in "ab":
            kept_open.request("POST", target, b'["on 2026-04-12"]' if name == "a" else b'["on 2026-04-13"]')
            assert kept_open.getresponse().read() == live[name].body
            assert call(server, "GET", path + "/report")[1]["hits"] == 1
            call(server, "PUT", path, {"run": "b", "options": {"mask": ["date"]}})
        assert tap.ask(provider.https, ["other"]).status == 400
        assert call(server, "PUT", path, {"run": "none"})[0] == 404
        assert call(server, "GET", path + "/report")[1]["diverged"]
        assert [listed["mode"] for listed in call(server, "GET", "/_wiretape/taps")[1]["taps"]] == ["idle"]
    assert (server.done.status, len(provider.calls)) == (3, 2)


def test_an_idle_tap_lets_nothing_through_and_a_tunnel_does_not_outlast_its_job(sh, provider):
    with sh.tap("serve") as server:
        for first in ({"mode": "record", "run": "r"}, {"run": "r"}):
            tap, path = open_tap(server, **first, options={"pass": "localhost"})
            tunnel = http.client.HTTPSConnection(*tap.address, context=trusting_provider())
            tunnel.set_tunnel("localhost", provider.port)
            tunnel.request("GET", "/")
            tunnel.getresponse().read()
            call(server, "PUT", path, {"mode": "idle"})
            with pytest.raises(OSError):
                tunnel.request("GET", "/")
                tunnel.getresponse()
            assert "lets nothing through" in tap.ask(provider.https).json()["message"]
    assert len(provider.calls) == 2


def test_a_wrong_order_is_answered_with_its_cause(sh):
    write_run(sh.store, "taken", [])
    with sh.tap("serve") as server:
        for order, status, cause in [
            ({"run": "none"}, 404, 'no run "none"'),
            ({"mode": "record", "run": "taken"}, 409, "exists"),
            ({"run": "../x"}, 400, "cannot name a run"),
            ({"mode": "play"}, 400, "mode is"),
            ({"runs": [1]}, 400, "a list of"),
            ({"run": "taken", "options": {"maks": []}}, 400, "'mask'"),
            ({"run": "taken", "options": {"listen": "0.0.0.0:1"}}, 400, "not an option"),
            ({"rnu": "taken"}, 400, "whose fields"),
        ]:
            answered, body = call(server, "POST", "/_wiretape/taps", order)
            assert (answered, cause in body["message"]) == (status, True), body
        assert call(server, "GET", "/_wiretape/taps") == (200, {"taps": []})
        assert call(server, "DELETE", "/_wiretape/taps/7")[0] == 404


@pytest.mark.parametrize("words", [("serve",), ("replay", "r"), ("record", "new")])
def test_a_web_page_cannot_drive_a_tap(sh, provider, words):
    write_run(sh.store, "r", [])
    with sh.tap(*words) as tap:
        for headers in ({"Origin": "https://a.test"}, {"Host": "rebound.test:80"}, {"Sec-Fetch-Site": "cross-site"}):
            for path in ("/_wiretape/taps", "/_wiretape/marks", f"/http/127.0.0.1:{provider.port}/"):
                assert call(tap, "POST", path, {}, **headers)[0] == 403
    assert (tap.done.status, provider.connections) == (0, 0)


def test_another_address_needs_a_token(sh):
    for words in (("serve",), ("record", "r")):
        done = sh(*words, "--listen", "0.0.0.0:0")
        assert (done.status, "needs a token" in done.err) == (2, True)


def test_the_token_admits_in_every_way_and_goes_no_further(sh, provider):
    login = {"Proxy-Authorization": "Basic " + base64.b64encode(f"any:{TOKEN}".encode()).decode()}
    base = f"/http/127.0.0.1:{provider.port}"

    def client(tap):
        assert urlsplit(tap.url).password == TOKEN
        refused = [tap.ask(provider.http).status, call(tap, "GET", base)[0], call(tap, "GET", f"/token/no{base}")[0]]
        with pytest.raises(OSError, match="407"):
            tap.ask(provider.https)
        assert (refused, call(tap, "GET", "/_wiretape/health")[0]) == ([407, 401, 401], 200)
        return [
            sh.run("curl", "-sf", provider.https, env=tap.env).ok().out,
            sh.run("curl", "-sf", f"{tap.env['WIRETAPE_URL']}{base}/a", env=tap.env).ok().out,
            tap.ask(provider.http + "/b", headers=login).json(),
            call(tap, "GET", f"/token/{TOKEN}{base}/c", Host="tap:8080"),
            call(tap, "GET", base + "/d", **{"X-Wiretape-Token": TOKEN}),
        ]

    sh.env["WIRETAPE_TOKEN"] = TOKEN
    live, again = sh.both_ways(client)
    assert (again, len(provider.calls)) == (live, 5)
    everything = repr(provider.calls).encode() + sh.stored_bytes() + (sh.folder / "tap-1.log").read_bytes()
    assert not any(secret in everything for secret in (TOKEN.encode(), b"uthorization", b"etape-Token"))
    with sh.tap("serve", "--listen", "0.0.0.0:0") as server:
        assert call(server, "POST", "/_wiretape/taps")[0] == 401
        _, opened = call(server, "POST", "/_wiretape/taps", {"run": "r"}, Authorization=f"Bearer {TOKEN}", Host="tap:1")
        assert opened["proxy"].startswith(f"http://wiretape:{TOKEN}@tap:")
        assert call(server, "GET", "/_wiretape/taps", Authorization=f"Bearer {TOKEN}", Host="no host")[0] == 400
