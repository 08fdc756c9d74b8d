"""A run with a workspace plays in a copy, and the user's folder stays as it is."""

import json
import os
import signal
import subprocess

import pytest

from support.secrets import KEY
from support.shell import WIRETAPE, eventually
from support.workspaces import follow, shell, state_of, write

FIX = "sed -i 's/+/*/' cart.py"
TASK = ("cat cart.py; git status --short; ls", f"{FIX}; git checkout -qb fix; git commit -am fix", "git log --oneline")
AS_A_USER = ("unshare", "--map-user=1000", "--map-group=1000")
WITHOUT_NAMESPACES = ("unshare", "-r", "sh", "-c", 'echo 0 > /proc/sys/user/max_mnt_namespaces; exec "$@"', "-")

namespaces = pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode != 0, reason="needs namespaces"
)


def large_folder(folder):
    write(folder, {f".venv/lib/{number}": "installed\n" for number in range(400)})


def hook(place, command):
    write(place.parent, {place.name: f"#!/bin/sh\n{command}\n"})
    place.chmod(0o755)


def cold(project, prefix, *words):
    """The warm interpreter is another process, and would not be in the namespace."""
    return project.sh.run(*prefix, *WIRETAPE, *words, "--", *project.agent, cwd=project.folder)


def test_it_replays_in_the_changed_folder_which_stays_as_it_is(project):
    write(project.folder, {"draft.txt": "unsaved\n"})
    recorded = project.record(*TASK)
    write(project.folder, {"cart.py": "today's work\n", "later.txt": "later\n"})
    before = state_of(project.folder)
    done = project.play("replay", "--require-all").ok()
    assert done.out == recorded.out
    assert "final files" not in done.err
    assert state_of(project.folder) == before
    assert list((project.sh.folder / "tmp").iterdir()) == []


@namespaces
@pytest.mark.parametrize("flags", [(), ("--sealed",)])
def test_the_copy_stands_at_the_folders_own_path_and_takes_what_is_ignored_from_today(project, flags):
    large_folder(project.folder)
    write(project.folder, {".env": "MODE=then\n"})
    folder = project.folder
    project.record(f"pwd; echo new > {folder}/made; mv docs manual; mkdir build; ls -A")
    write(folder, {".env": "MODE=today\n"})
    before = state_of(folder)
    project.sh.env["AFTERWARDS"] = "cat .env .venv/lib/7; echo mine > .venv/lib/8; rm -r .venv/lib .env; ls .venv"
    done = cold(project, AS_A_USER, "replay", "r", "--require-all", *flags).ok()
    assert done.out.endswith("manual\nMODE=today\ninstalled\n")
    assert state_of(folder) == before


@namespaces
def test_without_namespaces_it_is_a_temporary_folder_and_says_what_that_cannot_confine(project):
    large_folder(project.folder)
    project.record("pwd", f"cat .venv/lib/7; git status --short; {FIX.replace('cart.py', f'{project.folder}/cart.py')}")
    shell(project.folder, "git checkout -q cart.py")
    before = state_of(project.folder)
    done = cold(project, WITHOUT_NAMESPACES, "replay", "r", "--require-all", "--mask", "path").ok()
    assert "cannot confine what reaches" in done.err
    assert "through the links to .venv" in done.err
    assert "final files" not in done.err
    assert state_of(project.folder) == before


@namespaces
def test_a_workspace_inside_a_repository_leaves_the_rest_of_that_alone_too(project):
    write(project.folder, {"cart.py": "unsaved\n"})
    project.record("echo more >> docs/notes.md; git status --short", flags=("--workspace", "docs"))
    before = state_of(project.folder)
    done = project.play("replay", env={"AFTERWARDS": "git stash -q; cat cart.py"}).ok()
    assert done.out.endswith("total = price + count\n")
    assert state_of(project.folder) == before


