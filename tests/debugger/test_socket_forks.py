"""A fork leaves its parent in the middle of a Responses WebSocket, and the provider accepts what it is sent."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import openai
import pytest
from websockets.exceptions import ConnectionClosed

import wiretape
from support.mutual_tls import GuardedProvider, certificate_file
from support.provider import _read_call
from support.responses import Agent, Responses, call_on, client_for
from support.secrets import EMAIL, KEY
from wiretape_calls.numbers import CallNumber
from wiretape_calls.unfolding import unfolded
from wiretape_store.step import Ending

PAGES = "page 1, page 2, page 3. Word"


class GuardedResponses(GuardedProvider):
    """Refuses a handshake that has no client certificate, and then answers as it is told."""

    def _serve(self, sock, tunnel=""):
        wrap = self._context.wrap_socket
        with suppress(OSError), wrap(sock, server_side=True) as secure, secure.makefile("rb") as reader:
            self.answer(_read_call(reader.readline(), reader, secure, ""))


@pytest.fixture
def model(provider):
    return Responses(provider)


@pytest.fixture
def agent(provider):
    return Agent(provider.https)


def record(sh, model, client, *flags):
    with sh.tap("record", "r", *flags) as tap:
        said = client(tap)
    tap.done.ok()
    model.forget()
    return said


def fork(sh, model, client, *flags, parent="r", name="f"):
    """What the agent ends with. The fork must replay to the same, with no provider."""
    with sh.tap("fork", parent, "--as", name, *flags) as tap:
        said = client(tap)
    tap.done.ok()
    asked = len(model.provider.calls)
    with sh.tap("replay", name, "--require-all") as again:
        assert client(again) == said
    again.done.ok()
    assert (model.refused, len(model.provider.calls)) == ([], asked)
    return said


def origins(sh, name="f"):
    calls = (step for step in unfolded(sh.store.open(name)).steps if isinstance(step.number, CallNumber))
    return "".join(step.origin[0] for step in calls)


def test_the_provider_is_sent_the_history_once_and_then_only_what_is_new(sh, model, agent):
    recorded = record(sh, model, agent.over_a_socket)
    said = fork(sh, model, agent.over_a_socket, "--at", "1.4", "--report", "report.json")
    assert (said.startswith(PAGES), said != recorded, origins(sh)) == (True, True, "rrrll")
    first, second = model.requests
    kinds = [turn.get("type", "task") for turn in first["input"]]
    assert (kinds, first.get("previous_response_id")) == (
        ["task", *["function_call", "function_call_output"] * 2],
        None,
    )
    assert (len(second["input"]), bool(second["previous_response_id"])) == (1, True)
    account = json.loads((sh.folder / "report.json").read_text())["fork"]
    assert account == {"at": 1, "at_label": "1.4", "replayed": 3, "edited": 0, "live": 2}
    assert len(sh.store.open("f").steps) == 1
    assert KEY.encode() not in sh.stored_bytes()
    diff = sh("diff", "r", "f")
    assert (diff.status, "1.4" in diff.out) == (1, True)
    sh("diff", "r", "f", "--structure").ok()


def test_with_no_step_it_leaves_at_the_first_change_and_redacts_what_goes_live(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    changed = replace(agent, look=lambda page: EMAIL if page == 2 else f"page {page}")
    assert fork(sh, model, changed.over_a_socket).startswith(f"page 1, {EMAIL}, page 3")
    assert origins(sh) == "rrrll"
    assert EMAIL.encode() not in sh.stored_bytes()


def test_a_change_before_the_step_is_a_miss_and_nothing_goes_live(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    with sh.tap("fork", "r", "--at", "1.4") as tap:
        assert "nearest is step 1.2" in replace(agent, task="Burn it.").over_a_socket(tap)
    assert (tap.done.status, model.provider.calls, sh.store.names()) == (3, [], ["r"])


def test_edits_script_a_socket_offline(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    flags = ("--offline", "--call", '1.3=look:{"page": 9}', "--say", "1.4=Enough.")
    assert fork(sh, model, agent.over_a_socket, *flags) == "Enough."
    assert (origins(sh), model.provider.calls) == ("rree", [])


def test_the_provider_goes_on_from_an_edited_answer(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    said = fork(sh, model, agent.over_a_socket, "--call", '1.3=look:{"page": 9}')
    assert (said.startswith("page 1, page 9, page 3"), origins(sh)) == (True, "rrell")


def test_after_an_inserted_call_the_recording_carries_on(sh, model, agent):
    recorded = record(sh, model, agent.over_a_socket)
    assert fork(sh, model, agent.over_a_socket, "--offline", "--insert", '1.3=look:{"page": 9}') == recorded
    assert origins(sh) == "rrerrr"


def test_the_model_is_told_another_result_and_so_is_that_of_the_forks_fork(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    assert fork(sh, model, agent.over_a_socket, "--result", "1.3:look=torn").startswith("torn, page 2, page 3")
    assert [len(request["input"]) for request in model.requests] == [3, 1, 1]
    assert "torn" in sh("show", "f", "1.3").ok().out
    again = fork(sh, model, agent.over_a_socket, "--at", "1.5", parent="f", name="g")
    assert (again.startswith("torn, page 2, page 3"), origins(sh, "g")) == (True, "rrrrl")


def test_a_body_answers_a_call(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Mine."}]}]
    (sh.folder / "body.json").write_text(json.dumps({"id": "resp_1", "object": "response", "output": output}, indent=1))
    assert fork(sh, model, agent.over_a_socket, "--offline", "--body", "1.2=body.json") == "Mine."


@pytest.mark.parametrize("fault", ["429", "reset", "cut"])
def test_a_call_fails_once_and_its_retry_gets_the_recorded_answer(sh, model, agent, fault):
    failures = []

    def retrying(tap):
        responses = client_for(tap, agent.origin).responses
        sockets = [responses.connect().enter()]

        def ask(**request):
            try:
                if "error" not in (answer := call_on(sockets[-1], **request)):
                    return answer
                failures.append(str(answer["status"]))
            except ConnectionClosed:
                failures.append("closed")
                sockets.append(responses.connect().enter())
            return call_on(sockets[-1], **request)

        said = agent.loop(ask)
        sockets[-1].close()
        return said

    recorded = record(sh, model, retrying)
    assert fork(sh, model, retrying, "--offline", "--fail", f"1.2={fault}") == recorded
    assert failures == ["429" if fault == "429" else "closed"] * 2


def test_a_refused_call_is_a_miss_in_the_forks_replay_too(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    for words in (("fork", "r", "--as", "f", "--offline", "--call", '1.2=look:{"page": 9}'), ("replay", "f")):
        with sh.tap(*words) as tap:
            assert agent.over_a_socket(tap).startswith("error: miss")
        assert tap.done.status == 3
    assert (sh.store.open("f").step(2).ending, model.provider.calls) == (Ending.BLOCKED, [])


def test_calls_keep_their_places_among_other_steps(sh, model, agent):
    def client(tap):
        return replace(agent, look=lambda page: tap.ask(f"{agent.origin}/{page}").json()["nonce"]).over_a_socket(tap)

    record(sh, model, client)
    fork(sh, model, client, "--at", "3")
    assert (origins(sh), [call.target for call in model.provider.calls]) == ("rrrll", ["/v1/responses"])
    for name in ("r", "f"):
        numbers = " ".join(str(step.number) for step in unfolded(sh.store.open(name)).steps)
        assert numbers == "1 1.1 1.2 2 1.3 3 1.4 4 1.5"


def test_an_agent_that_is_hung_up_on_reconnects_as_it_did(sh, model, agent):
    def reconnecting(tap):
        responses = client_for(tap, agent.origin).responses
        sockets = [responses.connect().enter()]

        def ask(**request):
            answer = call_on(sockets[-1], store=True, **request)
            given.append(answer)
            if len(given) % 2 == 0:
                with pytest.raises(ConnectionClosed, match="time is up"):
                    sockets[-1].recv_bytes()
                sockets.append(responses.connect().enter())
            return answer

        given = []
        said = agent.loop(ask)
        sockets[-1].close()
        return said

    model.hangs_up_after = 2
    record(sh, model, reconnecting)
    assert fork(sh, model, reconnecting, "--at", "2.1").startswith(PAGES)
    assert (origins(sh), len(sh.store.open("f").steps)) == ("rrll", 3)


def test_calls_match_in_whichever_lane_and_on_whichever_socket_they_come(sh, model, agent):
    def client(*sockets):
        def talk(tap):
            said = {}
            for lanes in sockets:
                with client_for(tap, agent.origin).responses.connect() as socket:
                    for lane, task in lanes.items():
                        socket.send({"type": "response.create", "model": "gpt-4o", "input": task, "stream_id": lane})
                    while not set(lanes.values()) <= said.keys():
                        if (event := json.loads(socket.recv_bytes()))["type"] == "response.completed":
                            said[lanes[event["stream_id"]]] = event["response"]["id"]
            return said

        return talk

    recorded = record(sh, model, client({"a": "one", "b": "two"}, {"a": "three"}))
    said = fork(sh, model, client({"x": "two"}, {"y": "one"}, {"a": "three", "b": "four"}), "--at", "2.1")
    assert [said[task] == recorded[task] for task in ("one", "two", "three")] == [True, True, False]
    assert [request["input"] for request in model.requests] == ["three", "four"]


def test_a_socket_that_the_parent_never_opened_goes_live_only_once_the_fork_has_left(sh, model, agent):
    elsewhere = replace(agent, origin=model.provider.http)
    record(sh, model, agent.over_a_socket)
    with sh.tap("fork", "r", "--at", "1.5") as tap, pytest.raises(ConnectionClosed, match="never recorded"):
        elsewhere.over_a_socket(tap)
    assert (tap.done.status, model.provider.calls) == (3, [])
    said = fork(sh, model, lambda tap: [each.over_a_socket(tap) for each in (agent, elsewhere)], "--at", "1.5")
    assert (said[1].startswith(PAGES), origins(sh)) == (True, "rrrrl" + "lllll")


def test_a_placeholder_is_never_sent_as_the_sockets_credential(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    with sh.tap("fork", "r", "--at", "1.4") as tap:
        assert "placeholder of a credential" in replace(agent, key="[redacted:api_key]").over_a_socket(tap)
    assert (tap.done.status, model.provider.calls) == (3, [])


def test_the_providers_refusal_of_the_handshake_is_the_calls_answer(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    with sh.tap("fork", "r", "--at", "1.4", "--as", "f") as tap:
        assert replace(agent, key="another-dummy").over_a_socket(tap) == "error: Incorrect API key provided"
    assert unfolded(sh.store.open("f")).steps[-1].response.status == 401


def test_a_provider_that_is_down_breaks_the_socket(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    model.provider.stop()
    with sh.tap("fork", "r", "--at", "1.4", "--as", "f") as tap, pytest.raises(ConnectionClosed):
        agent.over_a_socket(tap)
    assert unfolded(sh.store.open("f")).steps[-1].ending is Ending.REFUSED


def test_the_live_socket_goes_through_the_upstream_proxy(sh, model):
    agent = Agent("https://model.test")
    sh.env["HTTPS_PROXY"] = model.provider.http
    record(sh, model, agent.over_a_socket)
    assert fork(sh, model, agent.over_a_socket, "--at", "1.5").startswith(PAGES)
    assert [call.tunnel for call in model.provider.calls] == ["model.test:443"]


def test_the_live_socket_shows_the_client_certificate_or_asks_for_one(sh):
    flag = ("--client-cert", f"localhost={certificate_file(sh.folder / 'client.pem')}")
    with GuardedResponses() as provider:
        model, agent = Responses(provider), Agent(provider.https)
        record(sh, model, agent.over_a_socket, *flag)
        assert fork(sh, model, agent.over_a_socket, "--at", "1.5", *flag).startswith(PAGES)
        with sh.tap("fork", "r", "--at", "1.5") as tap, pytest.raises(ConnectionClosed):
            agent.over_a_socket(tap)
    assert "Give it with --client-cert localhost=FILE" in tap.done.err


def test_the_python_api_takes_a_calls_number_as_text(sh, model, agent, monkeypatch):
    record(sh, model, agent.over_a_socket)
    monkeypatch.chdir(sh.folder)
    with wiretape.fork("r", "f", at="1.3", edits=[("say", "1.3", "No.")], offline=True, set_environment=False) as tap:
        assert agent.over_a_socket(tap) == "No."
    assert origins(sh) == "rre"


def test_steering_follows_a_live_call_and_is_a_miss_before_one(sh, model, agent):
    def steering(tap):
        with client_for(tap, agent.origin).responses.connect() as socket:
            answer = call_on(socket, input="Read it.", previous_response_id=None)
            socket.send({"type": "response.steer", "previous_response_id": answer["id"], "input": "Faster."})
            return json.loads(socket.recv_bytes())["type"]

    record(sh, model, agent.over_a_socket)
    with sh.tap("fork", "r", "--offline", "--say", "1.2=No.") as tap:
        assert steering(tap) == "error"
    assert (tap.done.status, model.provider.calls) == (3, [])
    assert fork(sh, model, steering, "--at", "1") == "response.steer.accepted"
    refused = sh("fork", "f", "--at", "1.1", "--", "true")
    assert (refused.status, "more than model calls" in refused.err) == (2, True)


def test_a_miss_goes_live_only_if_that_is_asked_for(sh, model, agent):
    recorded = record(sh, model, agent.over_a_socket)
    changed = replace(agent, look=lambda page: "blank" if page == 3 else f"page {page}")
    with sh.tap("replay", "r") as tap:
        assert changed.over_a_socket(tap).startswith("error: miss")
    with sh.tap("replay", "r", "--on-miss", "live", "--require-all") as tap:
        assert agent.over_a_socket(tap) == recorded
    assert (tap.done.status, model.provider.calls) == (0, [])
    with sh.tap("replay", "r", "--on-miss", "live") as tap:
        assert changed.over_a_socket(tap).startswith("page 1, page 2, blank")
    assert (tap.done.status, len(model.requests)) == (0, 1)


def test_an_edit_says_what_is_wrong_with_its_number(sh, model, agent):
    record(sh, model, agent.over_a_socket)
    for number, why in (("1", "its calls, 1.1 to 1.5"), ("1.1", "a warm-up"), ("1.6", "step 1 has 5 calls")):
        done = sh("fork", "r", "--say", f"{number}=No.", "--", "true")
        assert (done.status, why in done.err) == (2, True), done.err


PROGRAM = """
import sys
sys.path.insert(0, {tests!r})
import os, types
from support.responses import Agent
print(getattr(Agent({origin!r}), {way!r})(types.SimpleNamespace(url=os.environ["WIRETAPE_URL"])))
"""


@pytest.mark.parametrize("way", ["over_a_socket", "in_the_background"])
@pytest.mark.slow
def test_check_asks_the_model_afresh(sh, model, agent, way, request):
    program = PROGRAM.format(tests=str(request.config.rootpath / "tests"), origin=agent.origin, way=way)
    sh("record", "r", "--", *sh.python(program)).ok()
    asked = len(model.requests)
    sh("check", "r", "--live-model").ok()
    assert (len(model.requests), model.refused) == (2 * asked, [])


@pytest.mark.slow
def test_polls_go_where_their_call_in_the_background_went(sh, model, agent):
    with sh.tap("record", "r") as tap:
        recorded = agent.in_the_background(tap)
    said = fork(sh, model, agent.in_the_background, "--at", "7", "--recorded-tools")
    assert (said.startswith(PAGES), said != recorded) == (True, True)
    assert "".join(step.origin[0] for step in sh.store.open("f").steps) == "r" * 6 + "l" * 6

    said = fork(sh, model, agent.in_the_background, "--call", '4=look:{"page": 9}', name="g")
    assert said.startswith("page 1, page 9, page 3")
    assert "".join(step.origin[0] for step in sh.store.open("g").steps) == "rrree" + "l" * 6

    assert fork(sh, model, agent.in_the_background, "--result", "4:look=torn", name="h").startswith("torn, page 2")
    flags = ("--result", "4=torn", "--call", '4=look:{"page": 9}')
    assert fork(sh, model, agent.in_the_background, *flags, name="i").startswith("torn, page 9")


def test_an_echo_in_an_answer_does_not_keep_a_run_that_replays_from_forking(sh, model, agent):
    """The agent never sends the answers back, so no rule of its user's covers the value where it stands in them."""

    def client(job, port):
        task = f"job {job} started at localhost:{port}"
        return replace(
            agent, task=task, look=lambda page, **of: f"page {page} of job {of['job']} started"
        ).over_a_socket

    record(sh, model, client("abc", 50001))
    rules = ("--mask", "job (?P<echo>[a-z]+) started", "--mask", "port")
    with sh.tap("replay", "r", *rules) as tap:
        assert "job xyz" in client("xyz", 50002)(tap)
    assert fork(sh, model, client("xyz", 50002), "--at", "1.5", *rules).count("job xyz") == 3
    assert ("abc" in str(model.requests), "50001" in str(model.requests), origins(sh)) == (False, False, "rrrrl")


