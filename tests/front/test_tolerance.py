"""`--tolerate` through real processes and sockets: the command line, a WebSocket, the Python API and pytest."""

import json
import threading
from contextlib import suppress

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

import wiretape
from support.conversations import CHAT, calls, record, result, says, turn, user
from support.provider import sse

# It makes a ticket with a local tool, and then does what the model says, which is to write the ticket to a file.
AGENT = """
import datetime, json, os, pathlib, random, sys, uuid
import openai

messages = [
    {"role": "system", "content": f"Today is {datetime.date.today():%A, %B %d, %Y}. You work in {os.getcwd()}."},
    {"role": "user", "content": sys.argv[2]},
]
client = openai.OpenAI(base_url=sys.argv[1], api_key="dummy")
for tool in ("ticket", "write", None):
    pieces = client.chat.completions.create(model="m", messages=messages, stream=True)
    arguments = "".join(piece.choices[0].delta.tool_calls[0].function.arguments for piece in pieces)
    if tool == "write":
        pathlib.Path(json.loads(arguments)["path"]).write_text(json.loads(arguments)["ticket"])
    if tool == "ticket":
        print(ticket := uuid.uuid4())
    call = {"id": str(tool), "type": "function", "function": {"name": str(tool), "arguments": arguments}}
    said = f"{ticket}\\n{os.environ.get('TESTS', '2 passed')} in {random.random():.4f}s"
    messages += [{"role": "assistant", "tool_calls": [call]}]
    messages += [{"role": "tool", "tool_call_id": str(tool), "content": said}]
"""
YESTERDAY, TODAY = {"TZ": "<-12>12"}, {"TZ": "<+12>-12"}


def model(call):
    system, *_, last = (message.get("content") for message in call.json()["messages"])
    text = json.dumps({"path": system.partition("work in ")[2][:-1] + "/ticket.txt", "ticket": last.split()[0]})
    deltas = (
        {"tool_calls": [{"index": 0, "function": {"arguments": text[at : at + 7]}}]} for at in range(0, len(text), 7)
    )
    call.stream(sse({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas)


def test_an_agent_replays_elsewhere_a_day_later_and_writes_todays_id_there(sh, provider):
    provider.answer = model
    first, second, report = sh.folder / "first", sh.folder / "second", sh.folder / "report.json"
    first.mkdir(), second.mkdir()
    (agent := sh.folder / "agent.py").write_text(AGENT)

    def run(*words, task="File it", **options):
        return sh(*words, "r", "--store", sh.store.root, "--", sh.interpreter, agent, provider.https, task, **options)

    recorded = run("record", cwd=first, env=YESTERDAY).ok()
    provider.stop()
    done = run("replay", "--tolerate", "noise", "--report", report, cwd=second, env=TODAY).ok()
    assert (second / "ticket.txt").read_text() == done.out.strip() != recorded.out.strip()
    assert (first / "ticket.txt").read_text() == recorded.out.strip()
    drift = json.loads(report.read_text())["drift"]
    assert [entry["kind"] for entry in drift] == ["day", "folder", "duration", "duration", "fresh id"]
    assert "drift, 5 differences tolerated:" in done.err
    assert f"fresh id (1), as in step 2: {recorded.out.strip()} -> {done.out.strip()}" in done.err

    assert "warning" not in done.err
    (spaced := sh.folder / "with space").mkdir()
    assert "may not have quoted its space" in run("replay", "--tolerate", "noise", cwd=spaced, env=TODAY).ok().err

    failing = run("replay", "--tolerate", "noise", cwd=second, env=TODAY | {"TESTS": "1 failed"})
    assert (failing.status, "add --tolerate tools" in failing.err) == (3, True)


def test_messages_on_a_websocket_are_tolerated_and_echoed(sh):
    def repeat(socket):
        with suppress(ConnectionClosed):
            for message in socket:
                socket.send(json.dumps({"text": json.loads(message)["input"][0]["output"].split()[0]}))

    def say(tap, *outputs):
        with connect(url, proxy=tap.url) as socket:
            for output in outputs:
                item = {"type": "function_call_output", "call_id": "a", "output": output}
                socket.send(json.dumps({"type": "response.create", "model": "m", "input": [item]}))
                yield json.loads(socket.recv(20))

    with serve(repeat, "127.0.0.1", 0) as server, sh.tap("record", "r") as tap:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/v1/responses"
        list(say(tap, "re_3f9a1c7be204 took 0.12s", "2 passed"))
    with sh.tap("replay", "r", "--tolerate", "noise") as tap:
        echoed, missed = say(tap, "re_81d0c5e97ab6 took 0.31s", "1 passed")
    assert echoed == {"text": "re_81d0c5e97ab6"}
    assert "message 2 of step 1 differs at $.input[0].output" in missed["message"]


SUITE = f"""
import httpx, pytest

@pytest.mark.wiretape("r", tolerate="noise")
def test_it():
    assert httpx.post({CHAT!r}, json={{}}).is_success
"""


def asking(text):
    return turn([user("Test it"), calls("run", {}), result(text)], says("Done"))


def test_pytest_takes_it_and_lists_the_drift(sh):
    record(sh.store, "r", [asking("2 passed in 0.12s")])
    (sh.folder / "pytest.ini").touch()
    (sh.folder / "test_it.py").write_text(SUITE.replace("{}", repr(asking("2 passed in 0.31s")[0])))
    done = sh.run(sh.interpreter, "-m", "pytest", "-q", "-p", "no:hypothesispytest").ok()
    assert "test_it.py::test_it: duration (1)" in done.out


def test_the_python_api_takes_it_and_reports_the_drift(store):
    record(store, "r", [asking("Error: 503")])
    with wiretape.replay("r", store=store.root, tolerate="tools") as tap:
        assert httpx.post(CHAT, json=asking("sunny")[0]).is_success
    assert [(each["kind"], each["recorded"], each["received"]) for each in tap.report.drift] == [
        ("tool result", "Error: 503", "sunny")
    ]
