"""A changed request is taken only for the step at its place, and the run that comes of it replays."""

import asyncio
import json
from itertools import permutations
from uuid import UUID

import pytest

from support.cassettes import imported, vcrpy
from support.conversations import CHAT, calls, result, says, turn, user
from support.playing import ask, player_of
from support.runs import JSON, write_run
from wiretape.session.jobs.choosing import replay_job
from wiretape.settings.table import Settings
from wiretape_debugger.text_form.dumping import text_of
from wiretape_debugger.text_form.saving import save_text
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_store.redaction import Level, Policy

EMBED = "https://api.example.test/v1/embeddings"
KEY, OTHER_KEY = "sk-proj-" + "a1B2c3D4e5" * 5, "sk-proj-" + "z9Y8x7W6v5" * 5


def system(text):
    return {"role": "system", "content": text}


def job_for(store, **settings):
    return replay_job(Settings(store=store.root, on_miss="accept", **settings), ["r"], (), lambda miss: None)


def play(player, exchanges):
    """For each exchange: True if it got its own answer, and else what it got."""
    got = [(ask(player, request, **(own[0] if own else {})), answer) for request, answer, *own in exchanges]
    return [body if isinstance(body, Miss) else json.loads(body) == answer or body for body, answer in got]


def accepts(store, recorded, today, **settings):
    """Gives the steps that were accepted, once the new run has been seen to replay today's requests."""
    old = write_run(store, "r", recorded) if recorded else store.open("r")
    job = job_for(store, **settings)
    assert play(job.player, today) == [True] * len(today)
    done, new = job.finish(0), store.open("r")
    assert [step.response.body.read() for step in new.steps] == [step.response.body.read() for step in old.steps]
    assert play(player_of(new, rules=job.settings.rules, reuse=job.settings.reuse), today) == [True] * len(today)
    assert [each.step for each in done.report.accepted] == [step.number for step in new.steps if step.accepted]
    return [each.step for each in done.report.accepted]


def refusal(store, recorded, today):
    """Why the last of today's requests was refused."""
    old = write_run(store, "r", recorded)
    job = job_for(store)
    *before, last = play(job.player, today)
    assert before == [True] * len(before)
    done = job.finish(0)
    assert (store.open("r").digest, done.report.accepted) == (old.digest, ())
    assert f"It is not accepted: {last.not_accepted}" in last.message
    return last.not_accepted


def thread(prompt, task, tag, returned="ok"):
    first, call = [system(prompt), user(task)], calls("look", {"at": tag}, f"call_{tag}")
    return [turn(first, call), turn([*first, call, result(returned, f"call_{tag}")], says(f"done {tag}"))]


def one(question, answer, prompt="Be brief.", **fields):
    return turn([system(prompt), user(question)], says(answer), **fields)


def embedding(text, answer, url=EMBED, **fields):
    return {"input": text, **fields}, {"data": answer}, {"url": url}


def test_a_changed_prompt_is_accepted_through_its_conversation(store):
    assert accepts(store, thread("Be fair.", "Refund 17", "a"), thread("Be kind.", "Refund 17", "a")) == [1, 2]
    assert ask(player_of(store.open("r")), thread("Be fair.", "Refund 17", "a")[0][0], url=CHAT).step == 1


def test_only_the_steps_that_changed_are_marked_and_an_edit_keeps_the_mark(store):
    assert accepts(store, thread("Hi.", "Go", "a"), thread("Hi.", "Go", "a", returned="other")) == [2]
    save_text(store, "r", text_of(store.open("r")).replace("done a", "over"))
    assert [step.accepted for step in store.open("r").steps] == [False, True]


@pytest.mark.parametrize(
    "order", [o for o in permutations(range(4)) if o.index(0) < o.index(1) if o.index(2) < o.index(3)]
)
def test_sub_agents_keep_their_own_answers_in_any_order(store, order):
    def both(prompt):
        return thread(prompt, "Read the logs", "a") + thread(prompt, "Count the users", "b")

    assert accepts(store, both("You help."), [both("Assist, and be quick.")[at] for at in order]) == [1, 2, 3, 4]


def test_agents_with_one_task_are_told_apart_by_their_prompts(store):
    recorded = [one("Tea", "w", "You write short poems."), one("Tea", "c", "You judge harshly.")]
    today = [one("Green tea", "c", "You judge harshly."), one("Green tea", "w", "You write short odes.")]
    assert accepts(store, recorded, today) == [1, 2]


