"""Each line of `interface.txt` is a promise. More may be added to wiretape and to that file; no line may go.

`WIRETAPE_EXTEND_INTERFACE=1 pytest tests/release/test_interface.py` adds the lines of what is new.
"""

import dataclasses
import inspect
import json
import os
import shutil
import sys
import typing
from pathlib import Path

import click
import httpx
import pytest
from click.testing import CliRunner

import wiretape
from release.making import RELEASED, TOUR
from support.runs import write_run
from wiretape import cli
from wiretape.api import reading
from wiretape.settings.loading import load_settings
from wiretape.settings.table import OPTIONS, Source

PROMISES = Path(__file__).with_name("interface.txt")
ROOT = Path(__file__).parents[2]


def keeps(part, facts):
    now, known = {f"{part} {fact}" for fact in facts}, set(PROMISES.read_text().splitlines())
    if os.environ.get("WIRETAPE_EXTEND_INTERFACE"):
        known |= now
        PROMISES.write_text("".join(f"{line}\n" for line in sorted(known)))
    promised = {line for line in known if line.startswith(f"{part} ")}
    assert promised
    assert sorted(promised - now) == []


def fields(where, value):
    """Of an object, or of the items of a list."""
    items = value if isinstance(value, list) else [value]
    return [f"{where}{'[]' * isinstance(value, list)} .{key}" for item in items for key in item]


def command_line():
    context = click.Context(cli.wiretape)
    for verb in cli.wiretape.list_commands(context):
        command = cli.wiretape.get_command(context, verb)
        yield f"{verb} requires ({', '.join(_term(each) for each in command.params if each.required)})"
        if "[-- COMMAND...]" in command.collect_usage_pieces(context):
            yield f"{verb} -- COMMAND"
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for place, argument in enumerate(arguments, 1):
            yield f"{verb} argument {place}"
            yield from [f"{verb} argument {place} repeats"] * (argument.nargs < 0)
            yield from (f"{verb} argument {place} = {choice}" for choice in getattr(argument.type, "choices", ()))
        for option in (each for each in command.params if each not in arguments and not each.hidden):
            for flag in option.opts + option.secondary_opts:
                yield f"{verb} {flag}" + " VALUE" * (not option.is_flag)
                yield from [f"{verb} {flag} repeats"] * option.multiple
                yield from (f"{verb} {flag} = {choice}" for choice in getattr(option.type, "choices", ()))


def _term(parameter):
    return parameter.opts[0] if isinstance(parameter, click.Option) else "an argument"


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"{name} requires ({', '.join(each.name for each in named if each.default is each.empty)})"
    for place, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD:
            yield from (f"{name} keyword {key}" for key in typing.get_args(each.annotation)[0].__annotations__)
        elif each.kind is each.VAR_POSITIONAL:
            yield f"{name} position {place} repeats"
        else:
            yield f"{name} keyword {each.name}" + f" = {each.default!r}" * (each.default is not each.empty)
            yield from [f"{name} position {place} {each.name}"] * (each.kind is not each.KEYWORD_ONLY)


def python_names():
    reached = {name: getattr(reading, name) for name in ("Request", "Response", "Body")}
    for name, value in ({name: getattr(wiretape, name) for name in wiretape.__all__} | reached).items():
        yield from [name] * (name not in reached)
        if inspect.isfunction(value):
            yield from signature(name, value)
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"{name} is {base.__name__}" for base in value.__mro__[1:-2])
        elif dataclasses.is_dataclass(value):
            for member, held in inspect.getmembers(value):
                if not member.startswith("_"):
                    yield f"{name}.{member}"
                    yield from signature(f"{name}.{member}", held) if inspect.isfunction(held) else ()


def test_verbs_arguments_and_flags():
    keeps("verb", command_line())


def test_keys_variables_and_their_choices(sh, monkeypatch):
    monkeypatch.chdir(sh.folder)
    facts = [f"variable {option.variable}" for option in OPTIONS.values()]
    for name, option in OPTIONS.items():
        facts += [f"key {option.key}"] * (option.source is not Source.NOT_FILE)
        for choice in option.metavar.split("|") if option.metavar.islower() else ():
            facts.append(f"choice {option.key} = {getattr(load_settings({name: choice}), name)}")
    keeps("setting", facts)


def test_python_names_and_signatures(sh, monkeypatch):
    monkeypatch.chdir(sh.folder)
    write_run(sh.store, "r", [(b"", b"")])
    with pytest.raises(wiretape.ReplayDiverged) as diverged, wiretape.replay("r", set_environment=False) as tap:
        pass
    made = {"Tap": dir(tap), "ReplayDiverged": vars(diverged.value)}
    keeps("python", [*python_names(), *(f"{name}.{own}" for name in made for own in made[name] if own[0] != "_")])


