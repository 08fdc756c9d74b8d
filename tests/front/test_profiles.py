"""What the agents' profiles disregard, echo and leave to count. The texts have the form that each agent sends."""

import json
import threading

import pytest
from websockets.sync.client import connect
from websockets.sync.server import serve

from support.playing import ask, player_of
from support.runs import write_run
from wiretape.settings.profiles import parse_profile
from wiretape_replay.matching.miss import Miss

URLS = {
    "claude-code": "https://model.test/v1/messages?beta=true",
    "codex": "https://model.test/v1/responses",
    "gemini-cli": "https://model.test/v1beta/models/m:streamGenerateContent?alt=sse",
}
SESSIONS = ("3f0c9a52-7d1e-4b6a-9c33-0a1b2c3d4e5f", "b81d44e0-12aa-4f07-8e65-5f4e3d2c1b0a")
AGENT_IDS = ("a1f00c3b9e7d52a64", "a90b7e61d4c3f2805")
TASK_IDS = ("bqwhzkrpa", "b4n8s1d0x")
CHUNK = '{{"chunk_id":"{}","wall_time_seconds":{},"exit_code":{},"original_token_count":{},"output":"ok"}}'
RUNNING = "Chunk ID: 0a1b2c\nWall time: 1.0 seconds\nProcess running with session ID {}\n"
OPEN_COMMANDS = "<command_sessions>running {} | exited; poll to collect {}</command_sessions>"


def outcome(store, profile, recorded, received, answer=""):
    run = write_run(store, "r", [({"text": recorded}, {"said": answer})], url=URLS[profile])
    return ask(player_of(run, rules=parse_profile(profile)), {"text": received}, url=URLS[profile])


@pytest.mark.parametrize(
    ("profile", "text", "values"),
    [
        ("claude-code", "Command running in background with ID: {}. Output is", TASK_IDS),
        ("claude-code", "Command was moved to the background (ID: {}).", TASK_IDS),
        ("claude-code", "<task-notification>\n<task-id>{}</task-id>", TASK_IDS),
        ("claude-code", f"saved to: /x/.claude/projects/-shop/{SESSIONS[0]}/tool-results/{{}}.txt", TASK_IDS),
        ("claude-code", "Done.\nagentId: {0} (use SendMessage with to: '{0}', summary: 'x')", AGENT_IDS),
        ("claude-code", "/x/claude-0/-shop/{}/scratchpad", SESSIONS),
        ("claude-code", "C:\\x\\.claude\\projects\\C--shop\\{}.jsonl", SESSIONS),
        ("claude-code", "/x/{}/-shop/", ("claude-0", "claude-501")),
        ("claude-code", "a file-based memory at `/x/.claude/projects/{}/memory/`.", ("-srv-shop", "-opt-cart")),
        ("codex", RUNNING, ("4711", "80321")),
        ("codex", '{{"chunk_id":"0a1b2c","wall_time_seconds":0.2,"session_id":{},"output":""}}', ("4711", "80321")),
        ("gemini-cli", "directory is: /x/{}\n", (".gemini/tmp/shop", ".gemini/tmp/cart")),
        ("gemini-cli", "see: /x/tool-outputs/{}\n", [f"session-{each}/glob_{each[:4]}_0.txt" for each in SESSIONS]),
    ],
)
def test_an_agents_own_id_is_disregarded_and_echoed(store, profile, text, values):
    old, new = values
    assert json.loads(outcome(store, profile, text.format(old), text.format(new), f"Use {old}")) == {
        "said": f"Use {new}"
    }