def test_equal_requests_are_accepted_in_order_and_so_are_their_threads(store):
    recorded = [
        one("Roll", "4"),
        one("Roll", "6"),
        turn([system("Be brief."), user("Roll"), says("4"), user("?")], says("y")),
    ]
    today = json.loads(json.dumps(recorded).replace("brief", "short"))
    assert accepts(store, recorded, today) == [1, 2, 3]


def test_a_retry_gets_the_answer_that_followed_the_failure(store):
    def tries(prompt):
        request, answer, own = one("Hi", "Hello", prompt)
        return [(request, {"error": {"message": "busy"}}, own), (request, answer, own)]

    (request, error, own), second = tries("Old.")
    assert accepts(store, [(request, error, own | {"status": 429}), second], tries("New.")) == [1, 2]


def test_a_conversation_that_the_provider_keeps_is_followed_by_its_ids(store):
    def call(text, answer, **fields):
        output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}]
        reply = {"id": answer, "object": "response", "status": "completed", "output": output}
        return {"model": "m", "input": text, **fields}, reply, {"url": "https://api.example.test/v1/responses"}

    def after(text, first):
        return call(text, f"after {first}", previous_response_id=first)

    openings = [call("Cats", "a"), call("Dogs", "b")]
    today = [*openings, after("Say more", "b"), after("Say more", "a")]
    assert accepts(store, [*openings, after("Go on", "a"), after("Go on", "b")], today) == [3, 4]


def test_plain_requests_are_accepted_when_one_step_is_left_or_their_words_tell(store):
    assert accepts(store, [embedding("red", 1)], [embedding("blue", 1)]) == [1]
    today = [embedding("blue sky", 2, size=8), embedding("red wine", 1, size=8)]
    assert accepts(store, [embedding("red wine", 1), embedding("blue sky", 2)], today) == [1, 2]


def test_reuse_repeats_an_accepted_answer(store):
    assert accepts(store, [embedding("red", 1)], [embedding("blue", 1)] * 2, reuse=True) == [1]


def rpc(method, id, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}, {"jsonrpc": "2.0", "id": id, "result": 1}


def test_a_json_rpc_call_gets_todays_id_now_and_later(store):
    assert accepts(store, [rpc("tools/call", 1, name="ls", at="a")], [rpc("tools/call", 7, name="ls", at="b")]) == [1]


PARIS, ROME, MAIN = one("Paris", "p"), one("Rome", "r"), thread("Be fair.", "Refund 17", "a")
STREAMED = one("Paris", "p", stream=True)


@pytest.mark.parametrize(
    ("recorded", "today", "why"),
    [
        ([PARIS], [one("Paris", "p", url=CHAT.replace("v1", "v2"))], "no step has its endpoint"),
        ([PARIS], [one("Paris", "p", url=CHAT.replace("api.", "eu."))], "no step has its endpoint"),
        ([PARIS], [embedding("Paris", 1)], "no step has its endpoint"),
        ([rpc("tools/call", 1, name="ls")], [rpc("tools/call", 1, name="rm")], "no step has its endpoint"),
        ([rpc("tools/list", 1)], [rpc("prompts/list", 1)], "no step has its endpoint"),
        ([({"operationName": "A"}, 1)], [({"operationName": "B"}, 1)], "no step has its endpoint"),
        ([PARIS, ROME], [one("Oslo", "o")], "steps 1, 2 could each"),
        ([embedding("a", 1), embedding("b", 2)], [embedding("c", 1)], "steps 1, 2 could each"),
        ([embedding("a", 1, f"{EMBED}?n={n}") for n in (1, 2)], [embedding("a", 1, f"{EMBED}?n=11")], "could each"),
        (MAIN, [MAIN[0], one("Give it a title", "t")], "it begins a thread"),
        ([PARIS, ROME], [PARIS, turn([*PARIS[0]["messages"], says("p"), user("Rome")], says("r"))], "continues step 1"),
        ([PARIS, ROME], [PARIS, one("Paris", "p", "Be long.")], "more like step 1"),
        (
            [one("Is this request safe", "y", "You guard."), *MAIN],
            [*MAIN, one("Name the chat", "t", "Write titles!")],
            "whose turn was before",
        ),
        ([embedding("a", 1)], [embedding("b", 1), embedding("c", 1)], "has been played"),
        ([PARIS], [STREAMED], "`stream` has changed"),
    ],
)
def test_a_request_with_no_clear_place_is_refused(store, recorded, today, why):
    assert why in refusal(store, recorded, today)


