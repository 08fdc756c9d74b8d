"""What a fork replays, what it lets out, and what it keeps."""

import gzip
import http.client
import json
import socket
import ssl
import subprocess

import httpx
import pytest

import wiretape
from support.conversations import calls, result, says, turn, user
from support.playing import ask, player_of
from support.runs import write_run
from support.secrets import EMAIL
from support.shell import eventually
from wiretape_debugger.forking.plan import EditKind, Plan, check_plan, edit_of
from wiretape_debugger.forking.promotion import promote
from wiretape_protocols.errors import UsageError
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.redaction import Level, Policy
from wiretape_store.step import Ending
from wiretape_store.writing.writer import RunWriter

RECORDED = {"id": "c", "choices": [{"index": 0, "message": {"role": "assistant", "content": "recorded"}}]}


def chat(text):
    return {"model": "m", "messages": [{"role": "user", "content": text}]}


class Agent:
    """Run `r` is: a model call, a payment, a model call, a payment."""

    def __init__(self, sh, provider):
        self.model, self.pay = f"{provider.https}/v1/chat/completions", f"{provider.https}/pay"
        paid = [({"amount": amount}, {"paid": amount}, {"url": self.pay}) for amount in (1, 2)]
        write_run(sh.store, "r", [(chat("one"), RECORDED), paid[0], (chat("two"), RECORDED), paid[1]], url=self.model)

    def says(self, tap, text):
        got = tap.ask(self.model, chat(text))
        return got.json()["choices"][0]["message"]["content"].split()[0] if got.status == 200 else got.status

    def pays(self, tap, amount):
        got = tap.ask(self.pay, {"amount": amount})
        return got.json() if got.status == 200 else got.status

    def all(self, tap):
        return [self.says(tap, "one"), self.pays(tap, 1), self.says(tap, "two"), self.pays(tap, 2)]


@pytest.fixture
def agent(sh, provider):
    return Agent(sh, provider)


def origins(sh, name):
    return [str(step.origin) for step in sh.store.open(name).steps]


def test_a_declined_websocket_keeps_its_place_among_a_forks_steps(sh, provider, agent):
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    }
    answer = provider.answer
    provider.answer = lambda call: call.reply({}, 426) if call.target == "/socket" else answer(call)
    for words in (("record", "declined"), ("fork", "declined", "--at", "3", "--as", "f")):
        with sh.tap(*words) as tap:
            assert tap.ask(f"{provider.https}/socket", headers=upgrade).status == 426
            assert [agent.says(tap, "one"), agent.says(tap, "two")] == ["answer", "answer"]
        tap.done.ok()
    assert [step.response.status for step in sh.store.open("f").steps] == [426, 200, 200]
    assert origins(sh, "f") == ["replayed", "replayed", "live"]


def test_the_model_is_asked_afresh_from_the_step_and_matching_tools_are_not_called_again(sh, provider, agent):
    with sh.tap("fork", "r", "--at", "3", "--live", "localhost") as tap:
        assert agent.all(tap) == ["recorded", {"paid": 1}, "answer", {"paid": 2}]
    assert 'forked "r" at step 3: 3 replayed, 0 edited, 1 live' in tap.done.ok().err
    assert [call.target for call in provider.calls] == ["/v1/chat/completions"]
    assert origins(sh, "r-fork-1") == ["replayed", "replayed", "live", "replayed"]
    parent = sh.store.open("r")
    assert sh.store.header("r-fork-1").parent.digest == parent.digest

    sh("redact", "r-fork-1", "--redact-pattern", "answer").ok()
    digest = sh.store.open("r-fork-1").digest
    assert promote(sh.store, "r-fork-1").old == "r~old-1"
    assert {name: sh.store.open(name).digest for name in sh.store.names()} == {"r": digest, "r~old-1": parent.digest}
    write_run(sh.store, "plain", [])
    for name, why in (("r", "has its parent's name already"), ("plain", "is not a fork")):
        with pytest.raises(UsageError, match=why):
            promote(sh.store, name)


