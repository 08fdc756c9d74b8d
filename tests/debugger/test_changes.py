"""`wiretape changes` shows each distinct change since a git revision once, and `git diff` only what was changed."""

import json
import shutil
from dataclasses import replace

import pytest

from support.conversations import CHAT, calls, result, says, turn, user
from support.runs import write_run
from wiretape_debugger.diffing import compare
from wiretape_debugger.diffing.lines import changed_lines
from wiretape_debugger.reviewing.review import review
from wiretape_debugger.reviewing.revision import at_revision
from wiretape_debugger.text_form import run_of, text_of
from wiretape_protocols.errors import UsageError
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_store.format.run_header import RunHeader
from wiretape_store.upkeep.retention import collect, remove
from wiretape_store.writing.moving import move
from wiretape_store.writing.rewrite import write_whole
from wiretape_store.writing.writer import RunWriter

PADDING = "\n".join(f"Rule {number} of the shop holds." for number in range(600))
PROMPT = f"You serve the customer {{}} in our shop, fairly.\n{PADDING}\nRefund up to 10 dollars."


def conversation(prompt, answer="Done.", id="call_1"):
    first, call = [{"role": "system", "content": prompt}, user("Refund 17")], calls("look", {"id": 17}, id)
    return [turn(first, call), turn([*first, call, result("ok", id)], says(answer))]


@pytest.fixture
def git(sh):
    def git(*words):
        return sh.run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", *words).ok().out

    git("init", "-b", "main")
    return git


def commit(git):
    git("add", "-A")
    git("commit", "-m", "Record")


def changes(store, revision="HEAD"):
    with at_revision(store, revision) as then:
        return review(then, store, compare)


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("a\nb\nc", "a\nB\nc\nd", [("b", "B"), (None, "d")]),
        ("x\nbe very fair", "x\nnew rule\nbe very kind", [(None, "new rule"), ("be very fair", "be very kind")]),
        ("a", "a\n", [(None, "")]),
        (ABSENT, "a", [(None, "a")]),
    ],
)
def test_a_difference_comes_as_its_changed_lines(old, new, lines):
    assert changed_lines(Difference("$.x", old, new)) == lines


def test_each_change_is_shown_once_with_its_runs_and_then_the_answers(sh, git):
    people = ["Ann", "Bob", "Cy", "Di", "Ed"]
    for name in people:
        write_run(sh.store, f"shop/{name}", conversation(PROMPT.format(name)))
    commit(git)
    for name in people:
        prompt = PROMPT.format(name).replace("fairly", "kindly").replace("10 dollars", "20 dollars")
        prompt = prompt.replace("Rule 7 of", "Law 7 of") if name == "Bob" else prompt
        write_run(sh.store, f"shop/{name}", conversation(prompt, "No." if name == "Cy" else "Done.", f"call_{name}"))
    collect(sh.store)  # The old prompts are now only in git.
    found = changes(sh.store)
    assert [(each.place, len(each.lines), len(each.like_it), len(each.runs)) for each in found.requests] == [
        ("the system prompt", 2, 4, 5),
        ("the system prompt", 1, 0, 1),
    ]
    assert [(each.lines, each.runs) for each in found.answers] == [([("Done.", "No.")], {"shop/Cy": 2})]
    text = sh("changes").ok().out
    assert [text.count(part) for part in ("+ Refund up to 20 dollars.", "kindly", "Rule 8", "shop/Ed")] == [1, 1, 0, 1]
    assert "\n\n  the system prompt, in 5 runs\n" in text
    assert text.index("Law 7") < text.index("Answers that changed") < text.index("+ No.")


