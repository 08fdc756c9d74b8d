"""A mitmproxy that the patches were not written for stops a tap at its start, and is named."""

import sys
import tomllib
from pathlib import Path

import pytest
from mitmproxy import http, version
from mitmproxy.master import Master
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http._http_h2 import BufferedH2Connection

import wiretape_addon
from wiretape_addon import compat
from wiretape_addon.compat import attributes, checks


def without(monkeypatch, owner, name):
    """As if a release had renamed an attribute that the constructor sets."""
    construct = owner.__init__

    def renaming(self, *arguments):
        construct(self, *arguments)
        delattr(self, name)

    monkeypatch.setattr(owner, "__init__", renaming)
    monkeypatch.setattr(owner, "__annotations__", {})


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (BufferedH2Connection, "stream_buffers"),
        (layers.HttpLayer, "waiting_for_establishment"),
        (Master, "_legacy_log_events"),
    ],
)
def test_a_missing_attribute_is_named(monkeypatch, owner, name):
    attributes.check()
    without(monkeypatch, owner, name)
    with pytest.raises(checks.UnsupportedMitmproxy, match=f"lacks {owner.__name__}.{name}, which"):
        attributes.check()


def test_a_missing_method_is_named(monkeypatch):
    monkeypatch.delattr(layers.HttpLayer, "get_connection")
    with pytest.raises(checks.UnsupportedMitmproxy, match=r"lacks HttpLayer\.get_connection"):
        attributes.check()


def test_a_missing_class_is_named():
    with pytest.raises(checks.UnsupportedMitmproxy, match="Http4Client"), checks.importing_internals():
        from mitmproxy.proxy.layers.http import Http4Client  # noqa: F401


@pytest.mark.parametrize("other", ["12.2.9", "12.4.0", "12.30.0", "13.3.0"])
def test_only_the_tested_minor_version_is_allowed(monkeypatch, other):
    monkeypatch.setattr(version, "VERSION", other)
    with pytest.raises(checks.UnsupportedMitmproxy, match=f"mitmproxy {other} is installed"):
        checks.check_version()


def test_the_package_asks_for_the_version_that_is_checked():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    major, minor = checks.TESTED.split(".")
    assert f"mitmproxy>={major}.{minor},<{major}.{int(minor) + 1}" in project["dependencies"]


@pytest.mark.parametrize("stock", [False, True])
def test_a_tap_does_not_start_with_another_version(sh, stock):
    script = Path(wiretape_addon.__file__).with_name("script.py")
    main, words = ("wiretape.cli import main", ["record", "r"])
    if stock:
        main = "mitmproxy.tools.main import mitmdump as main"
        words = ["-s", script, "--listen-host", "127.0.0.1", "-p", "0", "--set", "wiretape_run=r"]
    program = f"import mitmproxy.version as v; v.VERSION = '12.99.0'; from {main}; main()"
    done = sh.run(sys.executable, "-c", program, *words)
    assert done.status != 0
    assert "mitmproxy 12.99.0 is installed, and wiretape works only with" in done.out + done.err
    assert "r" not in sh.store


def test_mitmproxy_still_checks_the_types_of_its_messages():
    compat.install()
    with pytest.raises(TypeError, match="timestamp_start"):
        http.Response(b"HTTP/1.1", 200, b"OK", http.Headers(), b"", None, "now", None)
