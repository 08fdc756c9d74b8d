"""Requests that differ from the recorded ones in what is tolerated, in every provider's form."""

import json
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.conversations import CHAT, calls, result, says, user
from support.playing import ask, player_of
from support.provider import sse
from support.runs import add_step, write_run
from wiretape.settings.profiles import profile_of
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_replay.matching.tolerance import alignment
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.matching.tolerance.machines import Machine
from wiretape_store.format.folders import current_folders
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store
from wiretape_store.writing.writer import RunWriter

NONE, NOISE, TOOLS = Tolerance
OLD_ID, NEW_ID, OTHER_ID = "re_3f9a1c7be204", "re_81d0c5e97ab6", "re_c47e02b9d15f"
PASSED, PASSED_SLOWLY, FAILED = "2 passed in 0.12s", "2 passed in 1.07s", "1 failed, 1 passed in 0.12s"
OLD_FOLDER, NEW_FOLDER = "/srv/first/shop", "/opt/second/clone"
SSE = (("content-type", "text/event-stream"),)


def uuid(seed):
    return str(UUID(bytes=Random(seed).randbytes(16), version=4))


class Form(NamedTuple):
    """How one API spells a task, the model's calls and their results."""

    url: str
    field: str
    task: object
    called: object
    answered: object

    def request(self, results, task="Fix it", arguments=None):
        """`results` are pairs of a call's id and its text, in the order in which they are sent."""
        called = self.called(sorted(id for id, _ in results), arguments or {})
        return {"model": "m", "max_tokens": 9, self.field: [self.task(task), *called, *self.answered(results)]}


def _chat_calls(ids, arguments):
    return [{"role": "assistant", "tool_calls": [calls("run", arguments, id)["tool_calls"][0] for id in ids]}]


def _anthropic_results(results):
    blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
    return [user([*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}])]


FORMS = {
    "chat": Form(CHAT, "messages", user, _chat_calls, lambda results: [result(text, id) for id, text in results]),
    "ollama": Form(
        "http://ollama.test/api/chat",
        "messages",
        user,
        _chat_calls,
        lambda results: [result(text, id) for id, text in results],
    ),
    "responses": Form(
        "https://api.example.test/v1/responses",
        "input",
        user,
        lambda ids, given: [
            {"type": "function_call", "call_id": id, "name": "run", "arguments": json.dumps(given)} for id in ids
        ],
        lambda results: [{"type": "function_call_output", "call_id": id, "output": text} for id, text in results],
    ),
    "anthropic": Form(
        "https://api.example.test/v1/messages",
        "messages",
        user,
        lambda ids, given: [says([{"type": "tool_use", "id": id, "name": "run", "input": given} for id in ids])],
        _anthropic_results,
    ),
    "gemini": Form(
        "https://api.example.test/v1beta/models/m:generateContent",
        "contents",
        lambda text: {"role": "user", "parts": [{"text": text}]},
        lambda ids, given: [
            {"role": "model", "parts": [{"functionCall": {"id": id, "name": "run", "args": given}} for id in ids]}
        ],
        lambda results: [
            {
                "role": "user",
                "parts": [
                    {"functionResponse": {"id": id, "name": "run", "response": {"output": text}}}
                    for id, text in results
                ],
            }
        ],
    ),
    "bedrock": Form(
        "https://bedrock.example.test/model/m/converse",
        "messages",
        lambda text: user([{"text": text}]),
        lambda ids, given: [says([{"toolUse": {"toolUseId": id, "name": "run", "input": given}} for id in ids])],
        lambda results: [user([{"toolResult": {"toolUseId": id, "content": [{"text": t}]}} for id, t in results])],
    ),
}
CHATTING, ANTHROPIC = FORMS["chat"], FORMS["anthropic"]


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


def answer_to(store, recorded, received, tolerance=NOISE, url=CHAT, answer=b"yes", **options):
    run = write_run(store, "r", [(recorded, answer)], url=url)
    return ask(player_of(run, tolerance=tolerance, **options), received, url=url)


def chat(*messages):
    return {"model": "m", "messages": list(messages)}


def move_to(monkeypatch, folder):
    monkeypatch.setattr(Machine, "now", lambda _: Machine(current_folders(folder)))


def masks(*patterns):
    return tuple(Rule(RuleKind.MASK, pattern) for pattern in patterns)


# In every mode


