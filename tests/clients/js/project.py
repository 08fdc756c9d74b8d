"""A user's project with the npm package of clients/js. Its tests in JavaScript are in clients/js/test/project."""

import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from wiretape_protocols.wire.urls import parse_url

PACKAGE = Path(__file__).parents[3] / "clients" / "js"

RUNNERS = {
    "vitest": ("node_modules/vitest/vitest.mjs", "run"),
    "jest": ("node_modules/jest/bin/jest.js",),
    "node": ("--require", "wiretape/node", "--test"),
}

TOGETHER = ["before", "same", "same", "same", "same", "after"]
RUNS = {
    "clients": ["fetch", "upload", "http", "https"],
    "twice/same": ["before", "same", "after"],
    "twice/same_2_": ["before", "same", "after"],
    **{f"together/{title}": TOGETHER for title in "abc"},
    **{f"served/{title}": [f"behind/{title}"] for title in "ab"},
    "children": ["child", "blocking", "thread"],
    "unawaited": ["unawaited"],
    "named": ["configured"],
    "swallows": ["v1/chat/completions"],
    "also_swallows": ["v1/chat/completions"],
    "retried": ["retried"],
    "with_fake_timers/frozen": ["frozen"],
}
# Jest calls no beforeEach or afterEach for a concurrent test.
RUNS_IN_JEST = RUNS | {f"together/{title}": TOGETHER[1:-1] for title in "abc"}


@dataclass
class Outcome:
    status: int
    said: str
    answers: dict


class Project:
    """A user's project, with the tests of clients/js/test/project."""

    def __init__(self, sh, provider):
        self.sh, self.provider, self.node = sh, provider, "node"
        shutil.copytree(PACKAGE / "test" / "project", sh.folder, dirs_exist_ok=True)
        sh.env |= {"HTTP_BASE": provider.http, "HTTPS_BASE": provider.https, "PROMPT": "first", "NO_COLOR": "1"}
        sh.env |= {"WIRETAPE_COMMAND": shlex.join(sh.wiretape), "NODE_EXTRA_CA_CERTS": str(sh.provider_ca)}

    def link(self, modules=PACKAGE / "node_modules"):
        """What `npm install PATH` does, with the runners of another folder."""
        if not modules.exists():
            pytest.skip("needs the packages that scripts/test installs")
        (ours := self.sh.folder / "node_modules").mkdir(exist_ok=True)
        for each in modules.iterdir():
            if not each.name.startswith("."):
                (ours / each.name).symlink_to(each)
        if not (ours / "wiretape").exists():
            (ours / "wiretape").symlink_to(PACKAGE)
        return self

    def npm(self, *words):
        return self.sh.run("npm", *words, "--offline", "--no-audit", "--no-update-notifier").ok().out.strip()

    def write(self, name, source):
        (self.sh.folder / name).write_text(source)
        return name

    def run(self, runner, *words, mode="", **env):
        (log := self.sh.folder / "answers").write_text("")
        done = self.sh.run(self.node, *RUNNERS[runner], *words, env=env | {"WIRETAPE_MODE": mode})
        print(done.out, done.err)
        return Outcome(done.status, done.out + done.err, dict(map(json.loads, log.read_text().splitlines())))

    def runs(self):
        """The paths that each run has, by its name without its file and its hashes."""
        store = self.sh.store
        return {
            re.sub(r"^[\w.]+/|~\w+", "", name): [
                parse_url(step.request.url).path[1:] for step in store.open(name).steps
            ]
            for name in store.names()
        }

    def servers_left(self):
        """A server deletes its folder as the last thing that it does."""
        return list((self.sh.folder / "tmp").glob("wiretape-*"))

    def check_scenario(self, runner, *words, runs=RUNS):
        live = self.run(runner, *words, mode="once")
        assert (live.status, "wiretape:" in live.said, self.runs()) == (1, False, runs)
        asked = len(self.provider.calls)

        again = self.run(runner, *words, PROMPT="second")
        assert (again.status, len(self.provider.calls), self.servers_left()) == (1, asked, [])
        assert (live.answers.pop("outside"), again.answers.pop("outside")) == (200, 400)
        assert again.answers == live.answers
        assert len(set(live.answers.values())) == len(live.answers) >= 25
        failures, _, summary = again.said.partition("wiretape: misses, by cause")
        assert re.search(r"changed in 2 tests\n.*recorded .*first.*\n.*received .*second", summary)
        assert re.search(r"no run for 1 test\n.* > failing\n", summary)
        assert "$.messages[0].content" in failures + summary
        return again.said
