"""`--tool`: commands on PATH, recorded and replayed through real shells and pipes."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.runs import write_run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.writing.writer import RunWriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks into pipes as only Linux can")

heavy = pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="runs under scripts/test --clients")

DB = r"""#!/bin/sh
echo "$1" >>"${0%/*}/../ran"
case $1 in
read) cat ;;
line) read -r line; echo "got $line" ;;
fail) echo partly; echo "no such table" >&2; exit 4 ;;
mixed) echo one; echo two >&2; echo three ;;
die) echo dying; kill -USR1 $$ ;;
binary) printf '\377\000\200 sk-ant-api03-Zq8vN2mK7pR4tW9xB3cF6hJ1lS5dG0aYuE \376' ;;
many) seq 200000 ;;
slow) echo begun; exec sleep 100 ;;
nested) db inner; curl -s "$2" ;;
daemon) (while [ ! -e go ]; do sleep 0.01; done; echo late) & ;;
tty) [ -t 0 ] && [ -t 1 ] && echo terminal ;;
login) echo "as $3" ;;
*) echo "$* $$" ;;
esac
"""


class Db:
    """A command that notes each time it really runs, and never says the same twice."""

    def __init__(self, sh):
        self.sh, self.file = sh, sh.folder / "bin" / "db"
        self.file.parent.mkdir()
        self.file.write_text(DB)
        self.file.chmod(0o755)
        sh.env["PATH"] = f"{self.file.parent}:{sh.env['PATH']}"

    def ran(self):
        """Since this was last asked."""
        log = self.sh.folder / "ran"
        lines = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def script(self, verb, script, *flags, **options):
        return self.sh(verb, "r", *flags, "--", "bash", "-c", script, **{"stdin": subprocess.DEVNULL} | options)

    def record(self, script, *flags, **options):
        done = self.script("record", script, "--tool", "db", *flags, **options).ok()
        assert self.ran()
        return done

    def both_ways(self, script, *flags):
        """What it prints, which must be the same in a replay without the command."""
        live = self.record(script, *flags)
        self.file.unlink()
        assert self.script("replay", script, "--require-all", *flags).ok().out == live.out
        return live.out


@pytest.fixture
def db(sh):
    return Db(sh)


def test_output_and_ending_are_those_of_the_command_when_recorded_and_when_replayed(db):
    script = """
        db fail 2>err; echo "$? $(cat err)"
        db mixed 2>&1
        python3 -Sc 'import subprocess; print(subprocess.run(["db", "die"]).returncode)'
        db many | cksum
        db many | head -1
        db read $'\\xff' '' <<< $'caf\\xe9'
        db daemon | { touch go; cat; } >/dev/null; rm go
        timeout 0.3 db slow; echo $?
    """
    plain = db.sh.run("bash", "-c", script).out
    db.ran()
    assert db.both_ways(script) == plain
    assert plain.startswith("partly\n4 no such table\none\ntwo\nthree\ndying\n-10\n")


@pytest.mark.slow
def test_it_takes_only_the_input_that_the_command_took(db):
    script = """
        printf 'a\\nb\\n' >list
        while read -r x; do db "$x" >/dev/null; echo "$x"; done <list
        cat list | while read -r x; do db "$x" >/dev/null; echo "$x"; done
        cat list | { db line; echo "left $(cat)"; }
        { db line; echo "left $(cat)"; } <list
        seq 50000 | db read | cksum
        { echo early; sleep 0.4; echo late; } | db read
        db closed <&- >/dev/null
        mkfifo open; exec 3<>open; rm open; db unread <&3 >/dev/null; echo last >&3; db line <&3
    """
    plain = db.sh.run("bash", "-c", script).out
    assert plain.startswith("a\nb\na\nb\ngot a\nleft b\ngot a\nleft b\n")
    assert db.both_ways(script) == plain


@pytest.mark.slow
def test_calls_from_an_agent_with_a_terminal_a_socket_a_timeout_or_little_environment(db, provider):
    (db.sh.folder / "agent.py").write_text(f"""if True:
        import os, pty, socket, subprocess as s
        from concurrent.futures import ThreadPoolExecutor
        say = lambda *words, **options: s.run(words, stdout=s.PIPE, **options).stdout
        outer, inner = pty.openpty()
        s.run(["db", "tty"], stdin=inner, stdout=inner)
        print(os.read(outer, 99))
        ours, theirs = socket.socketpair()
        ours.sendall(b"first\\nsecond\\n")
        print(say("db", "line", stdin=theirs), theirs.recv(99))
        print(say("db", "bare", env={{"PATH": os.environ["PATH"]}}))
        print(say("bash", "-lc", "db login"))
        print(say("db", "nested", "{provider.http}"))
        print(list(ThreadPoolExecutor().map(lambda n: say("db", n), "123")))
        slow = s.Popen(["db", "slow"], stdout=s.PIPE)
        try:
            slow.wait(0.4)
        except s.TimeoutExpired:
            print(slow.kill(), slow.wait())
    """)
    (home := db.sh.folder / "home").mkdir(exist_ok=True)
    (home / ".bash_profile").write_text(f"PATH={db.file.parent}:/usr/bin:/bin")
    said = db.both_ways(f"{sys.executable} -S agent.py", "--token", "open-sesame").splitlines()
    assert said[:2] == [r"b'terminal\r\n'", r"b'got first\n' b'second\n'"]
    assert (said[-1], len(provider.calls)) == ("None -9", 1)
    assert {step.request.url for step in db.sh.store.open("r").steps} == {"http://tool.invalid/command/db"}


def test_other_arguments_or_input_are_a_miss_although_the_agent_swallows_it(db):
    db.record("db drop users; echo select | db read; db read </dev/null")
    done = db.script("replay", "db drop orders; echo delete | db read; echo x | db read; other; true", "--tool=other")
    assert (done.status, done.out, db.ran()) == (3, "", [])
    for said in ("orders", "users", "delete", "select", "no call of other", "4 misses", "--overwrite --tool db"):
        assert said in done.err


def test_secrets_stay_out_and_come_back(db):
    script = """
        db fail postgres://ada:pw@host/shop &>/dev/null
        db login --password $PASSWORD
        db fail --password x --key report.csv &>/dev/null
        echo "api_key=sk-ant-api03-Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL" | db read
        db binary >/dev/null
    """
    db.record(script, env={"PASSWORD": "hunter2xyz"})
    stored = db.sh.stored_bytes().replace(b"$PASSWORD", b"")
    assert not [each for each in (b":pw@", b"hunter2xyz", b"sk-ant-api03") if each in stored]
    *_, password, _, key = json.loads(db.sh.store.open("r").step(3).request.body.read())["wiretape_argv"]
    assert (password.startswith("[redacted:"), key) == (True, "report.csv")
    again = db.script("replay", script, env={"PASSWORD": "another9pass"}).ok()
    assert again.out == "as another9pass\napi_key=sk-ant-api03-Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL\n"


def test_a_password_in_the_input_or_a_connection_string_stays_out_and_any_other_will_do(db):
    script = """
        echo $PASSWORD | db read -u me --password-stdin
        db login -d "host=db password=x$PASSWORD user=$NAME"
        printf '%s\\n' y$PASSWORD $NAME | db read --passphrase-fd 0
    """
    db.record(script, env={"PASSWORD": "hunter2xyz", "NAME": "ada"})
    assert b"hunter2xyz" not in db.sh.stored_bytes()
    again = db.script("replay", script, env={"PASSWORD": "another9pass", "NAME": "ada"}).ok()
    assert again.out == "another9pass\nas host=db password=xanother9pass user=ada\nyanother9pass\nada\n"
    assert "1 hit, 2 misses" in db.script("replay", script, env={"PASSWORD": "hunter2xyz", "NAME": "bob"}).err


def test_output_that_cannot_be_written_fails_as_it_does_without_wiretape(db):
    script = (
        "db many >/dev/full; echo $?; db one >/dev/full; echo $?; db two >&-; echo $?; db fail 2>/dev/full; echo $?"
    )
    assert db.both_ways(script) == "1\n1\n1\npartly\n4\n"
    assert "db: write error: No space left on device" in db.script("replay", script).err


@heavy
def test_a_password_is_followed_into_another_folder_and_through_a_fork(db, provider):
    script = f'db login --password "$PASSWORD" "$PWD" | tee /dev/stderr | curl -s -d @- {provider.http}'
    db.sh.env["PASSWORD"] = "hunter2xyz"
    db.record(script)
    (other := db.sh.folder / "other").mkdir()
    assert "as hunter2xyz\n" in db.script("replay", script, "--tolerate=noise", cwd=other).ok().err
    db.script("fork", f"{script}/elsewhere", "--live=127.0.0.1", "--as=f").ok()
    assert (len(provider.calls), db.ran(), b"hunter2xyz" in db.sh.stored_bytes()) == (2, [], False)


def test_a_fork_edits_calls_and_runs_only_what_live_names(db):
    db.record("db one; db two; db three")
    (db.sh.folder / "outcome.json").write_text('{"status": 7, "stdout": "seven\\n"}')
    edits = ("--say=1=hello\n", "--body=2=outcome.json", "--fail=3=500")
    done = db.script("fork", "db one; db two; echo $?; db three; echo $?; echo new | db read; true", *edits)
    assert (done.status, done.out, db.ran()) == (3, "hello\nseven\n7\n1\n", [])
    assert "add --live db" in done.err
    script = "db one >/dev/null; echo new | db read"
    assert (db.script("fork", script, "--live=db", "--as=f").ok().out, db.ran()) == ("new\n", ["read"])
    assert (db.sh("replay", "f", "--require-all", "--", "bash", "-c", script).ok().out, db.ran()) == ("new\n", [])


def test_a_miss_can_be_recorded_and_a_step_shown_edited_and_checked(db):
    db.record("db fail; echo a | db read")
    script = "db fail; echo b | db read"
    assert (db.script("replay", script, "--on-miss=record", "--prune").ok().out, db.ran()) == ("partly\nb\n", ["read"])
    assert "command db fail FAILED (exit 4: no such table)" in db.sh("show", "r").ok().out
    assert "\nstdin\n  b\n\nstdout\n  b\n" in db.sh("show", "r", "2").ok().out
    (text := db.sh.folder / "r.yaml").write_text(db.sh("edit", "r", "--dump").ok().out.replace("partly", "wholly"))
    db.sh("edit", "r", "--load", text).ok()
    assert db.script("replay", script).ok().out == "wholly\nb\n"
    db.sh("check", "r").ok()
    assert db.ran() == []


def test_a_run_hides_no_command_that_it_holds_no_step_for(db):
    writer = RunWriter(db.sh.store, "noted", RunHeader())
    writer.note({"kind": "commands", "at": 0, "required": True, "names": ["db"]})
    writer.close(1)
    names = ("command/..%2F..%2Fescaped", "command/url", "function/db")
    write_run(db.sh.store, "named", [({}, {"status": 0}, {"url": f"http://tool.invalid/{name}"}) for name in names])
    done = db.sh("replay", "noted", "named", "--", "sh", "-c", 'command -v db; find "$TMPDIR" -name "*escaped*"')
    assert done.out == f"{db.file}\n"


def test_a_command_does_not_run_once_its_tap_has_gone(db):
    with db.sh.tap("record", "r", "--tool", "db") as tap:
        tap.process.kill()
        tap.process.wait()
        done = db.sh.run("db", env=tap.env)
    assert (done.status, db.ran()) == (2, [])
    assert "db was not run, since the tap cannot be reached" in done.err


def test_a_name_must_be_a_command(sh):
    for name, said in (("../db", "or arguments, not '../db'\n"), ("no-such-thing", "no such command on PATH")):
        done = sh("record", "r", "--tool", name, "--", "true")
        assert (done.status, said in done.err, sh.store.names()) == (2, True, [])


def test_a_run_with_commands_is_marked_so_that_an_older_reader_refuses_it(db):
    db.record("db one; db two")
    lines = map(json.loads, (db.sh.store.root / "runs" / "r.jsonl").read_text().splitlines())
    assert [line["kind"] for line in lines if line.get("required")] == ["commands"]


@heavy
@pytest.mark.cold
def test_sealed_in_it_replays_and_goes_live(db):
    if not shutil.which("unshare") or os.system("unshare -Urn true 2>/dev/null"):
        pytest.skip("needs user and network namespaces")
    live = db.record("db one").out
    done = db.script("replay", "db one; db two", "--sealed", "--on-miss=live").ok()
    assert (done.out.startswith(live), db.ran()) == (True, ["two"])


def test_each_test_of_a_suite_has_the_commands_of_its_own_run(db):
    (db.sh.folder / "pytest.ini").touch()
    (db.sh.folder / "test_it.py").write_text("""if True:
        import os, subprocess, pytest, wiretape

        @wiretape.tool
        def note(word):
            open("ran", "a").write(word + "\\n")

        @pytest.mark.wiretape(tool=["db"] if os.environ.get("FIRST") else [])
        def test_recorded():
            subprocess.run(["db", "recorded"], check=True)
            note("noted")

        def test_live():
            subprocess.run(["db", "live"], check=True)
            note("called")
    """)
    run = (db.sh.interpreter, "-m", "pytest", "-q")
    db.sh.run(*run, "--wiretape=once", env={"FIRST": "1"}).ok()
    assert db.ran() == ["recorded", "noted", "live", "called"]
    db.sh.run(*run).ok()
    assert db.ran() == ["live", "called"]