@pytest.mark.parametrize("tolerance", Tolerance)
def test_the_results_of_one_turn_pair_by_call_id(store, form, tolerance):
    results = [("a", "one"), ("b", "two"), ("c", "three")]
    assert answer_to(store, form.request(results), form.request(results[::-1]), tolerance, form.url) == b"yes"


def test_results_that_change_calls_miss(store, form):
    recorded, swapped = form.request([("a", "one"), ("b", "two")]), form.request([("b", "one"), ("a", "two")])
    miss = answer_to(store, recorded, swapped, NOISE, form.url)
    assert [(each.recorded, each.received) for each in miss.differences] == [("one", "two"), ("two", "one")]


def test_results_do_not_move_between_turns(store):
    first, second = [calls("run", {}, "a"), result("one", "a")], [calls("run", {}, "b"), result("two", "b")]
    moved = chat(user("go"), first[0], second[1], second[0], first[1])
    assert isinstance(answer_to(store, chat(user("go"), *first, *second), moved, TOOLS), Miss)


@given(st.lists(st.permutations("abcd"), min_size=1, max_size=4), st.integers(0, 20), st.sampled_from(list(FORMS)))
def test_a_conversation_replays_in_any_order_of_results_until_one_changes(tmp_path_factory, orders, changed, name):
    form = FORMS[name]

    def requests(orders, changed=None):
        turns = [form.task("Fix it")]
        for step, order in enumerate(orders):
            results = [(f"{id}{step}", "other" if (step, id) == changed else f"said {id}") for id in order]
            turns = turns + form.request(results)[form.field][1:]
            yield {"model": "m", "max_tokens": 9, form.field: turns}

    recorded = [(request, b"%d" % step) for step, request in enumerate(requests(["abcd"] * len(orders)))]
    player = player_of(write_run(Store(tmp_path_factory.mktemp("store")), "r", recorded, url=form.url))
    step, letter = divmod(changed, 4)
    got = [ask(player, request, url=form.url) for request in requests(orders, (step, "abcd"[letter]))]
    assert got[:step] == [answer for _, answer in recorded[:step]]
    assert all(isinstance(each, Miss) for each in got[step:])


@pytest.mark.parametrize(
    ("arguments", "matches"),
    [
        ('{ "b":2.0, "a":"\\u00e9" }', True),
        ('{"a": "é", "b": 3}', False),
        ('{"a": "é", "b": "2"}', False),
        ("{", False),
    ],
)
def test_a_tool_calls_arguments_compare_by_value(store, arguments, matches):
    recorded, received = (chat(user("go"), calls("run", each), result("ok")) for each in ('{"a":"é","b":2}', arguments))
    assert (answer_to(store, recorded, received, NONE) == b"yes") is matches


def test_other_json_in_a_string_compares_as_text(store):
    recorded, received = (
        chat(user("go"), calls("run", {}), result(text)) for text in ('{"a":1,"b":2}', '{"b":2,"a":1}')
    )
    assert isinstance(answer_to(store, recorded, received), Miss)


def test_what_is_not_a_model_call_has_no_tool_results(store):
    recorded, received = ({"messages": [result(text)]} for text in (PASSED, PASSED_SLOWLY))
    assert isinstance(answer_to(store, recorded, received, TOOLS, "https://api.example.test/v1/memories"), Miss)


def test_masked_values_follow_their_results_into_another_order(store, form):
    def request(order, seed):
        return form.request([(id, f"agent {uuid(seed + id)}") for id in order])

    answer = answer_to(
        store,
        request("ab", "old"),
        request("ba", "new"),
        NONE,
        form.url,
        [uuid("olda"), uuid("oldb")],
        rules=masks("uuid"),
    )
    assert json.loads(answer) == [uuid("newa"), uuid("newb")]


# Noise


@pytest.mark.parametrize(
    ("today", "least"), [(PASSED, NONE), (PASSED_SLOWLY, NOISE), (FAILED, TOOLS), ("Error: 503", TOOLS)]
)
@pytest.mark.parametrize("tolerance", Tolerance)
def test_each_level_lets_through_its_own_share_and_a_miss_names_the_level(store, form, tolerance, today, least):
    got = answer_to(store, form.request([("a", PASSED)]), form.request([("a", today)]), tolerance, form.url)
    if list(Tolerance).index(tolerance) >= list(Tolerance).index(least):
        assert got == b"yes"
    else:
        assert got.to_json()["tolerate"] == least
        assert got.message.splitlines()[1].endswith(f"add --tolerate {least}.")