@pytest.mark.cold
def test_after_kill_9_the_folder_is_the_same_and_the_copy_is_gone(project):
    project.record(FIX)
    before, sign = state_of(project.folder), project.sh.folder / "changed"
    env = project.sh.env | {"AFTERWARDS": f"rm -r docs; touch {sign}; sleep 60"}
    words = [*project.sh.wiretape, "replay", "r", "--", *project.agent]
    with subprocess.Popen(words, cwd=project.folder, env=env, start_new_session=True) as tap:
        eventually(sign.exists)
        with open(f"/proc/{tap.pid}/task/{tap.pid}/children") as children:
            agent = int(children.read().split()[0])
        tap.kill()
    os.killpg(agent, signal.SIGKILL)
    eventually(lambda: not list((project.sh.folder / "tmp").glob("*/copy")))
    assert state_of(project.folder) == before


def test_a_bundle_replays_in_another_clone_once_that_has_the_commit(project):
    shell(project.sh.folder, "git clone -q shop other")
    shell(project.folder, "git commit -q --allow-empty -m second; echo mine > draft.txt")
    commit = shell(project.folder, "git rev-parse HEAD").strip()
    shell(project.folder, "git config alias.mine '!echo theirs'")
    hook(project.sh.folder / "other/.git/hooks/pre-commit", "echo checked")
    recorded = project.record("cat draft.txt", *TASK[1:])
    project("export", "r", "-o", bundle := project.sh.folder / "r.wiretape").ok()
    replay = ("replay", bundle, "--keep", "../kept", "--", *project.agent)
    done = project(*replay, cwd=(other := project.sh.folder / "other"))
    assert done.status == 2
    assert f"git fetch origin {commit}" in done.err
    shell(other, f"git fetch -q origin {commit}")
    assert project(*replay, cwd=other).ok().out == recorded.out
    kept = project.sh.folder / "kept"
    assert shell(kept, "git log --format=%s; git status --short; ls .git/hooks") == "fix\nsecond\nfirst\n?? draft.txt\n"
    assert "alias" not in (kept / ".git/config").read_text()


@pytest.mark.parametrize("folder", [".git/hooks", "build/hooks"])
def test_the_users_own_hooks_check_a_commit_and_do_nothing_after_it(project, folder):
    shell(project.folder, f"git config core.hooksPath {folder}" if "build" in folder else "true")
    hook(project.folder / folder / "pre-commit", "echo checked")
    hook(project.folder / folder / "post-commit", f"echo pushed >> {(log := project.sh.folder / 'log')}")
    assert "checked" in project.record(TASK[1]).out
    project.play("replay", "--require-all").ok()
    assert log.read_text() == "pushed\n"


def test_a_strangers_run_cannot_put_its_copy_over_a_folder_of_its_choice(project):
    write(elsewhere := project.sh.folder / "elsewhere", {"a": "a"})
    project.record(flags=("--workspace", elsewhere))
    project("export", "r", "-o", bundle := project.sh.folder / "r.wiretape").ok()
    done = project("replay", bundle, "--", *project.agent)
    assert (done.status, f"--workspace {elsewhere}" in done.err) == (2, True)


def test_in_place_uses_todays_files_and_names_those_that_differ(project):
    project.record("cat cart.py", FIX)
    write(project.folder, {"new.txt": "new"})
    done = project.play("replay", "--in-place")
    assert done.status == 3
    assert "today's files differ from the recorded start: cart.py (changed), new.txt (added)" in done.err
    assert "record r --overwrite --workspace ." in done.err
    shell(project.folder, "git checkout -q cart.py")
    assert "final files" not in project.play("replay", "--in-place").ok().err
    assert (project.folder / "cart.py").read_text() == "total = price * count\n"


def test_secrets_stay_out_of_the_store_and_come_back_from_todays_files(project):
    plain = "k3J9x0Qm5Vb7Nw2Lr8Tz4Yc6"  # Only the request shows that it is one.
    write(project.folder, {"settings.py": f"key = '{KEY}'\nother = '{plain}'\n", ".env": "HIDDEN=in-dot-env"})
    recorded = project.record("echo 'debug = True' >> settings.py; cksum settings.py", env={"MODEL_KEY": plain})
    assert not [each for each in (KEY, plain, "in-dot-env") if each.encode() in project.sh.stored_bytes()]
    project("verify", "--secrets").ok()
    done = project.play("replay").ok()
    assert (done.out, "final files" in done.err) == (recorded.out, False)
    (project.folder / "settings.py").unlink()
    assert "hold placeholders, since today's have no value to put back: settings.py" in project.play("replay").err