@pytest.mark.parametrize("prune", [(), ("--prune",)])
def test_a_changed_call_is_recorded_and_the_calls_that_it_displaces_stay_unless_pruned(sh, model, agent, prune):
    recorded = record(sh, model, agent.over_a_socket)
    changed = replace(agent, look=lambda page: "blank" if page == 2 else f"page {page}")
    with sh.tap("replay", "r", "--on-miss", "record", *prune) as tap:
        said = changed.over_a_socket(tap)
    assert "sent to the provider" in tap.done.ok().err
    assert (said.startswith("page 1, blank, page 3"), len(model.requests), model.refused) == (True, 2, [])
    assert (origins(sh, "r")[:5], len(sh.store.open("r").steps)) == ("rrrll", 1 if prune else 2)
    for client, expected in [(changed, said)] if prune else [(changed, said), (agent, recorded)]:
        with sh.tap("replay", "r") as tap:
            assert client.over_a_socket(tap) == expected
        tap.done.ok()
    assert len(model.requests) == 2


def test_a_socket_that_was_played_whole_is_kept_once(sh, model, agent):
    recorded = record(sh, model, agent.over_a_socket)
    with sh.tap("replay", "r", "--on-miss", "record") as tap:
        agent.over_a_socket(tap)
        tap.ask(f"{agent.origin}/new")
    tap.done.ok()
    with sh.tap("replay", "r", "--require-all") as tap:
        assert agent.over_a_socket(tap) == recorded
        tap.ask(f"{agent.origin}/new")
    assert (tap.done.status, model.requests, len(sh.store.open("r").steps)) == (0, [], 2)