@pytest.mark.parametrize(
    "changed",
    [{"task": f"Fix it. {PASSED_SLOWLY}"}, {"arguments": {"note": PASSED_SLOWLY}}],
    ids=["task", "the model's turn"],
)
def test_outside_results_even_noise_counts_at_every_level(store, form, changed):
    recorded = {"task": f"Fix it. {PASSED}", "arguments": {"note": PASSED}}
    requests = (form.request([("a", "ok")], **each) for each in (recorded, recorded | changed))
    miss = answer_to(store, *requests, TOOLS, form.url)
    assert (miss.cause, miss.mended_by) == (Cause.CHANGED, None)


def test_a_result_for_another_call_misses_at_every_level(store):
    recorded, received = (chat(user("go"), calls("run", {}), result("ok", id)) for id in (OLD_ID, NEW_ID))
    assert isinstance(answer_to(store, recorded, received, TOOLS), Miss)


@pytest.mark.parametrize(("tolerance", "matches"), [(NOISE, False), (TOOLS, True)])
def test_an_error_flag_counts_as_the_result_does(store, tolerance, matches):
    recorded, received = ANTHROPIC.request([("a", "ok")]), ANTHROPIC.request([("a", "ok")])
    received["messages"][-1]["content"][0]["is_error"] = True
    assert (answer_to(store, recorded, received, tolerance, ANTHROPIC.url) == b"yes") is matches


def test_what_the_user_says_beside_a_result_still_counts(store):
    recorded, received = ANTHROPIC.request([("a", "ok")]), ANTHROPIC.request([("a", "ok")])
    for request, text in ((recorded, "Go on"), (received, "Stop")):
        request["messages"][-1]["content"].append({"type": "text", "text": text})
    assert isinstance(answer_to(store, recorded, received, TOOLS, ANTHROPIC.url), Miss)


@pytest.mark.parametrize(("before", "matches"), [([user("go"), says("```pytest```")], True), ([], False)])
def test_an_observation_after_the_models_turn_is_a_result(store, before, matches):
    requests = (chat(*before, user(f"<returncode>0</returncode>\n{text}")) for text in (PASSED, PASSED_SLOWLY))
    assert (answer_to(store, *requests) == b"yes") is matches


def test_noise_is_found_in_a_result_too_long_to_keep_and_in_one_that_is_json(store, form):
    def request(text):
        return form.request([("a", "a line\n" * 20_000 + text), ("b", json.dumps({"output": f"..\n{text}\n"}))])

    assert answer_to(store, request(PASSED), request(PASSED_SLOWLY), url=form.url) == b"yes"


def test_a_miss_shows_the_change_and_not_the_noise_before_it(store):
    texts = (f"{took}\n{'.' * 200}\nbalance {amount}" for took, amount in ((PASSED, 64), (PASSED_SLOWLY, 46)))
    recorded, received = (CHATTING.request([("a", text)]) for text in texts)
    for tolerance in (NONE, NOISE):
        excerpts = answer_to(store, recorded, received, tolerance).differences[0].excerpts()
        assert [text[-10:] for text in excerpts] == ["balance 64", "balance 46"]


@pytest.mark.parametrize("tolerance", [NOISE, TOOLS])
def test_a_miss_under_a_tolerance_shows_a_date_that_counts_and_not_the_folder_after_it(store, monkeypatch, tolerance):
    def task(day, folder):
        return chat(user(f"Ship by {day}.\n{'.' * 200}\nYou are in {folder}. Ticket {folder[1:4].upper()}"))

    move_to(monkeypatch, NEW_FOLDER)
    run = write_run(
        store, "r", [(task("2019-03-04", OLD_FOLDER), b"yes")], folders=current_folders(OLD_FOLDER), url=CHAT
    )
    player = player_of(run, folders=current_folders(NEW_FOLDER), tolerance=tolerance)
    excerpts = ask(player, task("2019-03-05", NEW_FOLDER), url=CHAT).differences[0].excerpts()
    assert [text[:18] for text in excerpts] == ["Ship by 2019-03-04", "Ship by 2019-03-05"]


