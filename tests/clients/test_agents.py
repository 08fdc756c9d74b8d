"""Real agents record a task, and replay it a day later in another folder and another home.

Each runs in a network namespace that has only loopback. The model is there only while a run is recorded.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from clients.agents.installing import from_npm, from_pypi
from clients.agents.stand_in import HOST
from support.shell import WIRETAPE, Done

pytestmark = [
    pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients"),
    pytest.mark.timeout(900),
]

FILES = Path(__file__).parent / "agents"
TASK = "Find the door code for 2031-03-04 in my notes."
NOTES = "The door code is 4711.\n"
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "OPENAI_API_KEY": "dummy-key-for-tests",
    "OPENAI_BASE_URL": f"https://{HOST}/v1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "GEMINI_API_KEY": "dummy-key-for-tests",
    "GOOGLE_GEMINI_BASE_URL": f"https://{HOST}",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "METADATA_SERVER_DETECTION": "none",
    "NO_GCE_CHECK": "true",
}
SETTINGS = {"codex.toml": ".codex/config.toml", "gemini.json": ".gemini/settings.json"}

# These zones are 24 hours apart, so their dates differ by one at every instant.
FIRST_DAY = ("env", "TZ=<-12>12")
NEXT_DAY_BY_ZONE = ("env", "TZ=<+12>-12")
NEXT_DAY_BY_CLOCK = (*FIRST_DAY, "faketime", "-f", "+1d")


@dataclass(frozen=True)
class Agent:
    install: Callable[[], list]
    arguments: tuple[str, ...]
    rules: tuple[str, ...]
    next_day: tuple[str, ...]
    date_pattern: str
    date_format: str = "%Y-%m-%d"


AGENTS = {
    "codex": Agent(
        partial(from_npm, "@openai/codex", "0.177.3", "codex"),
        arguments=("exec", "--skip-git-repo-check"),
        rules=("--profile", "codex"),
        next_day=NEXT_DAY_BY_ZONE,  # libfaketime cannot reach into a static binary.
        date_pattern=r"<current_date>(.+?)<",
    ),
    "gemini-cli": Agent(
        partial(from_npm, "@google/gemini-cli", "0.72.0", "gemini"),
        arguments=("--yolo", "--prompt"),
        rules=("--profile", "gemini-cli"),
        next_day=NEXT_DAY_BY_CLOCK,
        date_pattern=r"Today's date is (.+?) \(",
        date_format="%A, %B %d, %Y",
    ),
    "openai-agents": Agent(
        partial(from_pypi, ("openai-agents==0.28.0", "openai==3.76.1"), FILES / "notes_agent.py"),
        arguments=(),
        rules=("--mask", "path", "--mask", r"Today is [\d-]+"),
        next_day=NEXT_DAY_BY_CLOCK,
        date_pattern=r"Today is (.+?)\.",
    ),
}


class Machine:
    """A working folder, a home and a temporary folder that no other run has seen."""

    def __init__(self, root, user, project, notes=NOTES):
        self.home, self.folder, self.tmp = root / user, root / project, root / f"{user}-tmp"
        self.folder.mkdir()
        self.tmp.mkdir()
        (self.folder / "notes.txt").write_text(notes)
        for source, target in SETTINGS.items():
            (self.home / target).parent.mkdir(parents=True)
            shutil.copy(FILES / source, self.home / target)

    def run(self, *words, model=False):
        own = {"HOME": self.home, "TMPDIR": self.tmp, "PATH": os.environ["PATH"], "PYTHONPATH": FILES.parents[1]}
        inside = (sys.executable, "-m", "clients.agents.loopback_only", "with-model" if model else "no-model")
        done = subprocess.run(
            ["unshare", "-rn", *inside, *words], cwd=self.folder, env=ENVIRONMENT | own, capture_output=True, text=True
        )
        return Done(done.returncode, done.stdout, done.stderr)


class Recording:
    def __init__(self, agent, root):
        self.agent, self.store = agent, root / "recordings"
        self.command = (*agent.install(), *agent.arguments)
        self.machine = Machine(root, "ada", "shop")
        record = (*WIRETAPE, "record", "task", "--store", self.store)
        self.done = self.machine.run(*FIRST_DAY, *record, "--", *self.command, TASK, model=True).ok()
        shutil.rmtree(self.machine.folder)

    def replay(self, machine, *flags, task=TASK):
        """How the replay ended, and its report."""
        report = machine.tmp / "report.json"
        replay = (*WIRETAPE, "replay", "task", "--store", self.store, "--report", report, *flags)
        done = machine.run(*self.agent.next_day, *replay, "--", *self.command, task)
        assert report.exists(), done.err
        return done, json.loads(report.read_text())

    def first_prompt(self, machine, *prefix):
        """What the agent sends the model first. A report would show only an excerpt of it."""
        store = ("--store", machine.tmp / "seen")
        machine.run(*prefix, *WIRETAPE, "record", "task", *store, "--", *self.command, TASK, model=True).ok()
        return first_prompt(machine.tmp / "seen")

    def date_in(self, prompt):
        return datetime.strptime(re.search(self.agent.date_pattern, prompt)[1], self.agent.date_format)


def first_prompt(store):
    def show(*words):
        return subprocess.check_output([*WIRETAPE, "show", "task", *words, "--store", store], text=True)

    steps = json.loads(show("--json"))["steps"]
    first = next(
        step
        for step in steps
        if step["method"] == "POST" and re.search("/responses|:streamGenerateContent", step["url"])
    )
    return show(str(first["step"]), "--request")


@pytest.fixture(scope="module", params=AGENTS)
def recording(request, tmp_path_factory):
    missing = [tool for tool in ("unshare", "ip", "faketime", "npm") if not shutil.which(tool)]
    assert not missing, f"the real agents need {', '.join(missing)}"
    return Recording(AGENTS[request.param], tmp_path_factory.mktemp("first"))


@pytest.fixture
def elsewhere(tmp_path):
    return Machine(tmp_path, "grace", "Second_checkout")


def test_the_recorded_task_used_its_tool(recording):
    assert "The code is 4711" in recording.done.out
    assert "these failed" not in recording.done.err


def test_tomorrow_and_elsewhere_the_agent_really_asks_otherwise(recording, elsewhere):
    before, after = first_prompt(recording.store), recording.first_prompt(elsewhere, *recording.agent.next_day)
    # Two days, if midnight passed since the recording.
    assert recording.date_in(after) - recording.date_in(before) in (timedelta(days=1), timedelta(days=2))
    assert str(recording.machine.folder) in before
    assert str(elsewhere.folder) in after


def test_it_replays_tomorrow_and_elsewhere(recording, elsewhere):
    done, report = recording.replay(elsewhere, *recording.agent.rules, "--require-all")
    assert done.ok().out == recording.done.out
    assert (report["miss_count"], report["unplayed"]) == (0, [])


def test_without_the_rules_it_misses(recording, elsewhere):
    done, report = recording.replay(elsewhere)
    assert (done.status, report["misses"][0]["cause"]) == (3, "changed")


@pytest.mark.parametrize(("old", "new"), [("door", "safe"), ("2031-03-04", "2031-03-05")])
def test_another_wording_misses(recording, elsewhere, old, new):
    done, report = recording.replay(elsewhere, *recording.agent.rules, task=TASK.replace(old, new))
    assert done.status == 3
    assert "4711" not in done.out
    [difference] = report["misses"][0]["differences"]
    assert old in difference["recorded"]
    assert new in difference["received"]


def test_another_tool_result_misses(recording, tmp_path):
    machine = Machine(tmp_path, "grace", "Second_checkout", notes=NOTES.replace("4711", "4712"))
    done, report = recording.replay(machine, *recording.agent.rules)
    assert done.status == 3
    [difference] = report["misses"][0]["differences"]
    assert "4711" in difference["recorded"]
    assert "4712" in difference["received"]