@pytest.mark.parametrize("mode", ["live", "record"])
@pytest.mark.parametrize("refused", ["a message", "a call on a socket", "a request"])
def test_what_on_miss_cannot_send_is_shown_as_a_miss_and_the_run_stays(sh, model, agent, mode, refused):
    def client(tap, *, changed=False):
        if refused == "a message":
            with client_for(tap, agent.origin).responses.connect() as socket:
                socket.send({"type": "response.steer", "input": "Slower." if changed else "Faster."})
                return socket.recv_bytes()
        asking = replace(agent, task="Burn it.", key="[redacted:api_key]") if changed else agent
        with suppress(openai.BadRequestError):
            return asking.in_the_background(tap) if refused == "a request" else asking.over_a_socket(tap)

    record(sh, model, client)
    before = sh.store.open("r").digest
    with sh.tap("replay", "r", "--on-miss", mode) as tap:
        tap.ask(f"{agent.origin}/new")
        client(tap, changed=True)
    err = tap.done.err
    assert (tap.done.status, [call.target for call in model.provider.calls]) == (3, ["/new"])
    assert re.search(r"sent to the provider:\n  GET \S+/new .*\nwiretape: miss: .*/responses", err), err
    assert ("could not send it" in err, " 2 misses, " in err) == (True, True)
    assert ("Slower." if refused == "a message" else "placeholder of a credential") in err
    assert (sh.store.names(), sh.store.open("r").digest) == (["r"], before)