def test_each_result_is_aligned_once_however_often_it_is_sent(store, monkeypatch):
    def requests(took):
        messages = [user("go")]
        for step in range(40):
            messages = [*messages, calls("run", {}, f"c{step}"), result(f"2 passed in {took}.{step}s", f"c{step}")]
            yield chat(*messages)

    aligned, align = [], alignment.align
    monkeypatch.setattr(alignment, "align", lambda *given, **named: aligned.append(1) or align(*given, **named))
    player = player_of(write_run(store, "r", [(each, b"yes") for each in requests(1)], url=CHAT), tolerance=NOISE)
    later = requests(2)
    assert ask(player, next(later), url=CHAT) == b"yes"
    assert [len(index.bodies) <= 3 for index in player.matchers[0].indexes.values()] == [True]
    assert {ask(player, each, url=CHAT) for each in later} == {b"yes"}
    assert len(aligned) == len(player.report().drift) == 40


# Choosing a step


def test_an_exact_miss_without_tools_is_not_compared_with_every_step(store, monkeypatch):
    asked = [{"model": "m", "messages": [user(f"Question {n}")]} for n in range(50)]
    player = player_of(write_run(store, "r", [(request, b"yes") for request in asked], url=CHAT))
    aligned, align = [], alignment.align
    monkeypatch.setattr(alignment, "align", lambda *texts, **how: aligned.append(texts) or align(*texts, **how))
    assert ask(player, asked[20] | {"model": "n"}, url=CHAT).step == 21
    assert {texts[:2] for texts in aligned} == {("m", "n")}


def test_an_equal_step_comes_first_and_then_the_one_with_least_drift(store):
    texts = [FAILED, f"{OTHER_ID} {PASSED}", f"{OLD_ID} {PASSED}", f"{OLD_ID} {PASSED_SLOWLY}"]
    run = write_run(
        store, "r", [(CHATTING.request([("a", text)]), b"%d" % n) for n, text in enumerate(texts)], url=CHAT
    )
    player, today = player_of(run, tolerance=TOOLS), CHATTING.request([("a", texts[-1])])
    assert [ask(player, today, url=CHAT) for _ in range(2)] == [b"3", b"2"]


@pytest.mark.parametrize("reuse", [False, True])
def test_a_step_that_fits_is_used_up_like_any_other(store, reuse):
    run = write_run(store, "r", [(CHATTING.request([("a", PASSED)]), b"yes")], url=CHAT)
    player = player_of(run, tolerance=NOISE, reuse=reuse)
    first, second = (ask(player, CHATTING.request([("a", PASSED_SLOWLY)]), url=CHAT) for _ in range(2))
    assert first == b"yes"
    assert second == b"yes" if reuse else second.cause is Cause.USED_UP


# Echoes


