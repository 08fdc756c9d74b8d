"""What wiretape does for Windows and macOS, as far as Linux can show it. `tests/windows` has the rest."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta

import pytest

from support.runs import write_run
from wiretape.doctor import examine
from wiretape.doctor.probes import notes_for, probes_for
from wiretape.launch.environment.formats import FORMATS
from wiretape.launch.pinning.shift import ClockShift, faketime_variables
from wiretape_store.format.run_header import RunHeader
from wiretape_store.writing.writer import RunWriter

TEXT = "é → 二 😀"


@pytest.mark.cold
def test_a_pipe_in_cp1252_gets_escapes_for_what_it_lacks_and_json_that_means_the_same(sh):
    write_run(sh.store, "r", [(json.dumps({"q": TEXT}, ensure_ascii=False).encode(), b"{}")])
    narrow = {"PYTHONIOENCODING": "cp1252"}
    shown = sh("show", "r", "1", env=narrow).ok().out.encode(errors="surrogateescape").decode("cp1252")
    assert r"é \u2192 \u4e8c \U0001f600" in shown
    escaped, plain = (sh("show", "r", "1", "--json", env=env).ok() for env in (narrow, {}))
    assert (escaped.out.isascii(), TEXT in plain.out, escaped.json()) == (True, True, plain.json())


def test_powershell_is_given_only_ascii():
    line = FORMATS["powershell"]({"A": "Zoë's 😀"})
    assert line == "$env:A = 'Zo' + [char]0xEB + '''s ' + [char]0xD83D + [char]0xDE00 + ''"


PLACES_OF_ROOTS = {
    "a distribution's file": "trust._DISTRIBUTIONS_ROOTS = ('provider-ca.pem',)",
    "a keychain, beside what OpenSSL cannot read": """
import types, wassima
trust.sys = types.SimpleNamespace(platform="darwin")
wassima.register_ca(b"no certificate")
wassima.register_ca(open("provider-ca.pem").read())
""",
    "nowhere": "",
}


@pytest.mark.parametrize("place", PLACES_OF_ROOTS)
def test_a_provider_is_trusted_by_the_systems_roots(sh, provider, place):
    """No test may change the machine's own, so wiretape is told of another place."""
    del sh.env["WIRETAPE_UPSTREAM_CA"]
    source = f"from wiretape.launch import trust\n{PLACES_OF_ROOTS[place]}\nfrom wiretape.cli import main\nmain()"
    done = sh.run(*sh.python(source), "record", "r", "--", "curl", "--silent", "--fail", provider.https)
    trusted = place != "nowhere"
    assert (done.status == 0, len(provider.calls)) == (trusted, trusted), done.err


DATES = """
import os, ssl, http.client, urllib.parse
tap = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
connection = http.client.HTTPSConnection(tap.hostname, tap.port)
connection.set_tunnel("provider.test")
connection.connect()
print(*(ssl.cert_time_to_seconds(connection.sock.getpeercert()[end]) for end in ("notBefore", "notAfter")))
"""


@pytest.mark.skipif(not faketime_variables({}, ClockShift()), reason="needs libfaketime")
def test_under_a_clock_that_is_set_back_two_years_a_certificate_is_valid_and_within_apples_limit(sh):
    then = datetime.now(UTC) - timedelta(days=800)
    RunWriter(sh.store, "r", RunHeader(started=then)).close(1)
    done = sh("replay", "r", "--clock", "recorded", "--", sys.executable, "-c", DATES).ok()
    since, until = (datetime.fromtimestamp(int(each), UTC) for each in done.out.split())
    assert since < then < datetime.now(UTC) < until < since + timedelta(days=825)


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "excused"), [("linux", []), ("darwin", ["go"]), ("win32", ["curl", "go"])])
def test_the_doctor_knows_which_clients_ask_the_system_for_their_roots(tmp_path, monkeypatch, platform, excused):
    for program in ("curl", "go"):
        (tmp_path / program).write_text("#!/bin/sh\necho certificate error >&2; exit 1\n")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    found = examine([probe for probe in probes_for(platform) if probe.client in ("curl", "net/http")])
    assert [each.outcome for each in found] == ["fails", "fails"]
    assert [each.probe.runtime for each in found if each.ok] == excused
    remedies = {"curl": "--cacert", "go": "1.27"}
    assert [each.probe.runtime for each in found if remedies[each.probe.runtime] in each.advice] == excused
    assert bool(notes_for(platform)) == bool(excused)