def test_the_fields_of_json(sh, provider, monkeypatch):
    monkeypatch.chdir(sh.folder)
    for name, value in (sh.env | {"WIRETAPE_CACHE": str(sh.folder / "cache"), "NO_PROXY": "*"}).items():
        monkeypatch.setenv(name, value)
    shutil.copytree(RELEASED / "store", sh.store.root)
    write_run(sh.store, "live", [({"a": 1}, {})], url=provider.http + "/")
    bucket, facts = (sh.folder / "bucket").as_uri(), []
    asked = {
        "ls": ["ls"],
        "ls --size": ["ls", "--size"],
        "show": ["show", TOUR],
        "show STEP": ["show", TOUR, "1"],
        "grep": ["grep", "Hello"],
        "diff": ["diff", TOUR, "fork"],
        "verify": ["verify"],
        "check": ["check", TOUR],
        "resend": ["resend", "live", "1"],
        "push": ["push", bucket, "fork"],
        "pull": ["pull", bucket],
        "rm": ["rm", "fork", "--dry-run"],
        "gc": ["gc", "--dry-run"],
        "doctor": ["doctor", "curl"],
    }
    for label, words in asked.items():
        done = CliRunner().invoke(cli.wiretape, [*words, "--json"], catch_exceptions=False)
        facts += fields(label, json.loads(done.stdout))
    ask = ("curl", "-s", "--json", '{"a": 1}', provider.http + "/")
    facts += fields("learn", sh("learn", "live", "--json", "--", *ask).json())
    chat = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    write_run(sh.store, "chat", [(chat, {"choices": []})], url=(url := provider.http + "/v1/chat/completions"))
    ask = ("curl", "-s", "--json", json.dumps(chat), url)
    facts += fields("bisect", sh("bisect", "chat", "--json", "--test", "true", "--", *ask).json())
    keeps("json", facts)


def test_exit_statuses_and_what_a_tap_hands_out(sh):
    write_run(sh.store, "a", [(b"1", b"")])
    write_run(sh.store, "b", [(b"2", b"")])
    sh("edit", "empty", "--load", "-", input=b"steps: []").ok()
    own = (sys.executable, "-c", "raise SystemExit(7)")
    done = {
        "the command's own": sh("replay", "empty", "--", *own),
        "diverged": sh("replay", "a", "--report", "report.json", "--ready-file", "tap.json", "--", *own),
        "missing run": sh("show", "none"),
        "usage": sh("ls", "--none"),
        "runs differ": sh("diff", "a", "b"),
        "nothing found": sh("grep", "absent"),
    }
    keeps("exit", [f"{each.status} {case}" for case, each in done.items()])
    with sh.tap("replay", "empty") as tap:
        ready = json.loads((sh.folder / "ready-1.json").read_text())
    variables = [f"variable {name}" for name in tap.env if name in ("WIRETAPE_URL", "HTTPS_PROXY", "SSL_CERT_FILE")]
    report = json.loads((sh.folder / "report.json").read_text())
    keeps("tap", [*fields("--report", report), *fields("--ready-file", ready), *variables])


def test_the_variables_that_are_not_options_are_still_read():
    """Their own tests hold what they do."""
    source = "".join(
        path.read_text("utf-8") for part in ("wiretape", "*/wiretape_*") for path in ROOT.glob(f"{part}/**/*.py")
    )
    names = ("CACHE", "EXIT_STATUS", "HOME", "RUN", "SIGN_PASSPHRASE", "TAG_KEY", "URL")
    assert [name for name in names if f'"WIRETAPE_{name}"' not in source] == []


def test_control_routes(sh):
    write_run(sh.store, "r", [(b"", b"")])
    fork = {"mode": "fork", "run": "r", "as": "f", "at": 1, "edits": [], "options": {"offline": True}}
    orders = [
        ("GET", "health", None),
        ("POST", "taps", {"mode": "replay", "runs": ["r"], "port": 0}),
        ("POST", "taps", {"run": "none"}),
        ("POST", "taps", {"mode": "record", "run": "r"}),
        ("POST", "taps", {"mode": "none"}),
        ("GET", "taps", None),
        ("GET", "taps/ID", None),
        ("GET", "taps/ID/report", None),
        ("PUT", "taps/ID", fork),
        ("PUT", "taps/ID", {"mode": "idle", "keep": False}),
        ("DELETE", "taps/ID", None),
    ]
    facts, name = [], ""
    with (
        sh.tap("serve") as server,
        httpx.Client(base_url=f"{server.url}/_wiretape/", trust_env=False, timeout=60) as client,
    ):
        for method, route, order in orders:
            answer = client.request(method, route.replace("ID", name), json=order)
            name = answer.json()["id"] if answer.status_code == 201 else name
            # The other fields of an error are there for the SDKs that may meet one.
            said = answer.json() if answer.is_success else answer.json().keys() & {"message", "error"}
            facts += fields(f"{method} {route} {answer.status_code}", said)
            assert answer.is_success or method == "POST", answer.text
    keeps("route", facts)


def test_pytest_options_marker_and_fixture(sh):
    (sh.folder / "pytest.ini").write_text("[pytest]\nwiretape_early = false\n")
    (sh.folder / "test_it.py").write_text(
        "import pytest\nfrom wiretape.pytest_plugin import MODES\n"
        "@pytest.mark.wiretape(name='r')\n"
        "def test_it(wiretape):\n"
        "    assert wiretape is None and {'replay', 'once', 'new', 'all', 'off'} <= set(MODES)\n"
    )
    strictly = ("--strict-markers", "--strict-config", "-p", "no:hypothesispytest")
    assert "1 passed" in sh.run(sys.executable, "-m", "pytest", *strictly, "--wiretape=off").ok().out