@pytest.mark.parametrize("edit", [("--say", "1=Mine."), ("--body", "1=body.json")])
def test_an_edited_call_in_the_background_can_be_resumed_as_a_stream_and_deleted(sh, model, agent, edit):
    def begin(tap):
        return client_for(tap, agent.origin).responses.create(model="gpt-4o", input="Hi", background=True)

    def resuming(tap):
        responses, begun = client_for(tap, agent.origin).responses, begin(tap)
        events = list(responses.retrieve(begun.id, stream=True, starting_after=0))
        responses.delete(begun.id)
        deltas = "".join(event.delta for event in events if event.type == "response.output_text.delta")
        return deltas, events[0].sequence_number, events[-1].response.output_text

    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Mine."}]}
    body = {"id": "resp_1", "object": "response", "status": "completed", "output": [{"type": "reasoning"}, message]}
    (sh.folder / "body.json").write_text(json.dumps(body))
    record(sh, model, begin)
    assert fork(sh, model, resuming, "--offline", *edit) == ("Mine.", 1, "Mine.")


def test_a_fork_deletes_its_own_live_answer_and_no_other(sh, model, agent):
    def tidy(tap, other=""):
        responses = client_for(tap, agent.origin).responses
        begun = responses.create(model="gpt-4o", input="Hi", background=True)
        responses.delete(other or begun.id)

    record(sh, model, tidy)
    fork(sh, model, tidy, "--at", "1")
    assert [call.method for call in model.provider.calls] == ["POST", "DELETE"]
    model.forget()
    with sh.tap("fork", "r", "--at", "1") as tap, pytest.raises(openai.BadRequestError):
        tidy(tap, "resp_0b4e5c95")
    assert (tap.done.status, [call.method for call in model.provider.calls]) == (3, ["POST"])


def test_the_advice_to_go_live_and_that_of_a_rule_are_two_sentences(sh, model, agent):
    def posting(answer_id):
        return lambda tap: tap.ask(f"{agent.origin}/notes", {"id": answer_id})

    record(sh, model, posting("0b4e5c95-8f5b-4959-bc09-06f74acb87ce"))
    with sh.tap("fork", "r") as tap:
        posting("6bd36ada-a76d-467c-aaf0-1643b0fe9b0f")(tap)
    assert "add --live localhost. That looks like" in tap.done.err