def test_with_no_step_given_it_forks_at_the_first_change_and_refuses_new_effects(sh, provider, agent):
    with sh.tap("fork", "r", "--as", "f", "--live", "localhost/mail") as tap:
        assert [agent.says(tap, "changed"), agent.pays(tap, 1), agent.says(tap, "two")] == [
            "answer",
            {"paid": 1},
            "answer",
        ]
        assert [agent.pays(tap, 1), agent.pays(tap, 99)] == [400, 400]
        assert tap.ask(f"{provider.https}/new").status == tap.ask(f"{provider.https}/mail", b"hi").status == 200
        assert tap.ask(f"{provider.https}/ws", headers={"Upgrade": "websocket", "Connection": "Upgrade"}).status == 400
        connections = provider.connections
        with socket.create_connection(tap.address, timeout=30) as raw:
            raw.sendall(b"CONNECT localhost:%d HTTP/1.1\r\n\r\n" % provider.port)
            raw.recv(99)
            raw.sendall(b"\0\0\0\x08 not HTTP")
            assert (raw.recv(99), provider.connections) == (b"", connections)
    assert (tap.done.status, "add --live localhost" in tap.done.err, "at step 1" in tap.done.err) == (3, True, True)
    assert [call.target for call in provider.calls] == ["/v1/chat/completions"] * 2 + ["/new", "/mail"]
    refused = sh.store.open("f").step(5)
    assert (refused.ending, refused.request.body.read()) == (Ending.BLOCKED, b'{"amount": 99}')
    assert (
        "refused when this fork was made" in ask(player_of(sh.store.open("f")), {"amount": 99}, url=agent.pay).message
    )


def test_a_fork_of_an_unredacted_run_redacts_what_goes_live(sh, provider):
    write_run(sh.store, "r", [(b"q", b"a")], Policy(Level.OFF, keep=("*",)))
    with sh.tap("fork", "r", "--as", "f") as tap:
        assert tap.ask(f"{provider.https}/who?is={EMAIL}").status == 200
    assert "no request reached" not in tap.done.ok().err
    assert EMAIL.encode() not in sh.stored_bytes()


def test_a_change_before_the_step_is_a_miss_and_nothing_is_kept(sh, provider, agent):
    with sh.tap("fork", "r", "--at", "3") as tap:
        assert agent.says(tap, "one!") == 400
    assert (tap.done.status, provider.connections, sh.store.names()) == (3, 0, ["r"])
    assert "A fork replays all before step 3" in tap.done.err


def test_offline_nothing_leaves_and_an_edit_that_was_never_reached_is_told(sh, provider, agent):
    (sh.folder / "paid.json").write_bytes(b'\xef\xbb\xbf{"paid": "never"}\r\n')
    with sh.tap("fork", "r", "--offline", "--pass", "*", "--body", "2=paid.json", "--say", "3=edited") as tap:
        assert [agent.says(tap, "one"), agent.pays(tap, 1)] == ["recorded", {"paid": "never"}]
    assert (tap.done.status, "never came to --say 3" in tap.done.err) == (3, True)
    with sh.tap("fork", "r", "--offline", "--at", "3") as tap:
        assert [*agent.all(tap)[:3], tap.ask(f"{provider.https}/new").status] == ["recorded", {"paid": 1}, 400, 400]
    assert (tap.done.status, provider.connections) == (3, 0)


def test_each_fault_comes_once_and_comes_again_in_the_forks_replay(sh, provider, agent):
    def outcomes(tap):
        for _ in range(5):
            try:
                yield tap.ask(agent.model, chat("one"), timeout=1).status
            except (OSError, http.client.HTTPException) as error:
                yield next(
                    kind
                    for kind in (TimeoutError, ConnectionError, http.client.IncompleteRead)
                    if isinstance(error, kind)
                )

    expected = [500, ConnectionError, TimeoutError, http.client.IncompleteRead, 200]
    for words in (
        ("fork", "r", "--as=f", *(f"--fail=1={fault}" for fault in ("500", "reset", "timeout", "cut"))),
        ("replay", "f", "--require-all"),
    ):
        with sh.tap(*words) as tap:
            assert list(outcomes(tap)) == expected
        tap.done.ok()
    assert (origins(sh, "f"), provider.connections) == (["edited"] * 4 + ["replayed"], 0)


def test_a_fork_of_a_promoted_fork_takes_the_name_that_its_parent_has_now(store):
    parent = write_run(store, "r", [])
    for name in ("x", "y"):
        writer = RunWriter(store, name, RunHeader(forked_from=Parent(parent.name, parent.header.id, parent.digest)))
        parent = store.open(writer.close(1).name)
    assert [promote(store, name).name for name in ("x", "y")] == ["r", "r"]
    assert (store.names(), store.open("r").digest) == (["r", "r~old-1", "r~old-2"], parent.digest)


