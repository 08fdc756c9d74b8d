"""The runs that the tests replay. Each is recorded once, by whichever of pytest's workers needs it first."""

import json
import shutil
import subprocess
from functools import cached_property

from clients.agents import project
from clients.agents.catalogue import AGENTS
from clients.agents.machine import Elsewhere, Machine
from wiretape_store import files
from wiretape_store.store import Store

NAME = "task"


class Recording:
    """One agent's run. Its machine is left as it was before, so that a replay which strayed there could do its work."""

    def __init__(self, root, agent, task, model_flags=()):
        self.agent, self.task, self.root = AGENTS[agent], task, root
        self.store, self._origin = root / "recordings", root / "origin"
        root.mkdir(parents=True, exist_ok=True)
        with files.locked(root, exclusive=True):
            if not (root / "recorded.json").exists():
                self._record(model_flags)
        recorded = json.loads((root / "recorded.json").read_text())
        self.out, self.err, self._files = recorded["out"], recorded["err"], recorded["files"]

    def _record(self, model_flags):
        for left_by_a_failure in self.root.iterdir():
            shutil.rmtree(left_by_a_failure)
        project.create(self._origin)
        machine = Machine(self.agent, self.root / "first", self._origin)
        done = machine.wiretape("record", NAME, "--store", self.store, task=self.task, model=model_flags).ok()
        subprocess.run(project.RESET, shell=True, check=True, cwd=machine.folder)
        recorded = {"out": done.out, "err": done.err, "files": _files_in(machine.root)}
        (self.root / "recorded.json").write_text(json.dumps(recorded))

    @cached_property
    def steps(self):
        return Store(self.store).open(NAME).steps

    def elsewhere(self, root):
        return Elsewhere(self.agent, root, self._origin)

    def run(self, machine, verb, *flags, task=None, model=None):
        """Runs a verb on this run, and checks that nothing on the first machine was touched."""
        done = machine.wiretape(verb, NAME, "--store", self.store, *flags, task=task or self.task, model=model)
        assert _files_in(self.root / "first") == self._files
        return done

    def replay(self, machine, *flags, task=None):
        """How a replay with no model ended, and its report."""
        report = machine.root / "report.json"
        done = self.run(machine, "replay", "--report", report, *flags, task=task)
        assert report.exists(), done.err
        return done, json.loads(report.read_text())


def _files_in(root):
    """Each file and folder, with the time at which it was last changed."""
    return {str(path): path.lstat().st_mtime_ns for path in root.rglob("*")}
