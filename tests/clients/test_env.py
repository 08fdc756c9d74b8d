"""`wiretape env`, and the variables behind it."""

import json
import shlex
import shutil
import subprocess

import pytest

from support.provider import AUTHORITY
from support.shell import WIRETAPE
from wiretape.launch.environment import tap_environment
from wiretape.launch.environment.base_urls import base_urls
from wiretape.launch.environment.formats import FORMATS
from wiretape.stdio.discovery import without_tap

URL = "http://127.0.0.1:8080"
AWKWARD = "a b'c\"d $HOME `id` \\\\ \\' ;#\u2019\nnext"
OWN = {
    "PYTHONPATH": ":/my code",
    "NODE_OPTIONS": '--max-old-space-size=99 --require "/my  code/x.js"',
    "JAVA_TOOL_OPTIONS": '-Dhttp.proxyHost=mine -Dname="a  b"',
}


@pytest.fixture
def bundle(tmp_path):
    (tmp_path / "a b").mkdir()
    path = tmp_path / "a b" / "bundle-0123456789ab.pem"
    path.write_bytes(AUTHORITY.certificate_pem)
    return path


def test_a_shell_is_set_up_for_a_standing_tap_however_the_tap_is_named(sh, provider):
    with sh.tap("record", "r", env={"PYTHONPATH": "/of-the-taps-shell"}) as tap:
        ways = [["--ready-file", "ready-1.json"], [tap.url], ["--listen", str(tap.address[1])]]
        for number, way in enumerate(ways):
            script = f'eval "$("$@")"; curl -fsS -o /dev/null {provider.https}/{number} && echo "$PYTHONPATH"'
            done = sh.run("sh", "-c", script, "sh", *WIRETAPE, "env", *way, env={"PYTHONPATH": "/mine"}).ok()
            assert done.out.endswith("/preloads/proxy:/mine\n")
        named = sh("env", "--json", "--base-urls", env={"WIRETAPE_URL": tap.url, "OPENAI_BASE_URL": provider.https})
        sh.run("curl", "-fsS", named.json()["OPENAI_BASE_URL"] + "/3").ok()
    assert [step.request.url for step in sh.store.open("r").steps] == [f"{provider.https}/{n}" for n in range(4)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "which tap?"),
        (("localhost",), "not a tap's address"),
        (("--ready-file", "none"), "cannot read"),
        (("--ready-file", "wiretape.toml"), "not a tap's ready file"),
    ],
)
def test_a_tap_that_cannot_be_found_is_an_error(sh, words, message):
    done = sh("env", *words)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("form", "shell"), [("sh", ["sh", "-c"]), ("fish", ["fish", "-c"]), ("powershell", ["pwsh", "-Command"])]
)
def test_a_shell_reads_back_what_was_written(sh, form, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    assert sh.run(*shell, FORMATS[form]({"A": AWKWARD}) + "\nprintenv A", env=quiet).ok().out == AWKWARD + "\n"


def test_dotenv_is_read_back_by_node(tmp_path):
    if not shutil.which("node"):
        pytest.skip("needs Node")
    variables = {"A": URL, "B": "", "C": '--require "/a b/#c"', "D": "it's"}
    (tmp_path / ".env").write_text(FORMATS["dotenv"](variables))
    source = "const { A, B, C, D } = process.env; console.log(JSON.stringify({ A, B, C, D }))"
    assert json.loads(subprocess.check_output(["node", "--env-file=.env", "-e", source], cwd=tmp_path)) == variables


def test_docker_flags_mount_what_the_variables_name_and_never_the_key(sh):
    words = shlex.split(sh("env", URL, "--format", "docker", env={"PYTHONPATH": "/on-the-host"}).ok().out)
    pairs = list(zip(words[::2], words[1::2], strict=True))
    mounts = [value.split(":")[0] for flag, value in pairs if flag == "-v"]
    assert [mount.rpartition("/")[2][:4] for mount in mounts] == ["bund", "java", "prel"]
    assert {("--network", "host"), ("-e", f"SSL_CERT_FILE={mounts[0]}")} < set(pairs)
    assert ("-e", f"PYTHONPATH={mounts[2]}/proxy") in pairs


def test_base_urls_keep_the_users_choice_and_do_not_pile_up():
    variables = base_urls(URL, {"OPENAI_API_BASE": "http://localhost:11434/v1"})
    assert variables["OPENAI_BASE_URL"] == variables["OPENAI_API_BASE"] == f"{URL}/http/localhost:11434/v1"
    assert variables["ANTHROPIC_BASE_URL"] == f"{URL}/https/api.anthropic.com"
    assert "AZURE_OPENAI_ENDPOINT" not in variables
    assert base_urls(URL, base_urls("http://127.0.0.1:1", variables)) == variables


@pytest.mark.parametrize("own", [{}, OWN])
def test_a_tap_within_a_tap_adds_nothing_twice_and_can_be_taken_out(bundle, own):
    inner = tap_environment(URL, bundle, own | tap_environment("http://127.0.0.1:1", bundle, own))
    assert inner == tap_environment(URL, bundle, own)
    assert without_tap(inner, URL) == own


def test_a_ready_file_passes_on_the_pinned_clock(sh):
    agent = sh.python("import time, uuid; print(time.time(), uuid.uuid4())")
    script = 'eval "$("$0" -m wiretape env --ready-file "$1")"; "$0" "$2"'
    with sh.tap("record", "r", "--pin"):
        live = sh.run("sh", "-c", script, agent[0], "ready-1.json", agent[1]).ok().out
    with sh.tap("replay", "r") as tap:
        assert sh.run("sh", "-c", script, agent[0], "ready-2.json", agent[1]).ok().out == live
    assert "{0}:{0}".format(tap.env["WIRETAPE_PINS"]) in shlex.split(FORMATS["docker"](tap.env))
