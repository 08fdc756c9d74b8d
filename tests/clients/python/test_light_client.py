"""The light client on Python 3.10: installing it, its blocks, and finding a wiretape to drive."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from clients.python import user
from support.installing import run
from wiretape.version import VERSION

pytestmark = pytest.mark.timeout(600)

BLOCKS = """
import os, sys, httpx, wiretape

def ask(text):
    chat = {"model": "m", "messages": [{"role": "user", "content": text}]}
    return httpx.post(os.environ["URL"] + "/v1/chat/completions", json=chat).json()

with wiretape.record("r"):
    live = ask("hello")
with wiretape.replay("r") as tap:
    assert ask("hello") == live
assert (tap.report.hits, [step.response.status for step in tap.steps]) == (1, [200])
with wiretape.fork("r", "f", edits=[("say", 1, "No.")]):
    assert ask("hello")["choices"][0]["message"]["content"] == "No."
try:
    with wiretape.replay("r"):
        ask("bye")
except wiretape.ReplayDiverged as error:
    print(error.report.misses[0].path)
try:
    wiretape.replay("absent").__enter__()
except wiretape.RunNotFound:
    print(sys.version_info[:2])
"""


def test_blocks_record_replay_and_fork(sh, provider, project):
    project.write("blocks.py", BLOCKS)
    assert sh.run(project.python, "-Werror", "blocks.py").ok().out == "$.messages[0].content\n(3, 10)\n"
    assert (sh.store.names(), len(provider.calls), list((sh.folder / "tmp").iterdir())) == (["f", "r"], 1, [])


@pytest.mark.slow
def test_it_installs_from_a_git_url_and_has_no_dependencies(sh, base_python):
    shutil.copytree(user.CLIENT, (repository := sh.folder / "repository") / "clients" / "python")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        sh.run(*git, *words, cwd=repository).ok()
    python = user.environment_over(base_python, sh.folder / "environment")
    user.install(python, f"git+{repository.as_uri()}#subdirectory=clients/python")
    shutil.rmtree(repository)
    source = "import wiretape, importlib.metadata as m; print(wiretape.__version__, m.requires('wiretape-client'))"
    assert sh.run(python, "-c", source).ok().out == f"{VERSION} None\n"


@pytest.mark.slow
def test_beside_the_full_package_there_is_one_plugin_and_the_full_api(sh, provider, base_python):
    """The full package is this checkout's, and comes later on the path."""
    python = user.environment_over(Path(sys.executable), sh.folder / "both")
    [packages] = (sh.folder / "both").glob("lib/python*/site-packages")
    (packages / "base.pth").write_text(
        f"import site; site.addsitedir({(packages / 'base.pth').read_text().strip()!r})\n"
    )
    run(base_python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", packages, user.CLIENT)
    source = "import httpx, wiretape as package\ndef test_a(wiretape):\n    httpx.get(%r)\n    package.runs()\n"
    (sh.folder / "test_a.py").write_text(source % provider.https)
    sh.run(python, "-m", "pytest", "--wiretape=once", "test_a.py").ok()
    assert sh.run(python, "-m", "wiretape", "show", "test_a/test_a").ok().out


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("", "found no wiretape to drive. Install it"),
        ("./absent", "cannot run ./absent"),
        (f"{shlex.quote(sys.executable)} newer.py", f"is 9.0, and this client is {VERSION}"),
    ],
    ids=["none", "absent", "newer"],
)
def test_without_a_fitting_server_it_says_what_to_do(sh, provider, project, programs, command, advice):
    project.write("newer.py", (programs / "newer_wiretape.py").read_text())
    project.write("test_a.py", "import os, httpx\ndef test_a(wiretape):\n    httpx.get(os.environ['URL'])\n")
    _, said = project.pytest(WIRETAPE_COMMAND=command, PATH=str(sh.folder))
    assert (advice in said, "Traceback" in said, provider.connections) == (True, False, 0)