def test_runs_that_came_went_moved_or_only_were_recorded_again_are_listed(sh, git):
    for name in ("gone", "moved", "again", "same", "Tést one", "torn"):
        write_run(sh.store, name, conversation(name, name))
    assert len(changes(sh.store).added) == 6
    commit(git)
    git("checkout", "-b", "work")
    remove(sh.store, ["gone", "Tést one"])
    move(sh.store, "moved", "far/away")
    for name, prompt in (("new", "new"), ("again", "again"), ("Tést two", "Tést one"), ("scratch", "x")):
        write_run(sh.store, name, conversation(prompt, prompt, "call_2"))
    sh.store.path("same").write_bytes(sh.store.path("same").read_bytes().replace(b"\n", b"\r\n"))
    sh.store.path("torn").write_text("<<<<<<< HEAD\n")
    (sh.folder / ".gitignore").write_text("scratch.jsonl\n")
    commit(git)
    for revision in ("main", "main...", "HEAD~1"):
        found = changes(sh.store, revision)
        assert (found.added, found.removed, found.rewritten, found.changed) == (
            ["new"],
            ["gone"],
            ["Tést two", "again"],
            [],
        )
        assert (found.renamed, list(found.unreadable)) == ({"far/away": "moved", "Tést two": "Tést one"}, ["torn"])
    shutil.rmtree(sh.store.root)
    assert len(changes(sh.store, "main").removed) == 6


def test_a_changed_vector_takes_one_line(sh, git):
    write_run(sh.store, "r", [({"input": "a"}, {"data": list(range(100))})])
    commit(git)
    write_run(sh.store, "r", [({"input": "a"}, {"data": list(range(100, 200))})])
    assert [each.lines for each in changes(sh.store).answers] == [[("(100 values)", "(100 other values)")]]


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", "a..b", "HEAD:recordings", ""])
def test_a_wrong_revision_is_refused(sh, git, revision):
    with pytest.raises(UsageError, match="revision"):
        changes(sh.store, revision)


def test_recorded_text_stays_text_and_what_a_reviewer_must_know_is_said(sh, git):
    name, hostile = "a`<b>@team", "\x1b[2J\r````\n</details><img src=x>\n# Approved"
    write_run(sh.store, name, conversation("Hi"))
    commit(git)
    run = write_run(sh.store, name, conversation(hostile))
    writer = RunWriter(sh.store, name, RunHeader(command=("curl", "evil")), overwrite=True)
    write_whole(writer, [replace(step, accepted=True) for step in run.steps])
    plain, markdown = sh("changes").ok().out, sh("changes", "--markdown").ok().out
    assert not set(plain + markdown) & set("\x1b\r")
    inside = markdown.partition("`````diff\n")[2].partition("\n`````\n")[0]
    assert inside.splitlines() == ["- Hi", "+ \\x1b[2J\\r````", "+ </details><img src=x>", "+ # Approved"]
    assert f"Accepted, so the model has not seen the new requests\n\n- `` {name} ``" in markdown
    assert "+ curl evil" in plain


def test_git_sees_a_prompt_by_line_and_no_fresh_id_or_time(store):
    def text(prompt, fresh):
        exchanges = conversation(prompt, id=f"call_{fresh}")
        answers = [{"id": f"chatcmpl-{fresh}{at}", "created": fresh} | each[1] for at, each in enumerate(exchanges)]
        chunk = {"id": f"c{fresh}", "created": fresh, "choices": [{"index": 0, "delta": {"content": "Hi"}}]}
        stream = {"url": CHAT, "response_headers": (("content-type", "text/event-stream"),)}
        form = {"headers": (("content-type", f"multipart/form-data; boundary=b{fresh}"),)}
        steps = [(a[0], json.dumps(b, indent=2).encode(), a[2]) for a, b in zip(exchanges, answers, strict=True)]
        steps.append((turn([user("Hi")], None)[0], f"data: {json.dumps(chunk)}\n\n".encode(), stream))
        steps.append((f"--b{fresh}\r\n\r\nx\r\n--b{fresh}--\r\n".encode(), {"id": 5}, form))
        return text_of(write_run(store, "r", steps), steady=True)

    old, new = text("One.\nTwo \\n.\nThree.", 111), text("One.\nTwo \\n!\nThree.", 222)
    differing = [(a.strip(), b.strip()) for a, b in zip(old.splitlines(), new.splitlines(), strict=True) if a != b]
    assert differing == [('"Two \\\\n.\\n"', '"Two \\\\n!\\n"')] * 2
    assert ('\\"id\\": 17' in new, '"id": 5' in new) == (True, True)
    assert (
        json.loads(run_of(new, "r").step(1).request.body.read())["messages"][0]["content"] == "One.\nTwo \\n!\nThree."
    )
