from pathlib import Path

import pytest

from wiretape_protocols.wire.urls import parse_url


@pytest.fixture
def programs():
    return Path(__file__).with_name("programs")


@pytest.fixture
def round_trip(sh, provider):
    """Records a command and replays it with the provider gone. Gives what it printed, and the run's URLs."""

    def both_ways(*words, env=None):
        env = {"NO_PROXY": "localhost,127.0.0.1", "no_proxy": "localhost,127.0.0.1"} | (env or {})
        live = sh("record", "r", "--", *words, env=env).ok()
        provider.stop()
        asked = len(provider.calls)
        again = sh("replay", "r", "--require-all", "--", *words, env=env).ok()
        assert (again.out, len(provider.calls)) == (live.out, asked)
        return live.out, [parse_url(step.request.url) for step in sh.store.open("r").steps]

    return both_ways


@pytest.fixture
def captured(round_trip, provider):
    """Runs one of the programs, and gives the names of the clients that each base URL has a step from."""

    def run(*words, clients, bases=None, env=None):
        bases = bases or [provider.https, provider.http]
        _, urls = round_trip(*words, ",".join(bases), *clients, env=env)
        assert len(urls) == len(provider.calls)
        asked = [f"{url.scheme}://{url.authority}/{url.path.split('/')[1]}" for url in urls]
        return [name for name in clients if all(f"{base}/{name}" in asked for base in bases)]

    return run