def test_a_fresh_id_is_echoed_and_then_known_wherever_it_comes_back(store):
    def steps(id):
        made = [user("go"), calls("make", {}), result(f"made {id}")]
        arguments = json.dumps({"id": id})
        pieces = [
            {"choices": [{"delta": {"tool_calls": [{"function": {"arguments": piece}}]}}]}
            for piece in (arguments[:14], arguments[14:])
        ]
        return [
            (chat(*made), tuple(map(sse, pieces)), {"response_headers": SSE}),
            ({"refund": id}, {"id": id}, {"url": f"https://shop.test/refunds/{id}?again={id}"}),
            (chat(*made, calls("take", {"id": id}, "b"), result(f"took {id}", "b")), b"done", {}),
        ]

    player = player_of(write_run(store, "r", steps(OLD_ID), url=CHAT), tolerance=NOISE)
    stream, *rest = (ask(player, body, url=own.get("url", CHAT)) for body, _, own in steps(NEW_ID))
    events = [json.loads(line[6:]) for line in stream.splitlines() if line]
    arguments = "".join(event["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] for event in events)
    assert [json.loads(arguments), json.loads(rest[0]), rest[1]] == [{"id": NEW_ID}, {"id": NEW_ID}, b"done"]


@pytest.mark.parametrize(
    ("recorded", "received"),
    [((OLD_ID, OLD_ID), (NEW_ID, OTHER_ID)), ((OLD_ID, OTHER_ID), (NEW_ID, NEW_ID))],
    ids=["one becomes two", "two become one"],
)
def test_pairs_are_one_to_one(store, recorded, received):
    requests = (CHATTING.request(list(zip("ab", ids, strict=True))) for ids in (recorded, received))
    assert isinstance(answer_to(store, *requests), Miss)


def test_an_id_that_the_task_names_is_not_fresh(store):
    requests = (CHATTING.request([("a", f"found {id}")], task=f"Look up {OLD_ID}") for id in (OLD_ID, NEW_ID))
    miss = answer_to(store, *requests)
    assert miss.mended_by is TOOLS


def test_a_step_that_is_not_played_teaches_no_pair(store):
    run = write_run(store, "r", [(CHATTING.request([("a", OLD_ID), ("b", "ok")]), [OLD_ID])], url=CHAT)
    player = player_of(run, tolerance=NOISE)
    assert isinstance(ask(player, CHATTING.request([("a", OTHER_ID), ("b", "no")]), url=CHAT), Miss)
    assert json.loads(ask(player, CHATTING.request([("a", NEW_ID), ("b", "ok")]), url=CHAT)) == [NEW_ID]


@pytest.mark.parametrize(
    "options",
    [
        {"rules": (*masks("path"), Rule(RuleKind.IGNORE, "$.messages[?@.role == 'tool'].content"))},
        {"rules": masks(r"(?s)cwd .*")},
        {"tolerance": TOOLS},
    ],
    ids=["ignored", "masked", "stood in for"],
)
@pytest.mark.parametrize("folder", [OLD_FOLDER, "/testbed"])
def test_no_answer_sends_the_agent_to_the_recorded_folder(store, options, folder):
    def steps(folder, said):
        first = [user("go"), calls("run", {}), result(f"cwd {said}\n{folder}")]
        write = calls("write", {"path": f"{folder}/a.py", "keep": f"{folder}-old /x{folder}".replace(folder, was)}, "b")
        return [(chat(*first), write), (chat(*first, write, result("ok", "b")), b"done")]

    was = folder
    run = write_run(store, "r", steps(folder, "then"), folders=current_folders(folder), url=CHAT)
    player = player_of(run, folders=current_folders(NEW_FOLDER), paths={"working": NEW_FOLDER}, **options)
    (first, write), (second, _) = steps(NEW_FOLDER, "now")
    assert json.loads(ask(player, first, url=CHAT)) == write
    assert ask(player, second, url=CHAT) == b"done"


@pytest.mark.parametrize(
    ("then", "now", "recorded", "echoed"),
    [
        ("/home/ada/shop", "/home/ada/clone", "touch ~/shop/a ~/shop-old ~/shop", "touch ~/clone/a ~/shop-old ~/clone"),
        ("/home/ada/shop", "/home/ada/clone", "cp $HOME/shop/a ${HOME}/shop", "cp $HOME/clone/a ${HOME}/clone"),
        ("/home/ada/shop", "/opt/clone", "touch ~/shop/a ~/notes", "touch /opt/clone/a ~/notes"),
        ("/srv/shop", "/opt/clone", "make -C/srv/shop x-y/srv/shop", "make -C/opt/clone x-y/srv/shop"),
        ("/srv/shop", "/opt/clone", "cd ${DIR:-/srv/shop}", "cd ${DIR:-/opt/clone}"),
        ("/srv/my shop", "/opt/a (2)", r"cd /srv/my\ shop '/srv/my shop'", r"cd /opt/a\ \(2\) '/opt/a (2)'"),
        ("/home/ada/my shop", "/home/ada/clone", r"cd ~/my\ shop", "cd ~/clone"),
        ("/srv/café", "/opt/clone", "open file:///srv/caf%C3%A9/a", "open file:///opt/clone/a"),
    ],
)
def test_a_folder_is_echoed_in_spellings_that_no_request_had(store, monkeypatch, then, now, recorded, echoed):
    def steps(folder, command):
        task, call = user(f"You are in {folder}."), calls("run", {"command": command})
        return [(chat(task), call), (chat(task, call, result("ok")), b"done")]

    monkeypatch.setenv("HOME", "/home/ada")
    move_to(monkeypatch, now)
    run = write_run(store, "r", steps(then, recorded), folders=current_folders(then), url=CHAT)
    paths = {"working": now, "home": "/home/ada"}
    player = player_of(run, folders=current_folders(now), paths=paths, tolerance=NOISE)
    first, second = (request for request, _ in steps(now, echoed))
    [given] = json.loads(ask(player, first, url=CHAT))["tool_calls"]
    assert json.loads(given["function"]["arguments"]) == {"command": echoed}
    assert ask(player, second, url=CHAT) == b"done"


@pytest.mark.parametrize(("tolerance", "folder"), [(NOISE, NEW_FOLDER), (NONE, OLD_FOLDER)])
def test_a_recorded_tool_names_todays_folder_unless_the_replay_is_strict(store, tolerance, folder):
    run = write_run(store, "r", [({"ask": "where"}, [OLD_FOLDER])], folders=current_folders(OLD_FOLDER))
    player = player_of(run, folders=current_folders(NEW_FOLDER), paths={"working": NEW_FOLDER}, tolerance=tolerance)
    assert json.loads(ask(player, {"ask": "where"})) == [folder]


# The machine, the agent's own ids, and the account


def test_the_day_is_tolerated_in_a_url_and_in_a_body_that_is_not_json(store):
    now = datetime.now(UTC)
    then, text = now - timedelta(days=40), (("content-type", "text/plain"),)
    writer = RunWriter(store, "r", RunHeader(started=then))
    add_step(writer, f"news of {then:%F}".encode(), b"yes", f"https://news.test/{then:%F}?day={then:%F}", text)
    writer.close(1_000_000)

    def asked(day):
        player = player_of(store.open("r"), tolerance=NOISE)
        return ask(player, f"news of {day:%F}".encode(), url=f"https://news.test/{day:%F}?day={day:%F}", headers=text)

    assert asked(now) == b"yes"
    assert isinstance(asked(now - timedelta(days=9)), Miss)


@pytest.mark.parametrize(("agent", "mended_by"), [("codex_exec/0.177.3 (Debian)", NOISE), ("curl/8", None)])
def test_the_profile_is_chosen_from_the_traffic(store, agent, mended_by):
    form, headers = FORMS["responses"], (("content-type", "application/json"), ("User-Agent", agent))
    recorded, received = ({"model": "m", "input": [user("go") | {"id": id}]} for id in ("msg_1", "msg_2"))
    run = write_run(store, "r", [(recorded, b"yes")], url=form.url, headers=headers)
    assert ask(player_of(run, profile_of=profile_of), received, url=form.url).mended_by is mended_by
    player = player_of(run, profile_of=profile_of, tolerance=NOISE)
    assert (ask(player, received, url=form.url) == b"yes") is bool(mended_by)
    report = player.report()
    assert [(each.kind, each.received) for each in report.drift] == ([("agent's own id", "msg_2")] if mended_by else [])
    assert not report.rules


def test_drift_is_reported_once_with_what_is_not_noise_first(store):
    def requests(*texts):
        first = ANTHROPIC.request([("a", texts[0])])
        unmarked = json.loads(json.dumps(first).replace(', "cache_control": {"type": "ephemeral"}', ""))
        return first, first | {"messages": unmarked["messages"] + ANTHROPIC.request([("b", texts[1])])["messages"][1:]}

    run = write_run(store, "r", [(each, b"yes") for each in requests(PASSED, "503")], url=ANTHROPIC.url)
    player = player_of(run, tolerance=TOOLS)
    assert [ask(player, each, url=ANTHROPIC.url) for each in requests(PASSED_SLOWLY, "sunny")] == [b"yes", b"yes"]
    stood_in, noise = player.report().to_json()["drift"]
    place = {"run": "r", "step": 2, "path": "$.messages[4].content[0]"}
    assert stood_in == {"kind": "tool result", **place, "recorded": "503", "received": "sunny"}
    assert (noise["kind"], noise["step"], noise["path"]) == ("duration", 1, "$.messages[2].content[0].content")


def test_a_number_is_echoed_in_arguments_that_are_streamed_or_are_an_object(store):
    def made(pid):
        return chat(user("go"), calls("start", {}), result(f"started pid {pid}"))

    pieces = [{"delta": {"partial_json": piece}} for piece in ('{"pid": 41', "873}")]
    whole = {"args": {"pid": 41873}, "usage": {"input": 41873}}
    run = write_run(store, "r", [(made(41873), tuple(map(sse, [*pieces, whole])))], url=CHAT, response_headers=SSE)
    stream = ask(player_of(run, tolerance=NOISE), made(52119), url=CHAT)
    *pieces, whole = [json.loads(line[6:]) for line in stream.splitlines() if line]
    assert "".join(piece["delta"]["partial_json"] for piece in pieces) == '{"pid": 52119}'
    assert whole == {"args": {"pid": 52119}, "usage": {"input": 41873}}
