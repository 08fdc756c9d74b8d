"""One function says what becomes of a request."""

import pytest

from wiretape_replay.tap.admission import Admission
from wiretape_replay.tap.hosts import HostRules
from wiretape_replay.tap.request import BadRequest
from wiretape_replay.tap.routing import Route, TapMode, TapSettings, read_connect, read_head, route_of

HOSTS = HostRules(passed=("pass.test", "part.test", "127.0.0.1"), blocked=("block.test", "part.test/admin"))
SETTINGS = TapSettings(TapMode.REPLAY, ("127.0.0.1", 8080), hosts=HOSTS)


def route(target, settings=SETTINGS, headers=()):
    return route_of(settings, read_head(settings, "GET", target, headers, None))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (TapMode.IDLE, Route.NO_RUN),
        (TapMode.RECORD, Route.RECORD),
        (TapMode.REPLAY, Route.REPLAY),
        (TapMode.MIXED, Route.MIX),
    ],
)
def test_the_mode_decides_only_what_no_host_rule_covers(mode, expected):
    settings = SETTINGS._replace(mode=mode)
    routes = {
        "http://api.test/": expected,
        "/https/api.test/v1": expected,
        "http://pass.test/": Route.PASS,
        "/https/part.test/other": Route.PASS,
        "http://part.test/admin/users": Route.BLOCK,
        "http://block.test/": Route.BLOCK,
        "/_wiretape/health": Route.CONTROL,
        "http://127.0.0.1:8080/_wiretape/marks": Route.CONTROL,
    }
    assert {target: route(target, settings) for target in routes} == routes


@pytest.mark.parametrize(
    ("authority", "unread"),
    [("pass.test:443", True), ("api.test:443", False), ("part.test:443", False), ("127.0.0.1:8080", False)],
)
def test_a_tunnel_is_left_unread_only_if_no_request_in_it_could_be_blocked_or_for_the_tap(authority, unread):
    assert (route_of(SETTINGS, read_connect(SETTINGS, authority, ())) is Route.PASS) == unread


def test_a_request_without_the_token_gets_no_route_and_one_with_it_does_not_carry_it_on():
    settings = SETTINGS._replace(admission=Admission("dummy"))
    for target, status in (("http://api.test/", 407), ("/https/api.test/", 401)):
        with pytest.raises(BadRequest) as refused:
            route(target, settings)
        assert refused.value.status == status
        assert read_head(settings, "GET", target, (("x-wiretape-token", "dummy"),), None).headers == ()
