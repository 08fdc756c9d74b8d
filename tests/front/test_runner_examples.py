"""The examples for the control API, run as their README says against a stand-in provider."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from support.installing import from_conda, installed

EXAMPLES = Path(__file__).parents[2] / "examples"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
heavy = pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients")


@dataclass
class Example:
    words: tuple
    test_file: Path

    def edit(self, old, new):
        text = self.test_file.read_text()
        assert old in text
        self.test_file.write_text(text.replace(old, new))


def answer_with(provider, word):
    provider.answer = lambda call: call.reply({"choices": [{"message": {"role": "assistant", "content": word}}]})


@pytest.fixture
def example(request, sh, provider):
    shutil.copytree(
        EXAMPLES / f"{request.param}-test", sh.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("recordings")
    )
    sh.env |= {"OPENAI_BASE_URL": f"{provider.https}/v1", "OPENAI_API_KEY": "dummy", "RECORD": ""}
    answer_with(provider, "Billing.")
    if request.param == "node":
        return Example(("node", "--test"), sh.folder / "triage.test.mjs")
    sh.env |= {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
    sh.env["GOCACHE"] = str(installed("echo", "go cache"))
    return Example(
        (shutil.which("go") or from_conda("go", "go-nocgo"), "test", "-count=1"), sh.folder / "triage_test.go"
    )


@pytest.mark.parametrize(
    "example",
    [pytest.param("node", marks=needs_node), pytest.param("go", marks=[heavy, pytest.mark.timeout(900)])],
    indirect=True,
)
def test_it_records_replays_and_fails_on_a_miss_that_the_code_swallowed(sh, provider, example):
    sh.env["WIRETAPE_TOKEN"] = "let-me-in"

    def outcome(**env):
        done = sh.run(*example.words, env=env)
        return done.status, done.out + done.err

    with sh.tap("serve") as server:
        sh.env["CONTROL_URL"] = f"http://127.0.0.1:{server.address[1]}"
        status, said = outcome()
        assert (status, "double-charge" in said, provider.calls) == (1, True, []), said
        status, said = outcome(RECORD="1")
        assert status == 0, said
        answer_with(provider, "Shipping.")
        assert outcome(RECORD="1")[0] == 1
        provider.stop()
        status, said = outcome()
        assert (status, len(provider.calls)) == (0, 2), said
        example.edit("charged twice", "charged thrice")
        example.edit('"billing"', '"person"')
        status, said = outcome()
        assert (status, "$.messages[0].content" in said) == (1, True), said
    server.done.ok()


@heavy
@needs_node
@pytest.mark.parametrize("example", ["node"], indirect=True)
def test_the_ci_recipe_passes_and_fails_with_the_tests(sh, provider, example):
    script = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())["jobs"]["replay"]["steps"][-1]["run"]
    sh.env["PATH"] = os.pathsep.join([str(Path(sh.interpreter).parent), sh.env["PATH"]])

    def job(name, **env):
        (folder := sh.folder / name).mkdir()
        return sh.run("bash", "-ec", script, env=env | {"RUNNER_TEMP": str(folder)})

    job("recording", RECORD="1").ok()
    provider.stop()
    job("replaying").ok()
    example.edit("charged twice", "charged thrice")
    assert job("missing").status == 1
