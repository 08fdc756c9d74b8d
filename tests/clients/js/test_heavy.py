"""The npm package with real HTTP clients, and under the other versions of the runners and of Node."""

import os
import re
import threading

import pytest
from websockets.sync.server import serve

from clients.js.project import RUNS_IN_JEST
from support.http2_provider import Http2Provider
from support.installing import from_conda, npm_packages
from support.provider import AUTHORITY, nonce

pytestmark = [
    pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients"),
    pytest.mark.timeout(900),
]

LIBRARIES = (
    "@ai-sdk/openai@2",
    "@anthropic-ai/sdk@1",
    "ai@5",
    "axios@1",
    "express@5",
    "got@14",
    "https-proxy-agent@7",
    "nock@14",
    "node-fetch@3",
    "openai@6",
    "supertest@7",
    "undici@7",
    "vitest@4",
    "ws@8",
)


def use_node(project, version):
    if version != "on-path":
        project.node = from_conda("node", f"nodejs={version}")


def round_trip(project, file, **env):
    """Records a file of Vitest tests and replays it. Gives the answers, which were the same both times."""
    live = project.run("vitest", mode="once", TESTS=file, **env)
    asked = len(project.provider.calls)
    again = project.run("vitest", TESTS=file, PROMPT="second", WIRETAPE_REQUIRE_ALL="true", **env)
    assert (live.status, again.status, len(project.provider.calls)) == (0, 0, asked)
    assert again.answers == live.answers
    return live.answers


@pytest.mark.parametrize("node", ["on-path", "24"])
def test_concurrent_tests_that_share_a_client_each_get_their_own_answers(project, provider, node):
    use_node(project, node)
    answers = round_trip(project.link(npm_packages(*LIBRARIES)), "libraries.mjs", PROXY=provider.http)
    assert len(set(answers.values())) == len(answers) == 12 * 3 * 2
    assert [len(paths) for paths in project.runs().values()] == [2] * 12 * 3


@pytest.fixture
def websocket_url():
    def echo(socket):
        for message in socket:
            socket.send(f"{message} {nonce()}")

    with serve(echo, "127.0.0.1", 0, ssl=AUTHORITY.server_context("localhost", ("http/1.1",))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"wss://localhost:{server.socket.getsockname()[1]}"


@pytest.mark.parametrize("node", ["on-path", "24"])
def test_a_shared_http2_session_and_a_websocket(project, websocket_url, node):
    async def answer(stream):
        stream.head()
        await stream.send(nonce().encode())
        stream.end()

    use_node(project, node)
    project.link(npm_packages(*LIBRARIES))
    with Http2Provider(answer) as http2:
        answers = round_trip(project, "protocols.mjs", HTTP2_BASE=http2.https, WEBSOCKET_URL=websocket_url)
    assert sorted(answers) == sorted(project.runs()) == ["a", "b", "websocket"]
    assert len(set(answers.values())) == 3


@pytest.mark.parametrize(
    ("version", "node", "pool"),
    [("3", "on-path", "forks"), ("3", "on-path", "threads"), ("4", "22", "threads"), ("5", "24", "forks")],
)
def test_other_vitests(project, version, node, pool):
    use_node(project, node)
    said = project.link(npm_packages(f"vitest@{version}")).check_scenario("vitest", f"--pool={pool}")
    assert "3 failed | 14 passed" in said


@pytest.mark.parametrize(("version", "node"), [("29", "on-path"), ("30", "24")])
def test_other_jests_with_the_preset_and_babel(project, version, node):
    use_node(project, node)
    project.write("jest.config.cjs", 'module.exports = { preset: "wiretape", testMatch: ["**/*.jest.cjs"] };')
    said = project.link(npm_packages(f"jest@{version}")).check_scenario("jest", runs=RUNS_IN_JEST)
    assert "3 failed, 14 passed" in said


@pytest.mark.parametrize("node", ["22", "24"])
def test_other_nodes(project, node):
    use_node(project, node)
    assert " fail 3\n" in project.link().check_scenario("node", "suite.node.mjs")


ASKING = """
const { appendFileSync } = require("node:fs");
require("node:test")("asks", async () => {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: process.env.PROMPT }] });
  const response = await fetch(`${process.env.HTTPS_BASE}/v1/chat/completions`, { method: "POST", body });
  appendFileSync("answers", `${JSON.stringify(["asks", await response.text()])}\\n`);
});
"""


def test_each_mode_goes_live_and_changes_the_run_only_as_the_guide_says(project, provider):
    file = project.link().write("asking.cjs", ASKING)

    def outcome(mode, prompt):
        """The exit status, the calls that reached the provider, and the steps that the run has afterwards."""
        provider.calls.clear()
        status = project.run("node", file, mode=mode, PROMPT=prompt).status
        return status, len(provider.calls), len(project.runs().get("asks", []))

    assert outcome("replay", "first") == (1, 0, 0)
    assert outcome("accept", "first") == (1, 0, 0)
    assert outcome("off", "first") == (0, 1, 0)
    assert outcome("once", "first") == (0, 1, 1)
    assert outcome("once", "second") == (1, 0, 1)
    assert outcome("accept", "second") == (0, 0, 1)
    assert outcome("changed", "second") == (0, 0, 1)
    assert outcome("changed", "third") == (0, 1, 1)
    assert outcome("new", "fourth") == (0, 1, 2)
    assert outcome("all", "fourth") == (0, 1, 1)
    assert outcome("replay", "fourth") == (0, 0, 1)


@pytest.mark.parametrize(
    ("node", "flags", "variable"),
    [("on-path", [], "--require wiretape/node"), ("24", ["--import", "wiretape/node"], "")],
)
def test_the_advice_of_node_test_works_as_it_is_printed(project, sh, node, flags, variable):
    use_node(project, node)
    file = project.link().write("asking.cjs", ASKING)
    done = sh.run(project.node, *flags, "--conditions=ours", "--test", file, env={"NODE_OPTIONS": variable})
    advice = re.search(r"To record what is missing: (.+)", done.out + done.err)[1]
    assert (advice.count("wiretape/node"), advice.count("--conditions ours")) == (1, 1)
    sh.run("sh", "-c", advice.replace(" node ", f" {project.node} ")).ok()
    assert project.runs() == {"asks": ["v1/chat/completions"]}