@pytest.mark.parametrize(
    ("edits", "why"),
    [
        ([("say", 2, "x")], "not a model call, so use --body. The model calls are steps 1, 3"),
        ([("say", 9, "x")], "has no step 9"),
        ([("say", 1, "x"), ("body", 1, b"y")], "given two answers"),
        ([("call", 1, "tool:{order: 1}")], "arguments are not JSON"),
        ([("insert", 1, "tool:[1]")], "a tool's name and a JSON object"),
        ([("fail", 1, "200")], "takes a status"),
        ([("say", 1, "\udcff")], "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused_before_anything_runs(sh, agent, edits, why):
    with pytest.raises(UsageError, match=why):
        check_plan(Plan(edits=tuple(edit_of(EditKind(kind), *rest) for kind, *rest in edits)), sh.store.open("r"))


def test_a_break_shows_the_step_and_holds_its_answer_until_enter(sh, agent):
    with sh.tap("replay", "r", "--break", "3", stdin=subprocess.PIPE) as tap:
        assert agent.says(tap, "one") == "recorded"
        connection, target = tap.connect(agent.model)
        connection.request("POST", target, b'{"model": "m", "messages": [{"role": "user", "content": "two"}]}')
        eventually(lambda: "press Enter" in (sh.folder / "tap-1.log").read_text())
        assert agent.pays(tap, 1) == {"paid": 1}
        assert not has_answered(connection.sock)
        tap.process.stdin.write(b"\n")
        tap.process.stdin.close()
        assert b"recorded" in connection.getresponse().read()
    assert "paused before step 3" in tap.done.ok().err
    assert "two" in tap.done.err


def has_answered(sock):
    sock.setblocking(False)
    try:
        return bool(sock.recv(1))
    except OSError:
        return False
    finally:
        sock.settimeout(30)


def test_a_model_call_to_a_new_place_gets_one_warning(sh, provider, agent):
    with sh.tap("fork", "r", "--at", "1", "--live", "localhost/meant") as tap:
        for path in ("v1", "shop", "shop", "meant"):
            assert tap.ask(f"{provider.https}/{path}/chat/completions?q=1", chat("new")).status == 200
    [warning] = [line for line in tap.done.ok().err.splitlines() if "never called" in line]
    assert f'run "r" never called localhost:{provider.port}/shop/chat/completions. ' in warning


def test_each_of_many_edits_goes_to_its_own_step_under_reuse(sh, agent):
    steps = range(1, 81)
    write_run(sh.store, "r", [(chat(f"question {n}"), RECORDED) for n in steps], url=agent.model)
    with (
        sh.tap("fork", "r", "--offline", "--reuse", *(f"--say={n}=edit-{n}" for n in steps)) as tap,
        tap.httpx() as client,
    ):
        answers = [client.post(agent.model, json=chat(f"question {n}")).json() for n in steps]
    assert [answer["choices"][0]["message"]["content"] for answer in answers] == [f"edit-{n}" for n in steps]


def test_a_result_is_replaced_in_a_compressed_request_and_the_promoted_fork_replays(sh, provider, agent):
    messages = [user("Test it"), calls("test", {}), result("1 failed")]
    write_run(
        sh.store, "r", [turn(messages[:1], messages[1], url=agent.model), turn(messages, says("No"), url=agent.model)]
    )
    headers = {"content-type": "application/json", "content-encoding": "gzip"}

    def talk(tap):
        bodies = [json.dumps({"model": "gpt-4.1", "messages": messages[:size]}).encode() for size in (1, 3)]
        with httpx.Client(proxy=tap.url, verify=ssl.create_default_context(cafile=tap.ca), trust_env=False) as client:
            return [
                client.post(agent.model, content=iter([gzip.compress(body)]), headers=headers).json() for body in bodies
            ]

    options = {"store": sh.store.root, "upstream_ca": sh.provider_ca, "set_environment": False}
    with wiretape.fork("r", "f", edits=[("result", "2:test", "2 passed")], **options) as tap:
        live = talk(tap)
    [call] = provider.calls
    assert (call.json()["messages"][2], call.header("content-encoding")) == (result("2 passed"), None)
    promote(sh.store, "f")
    with wiretape.replay("r", require_all=True, **options) as tap:
        assert talk(tap) == live
    assert wiretape.diff("r~old-1", "r", store=sh.store.root).path == "$.messages[2].content"