@pytest.mark.parametrize(
    ("profile", "text", "old", "new"),
    [
        (
            "claude-code",
            "x-anthropic-billing-header: cc_version=2.1.358.{}; cch={};",
            ("38f", "0a1b2"),
            ("6d2", "ffe01"),
        ),
        ("claude-code", "<usage>subagent_tokens: {}\ntool_uses: 2\nduration_ms: {}</usage>", (27, 160), (31, 2048)),
        ("codex", CHUNK, ("0a1b2c", "0.72", 0, 210), ("391202", "6.1e-6", 0, 214)),
        (
            "codex",
            "Chunk ID: {}\nWall time: {} seconds\nProcess exited with code 0\nOriginal token count: {}\nOutput:\nok",
            ("0a1b2c", "0.0002", 210),
            ("ffee99", "1.5000", 214),
        ),
        ("codex", OPEN_COMMANDS, ("4711 80321", 912), ("1033 52007", 66120)),
        ("codex", "<command_sessions>exited; poll to collect {}</command_sessions>", ("912 4711",), ("1033 66120",)),
    ],
)
def test_what_an_agent_measures_is_disregarded(store, profile, text, old, new):
    assert outcome(store, profile, text.format(*old), text.format(*new)) == b'{"said": ""}'


@pytest.mark.parametrize(
    ("profile", "text", "old", "new"),
    [
        ("claude-code", "Cancel /jobs/{}/tasks/all", *SESSIONS),
        ("claude-code", "Open /srv/projects/shop/{}", *SESSIONS),
        ("claude-code", "Stop the job with ID: {}", *TASK_IDS),
        ("claude-code", "Suppose that today's date is {}.", "2031-03-04", "2031-03-05"),
        ("claude-code", "<usage>subagent_tokens: 1\ntool_uses: {}\nduration_ms: 1</usage>", 2, 3),
        ("claude-code", "duration_ms: {}", 100, 200),
        ("codex", '{{"chunk_id":"0a1b2c","wall_time_seconds":0.7,"exit_code":{},"output":"ok"}}', 0, 1),
        ("codex", '{{"session_id":{},"user":"ada"}}', 4711, 80321),
        ("codex", "The log says\nOriginal token count: {}\nOutput:", 210, 214),
        ("codex", "<command_sessions>{} 4711</command_sessions>", "running", "exited; poll to collect"),
    ],
)
def test_the_same_shape_in_other_text_counts(store, profile, text, old, new):
    assert isinstance(outcome(store, profile, text.format(old), text.format(new)), Miss)


def test_an_id_is_echoed_as_a_number_in_a_calls_arguments_and_in_no_other_number(store):
    def answer(id):
        arguments = {"session_id": id, "all": [1, id], "chars": f"kill {id}", "others": [47110, 4711.5, -4711]}
        return {"arguments": json.dumps(arguments), "input_tokens": 4711}

    said = outcome(store, "codex", RUNNING.format(4711), RUNNING.format(80321), answer(4711))
    assert json.loads(said) == {"said": answer(80321)}


def test_an_id_that_is_streamed_over_two_websocket_messages_is_echoed(sh):
    def stream(socket):
        socket.recv()
        for piece in ("kill 47", "11", "; wait"):
            socket.send(json.dumps({"type": "response.custom_tool_call_input.delta", "delta": piece}))

    def heard(tap, id):
        with connect(url, proxy=tap.url) as socket:
            socket.send(json.dumps({"text": RUNNING.format(id)}))
            return "".join(json.loads(message)["delta"] for message in socket)

    with serve(stream, "127.0.0.1", 0) as server, sh.tap("record", "r") as tap:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/v1/responses"
        assert heard(tap, 4711) == "kill 4711; wait"
    with sh.tap("replay", "r", "--profile", "codex") as tap:
        assert heard(tap, 80321) == "kill 80321; wait"


def test_gemini_clis_built_in_skills_may_load_in_any_order(store):
    def request(*names):
        skill = "<skill>\n <name>{0}</name>\n <description>Of {0}</description>\n <location>/cli/builtin/{0}</location>"
        tool = {
            "name": "activate_skill",
            "description": f"Activates a specialized agent skill by name (Available: {', '.join(names)}). It",
            "parametersJsonSchema": {"properties": {"name": {"enum": names}}},
        }
        return {"system": "\n".join(map(skill.format, names)), "tools": [{"functionDeclarations": [tool]}]}

    url = URLS["gemini-cli"]
    player = player_of(write_run(store, "r", [(request("a", "b"), b"1")], url=url), rules=parse_profile("gemini-cli"))
    assert isinstance(ask(player, request("a", "c"), url=url), Miss)
    assert ask(player, request("b", "a"), url=url) == b"1"