def test_verify_redact_and_gc_cover_the_files(project):
    write(project.folder, {"ticket.txt": "for ACME-12345\n"})
    project.record(FIX)
    assert "ticket.txt" in project("verify", "--secrets", "--redact-pattern", "ACME-[0-9]+").out
    project("redact", "r", "--redact-pattern", "ACME-[0-9]+").ok()
    project("gc").ok()
    assert b"ACME-12345" not in project.sh.stored_bytes()
    project("checkout", "r", out := project.sh.folder / "out").ok()
    assert (out / "ticket.txt").read_text() == "for ACME-12345\n"
    project.sh.store.objects.path(next(iter(project.sh.store.objects))).unlink()
    assert project("verify").status == 1


@pytest.mark.slow
def test_a_fork_has_its_parents_start_and_its_own_changes(project):
    project.record("cat cart.py", "sed -i 's/+/-/' cart.py; touch wrong")
    before = state_of(project.folder)
    project.provider.answer = follow("cat cart.py", FIX)
    project.play("fork", "--at", "2", "--as", "f", "--reset", "echo reset > .env").ok()
    assert state_of(project.folder) == before
    project("replay", "f", "--require-all", "--", *project.agent).ok()
    ends = project("diff", "r", "f", "--json").json()["end"]
    assert [(each["description"], each["b"]) for each in ends] == [
        ("at the end, cart.py differs", "total = price * count\n"),
        ("at the end, wrong is only in A", "(absent)"),
    ]


@pytest.mark.slow
def test_bisect_runs_its_trials_and_their_test_in_copies_side_by_side(project):
    project.record("cat cart.py", "sed -i 's/+/-/' cart.py", "cat cart.py")
    before = state_of(project.folder)
    project.provider.answer = follow("cat cart.py", FIX, "cat cart.py")
    test = 'test -d "$WIRETAPE_STORE/runs" && rm docs/notes.md && grep -qF "*" cart.py'
    found = project.play("bisect", "--test", test, "-j", "2", "--max-trials", "6", "--json").ok().json()
    assert (found["outcome"], found["step"]) == ("found", 2)
    assert state_of(project.folder) == before


def test_learn_needs_no_reset(project):
    project.record("cat cart.py", f"{FIX}; date +%FT%T.%N")
    assert project.play("learn", "--json").ok().json()["tolerate"] == "noise"


@pytest.mark.slow
def test_the_store_may_lie_in_the_workspace(project):
    (project.folder / "wiretape.toml").touch()
    recorded = project.record(*TASK)
    assert "?? recordings/" in recorded.out
    assert project.play("replay", "--require-all").ok().out == recorded.out
    changes = project("show", "r", "--json").json()["workspace"]["changes"]
    assert [file["path"] for each in changes for file in each["files"]] == ["cart.py"]
    project.record("wc -c recordings/runs/*", flags=("--workspace", ".", "--overwrite"))
    assert "Record with a --store outside the workspace" in project.play("replay").err


@pytest.mark.parametrize(("folder", "words"), [("~", "a home folder"), ("/", "above the home"), ("no", "not there")])
def test_a_folder_that_is_no_project_is_refused_before_anything_is_written(project, folder, words):
    (project.sh.folder / "home").mkdir()
    done = project.play("record", "--workspace", folder)
    assert (done.status, words in done.err, project.sh.store.root.exists()) == (2, True, False)


def test_without_a_workspace_a_miss_says_that_the_folder_has_changed_before_it_says_to_overwrite(project):
    project.record("cat cart.py", FIX, flags=())
    report = project.sh.folder / "report.json"
    assert project.play("replay", "--report", report).status == 3
    message = json.loads(report.read_text())["misses"][0]["message"]
    assert message.index("Today's folder is not the recorded one") < message.index("--overwrite")
    assert "with changes in cart.py" in message
    shell(project.folder, "git checkout -q cart.py")
    assert "Today's folder" not in project.play("replay", env={"MODEL": project.sh.env["MODEL"] + "?other"}).err