def test_a_header_that_tells_equal_steps_apart_still_does(store):
    def of(tenant, text):
        return {"q": text}, tenant, {"headers": (*JSON, ("x-tenant-id", tenant))}

    assert accepts(store, [of("north", "a"), of("south", "a")], [of("south", "b"), of("north", "b")]) == [1, 2]
    assert "could each" in refusal(store, [of("north", "a"), of("south", "a")], [of("east", "b")])


def test_a_stale_cassette_is_accepted_in_its_order_and_gains_no_filtered_header(store):
    stale = [one("x", "1"), one("y", "2"), (None, one("", "3")[1])]
    pairs = [({"uri": CHAT, "body": a and json.dumps(a)}, {"body": {"string": json.dumps(b)}}) for a, b, *_ in stale]
    imported(store, vcrpy(*pairs))
    own = {"url": CHAT, "headers": (*JSON, ("x-team", "ours"))}
    today = [
        (*one(question, answer)[:2], own) for question, answer in zip(("Paris", "Rome", "Oslo"), "123", strict=True)
    ]
    assert accepts(store, None, today) == [1, 2, 3]
    assert b"x-team" not in store.path("r").read_bytes()


def test_a_cassettes_request_that_is_no_longer_json_is_accepted(store):
    request, answer, own = one("Paris", "1")
    imported(store, vcrpy(({"uri": CHAT, "body": json.dumps(request)[:-1]}, {"body": {"string": json.dumps(answer)}})))
    assert accepts(store, None, [(request, answer, own)]) == [1]


def test_masked_values_and_secrets_are_still_echoed(store):
    def day(prompt, id, key):
        return [one(f"For {id} use {key}", f"{id}: {key}", prompt)]

    assert accepts(
        store,
        day("Old.", str(UUID(int=1, version=4)), KEY),
        day("New.", str(UUID(int=2, version=4)), OTHER_KEY),
        mask=("uuid",),
    ) == [1]
    player = player_of(store.open("r"), rules=(Rule(RuleKind.MASK, "uuid"),))
    assert play(player, day("New.", str(UUID(int=3, version=4)), KEY)) == [True]
    assert store.open("r").redaction_counts == {"api_key": 2}
    assert b"sk-proj" not in store.path("r").read_bytes()


def test_todays_request_is_redacted_as_the_run_was(store):
    write_run(store, "r", [embedding("a", 1)], Policy(Level.SECRETS, patterns=(r"case-\d+",)))
    headers = (*JSON, ("authorization", "Bearer plain-but-long-enough"))
    text = f"case-17 jane@acme.io {KEY} plain-but-long-enough"
    assert accepts(store, None, [({"input": text}, {"data": 1}, {"url": EMBED, "headers": headers})]) == [1]
    stored = store.path("r").read_text()
    assert [word for word in text.split() if word in stored] == ["jane@acme.io"]


@pytest.mark.parametrize("ending", ["exit", "interrupted", "not kept", "abandoned"])
def test_a_replay_that_went_wrong_leaves_the_store_as_it_was(store, ending):
    write_run(store, "r", [embedding("a", 1)])
    before = {path: path.read_bytes() for path in store.root.rglob("*") if path.is_file()}
    job = job_for(store)
    assert play(job.player, [embedding("b" * 20_000, 1)]) == [True]
    job.interrupted = ending == "interrupted"
    if ending == "abandoned":
        job.abandon()
    else:
        done = (
            asyncio.run(job.finish_in_background(keep=False)) if ending == "not kept" else job.finish(ending == "exit")
        )
        assert done.not_accepted
    assert {path: path.read_bytes() for path in store.root.rglob("*") if path.is_file()} == before


def test_unplayed_steps_stay_unless_pruned(store):
    assert accepts(store, [PARIS, ROME], [one("Rome", "r", "New.")]) == [2]
    job = job_for(store, prune=True)
    assert play(job.player, [one("Rome", "r", "New.")]) == [True]
    assert (job.finish(0).pruned, [step.accepted for step in store.open("r").steps]) == (1, [True])
