"""The tab key, in real shells."""

import os
import pty
import select
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.runs import write_run
from support.shell import eventually

HOSTILE = ["a $(touch owned) `touch owned`", "b';touch owned;'", 'c"*,[x]!! &', "d:e=f"]
STARTS = {"bash": ("--norc", "-i"), "zsh": ("-f", "-i")}


@pytest.fixture
def ready(sh):
    """`wiretape` on the path completes as the real one does, and otherwise notes its arguments."""
    for name in ("refund", "-flag", *HOSTILE):
        write_run(sh.store, name, [])
    shutil.copy(sh.store.path("refund"), sh.store.runs_folder / "e%1b[2+j.jsonl")
    (program := sh.folder / "bin" / "wiretape").parent.mkdir()
    real = f'exec {shlex.quote(sys.executable)} -m wiretape "$@"'
    program.write_text(f'#!/bin/sh\n[ -n "$_WIRETAPE_COMPLETE" ] && {real}\nprintf "%s\\n" "$@" > part; mv part got\n')
    program.chmod(0o755)
    sh.env |= {"PATH": f"{program.parent}{os.pathsep}{sh.env['PATH']}", "TERM": "xterm"}
    return sh


def script(sh, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (sh.folder / "script").write_text(sh("completion", shell).ok().out)


@contextmanager
def typing_in(sh, shell):
    script(sh, shell)
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    process = subprocess.Popen([shell, *STARTS[shell]], cwd=sh.folder, env=sh.env, start_new_session=True, **streams)
    screen, got = bytearray(), sh.folder / "got"

    def watch():
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return screen

    def enter(keys):
        """The arguments that the line comes to."""
        eventually(lambda: b"42>" in watch())
        screen.clear()
        os.write(keyboard, f"wiretape {keys}\n".encode())
        eventually(lambda: watch() is not None and got.exists())
        words = got.read_text().splitlines()
        got.unlink()
        return words

    try:
        setup = "autoload -U compinit; compinit -u -D; " * (shell == "zsh")
        os.write(keyboard, f'{setup}. ./script; PS1="$((6*7))>"\n'.encode())
        yield enter
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)
        print(screen.decode(errors="replace"))


@pytest.mark.slow
@pytest.mark.parametrize("shell", STARTS)
def test_what_is_completed_reaches_the_command_as_it_is(ready, shell):
    with typing_in(ready, shell) as enter:
        assert enter("repl\tref\t--on-m\trec\t-- scr\t") == ["replay", "refund", "--on-miss", "record", "--", "script"]
        for name, typed in zip(HOSTILE, ("a", "b", "c", "d:"), strict=True):
            assert enter(f"show {typed}\t") == ["show", name]
        assert enter("show --store=recordings e\t") == ["show", "--store=recordings", "e"]
        if shell == "bash":
            assert enter("replay --mask=uu\t'ref\t") == ["replay", "--mask=uuid", "refund"]
    assert not (ready.folder / "owned").exists()


def test_fish_is_offered_whole_names(ready):
    script(ready, "fish")
    offered = ready.run("fish", "--no-config", "-c", "source script; complete -C 'wiretape show '").ok().out
    assert sorted(offered.splitlines()) == sorted(["refund", "last", *HOSTILE])


def test_a_broken_configuration_or_a_bucket_offers_no_run_and_says_nothing(ready):
    asking = {"_WIRETAPE_COMPLETE": "bash_complete", "COMP_CWORD": "ref"}
    assert ready(env=asking | {"COMP_WORDS": "wiretape show ref"}).out == "refund\n"
    done = [ready(env=asking | {"COMP_WORDS": f"wiretape show --store {ready.store.root.as_uri()} ref"})]
    (ready.folder / "wiretape.toml").write_text("[")
    done.append(ready(env=asking | {"COMP_WORDS": "wiretape show ref"}))
    assert [(each.status, each.out.strip(), each.err) for each in done] == [(0, "", "")] * 2
