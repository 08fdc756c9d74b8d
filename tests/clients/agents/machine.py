"""Two machines on one: each has its own clone, home, temporary folder, user, host name, system release and day."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from clients.agents import project
from clients.agents.catalogue import FILES
from clients.agents.task import TASK
from support.shell import WIRETAPE, Done


class Machine:
    """Where an agent runs, in a network namespace that has only loopback."""

    user, host, clone = "ada", "alder", "shop"

    def __init__(self, agent, root, origin):
        self.agent, self.root, self.command = agent, root, (*agent.install(), *agent.arguments)
        self.home, self.tmp, self.folder = root / self.user, root / f"{self.user}-tmp", root / self.clone
        self.home.mkdir(parents=True)
        self.tmp.mkdir()
        # With hard links, a commit in one clone would touch the files of another.
        project.git(root, "clone", "--quiet", "--no-hardlinks", origin, self.folder)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        (self.home / ".gitconfig").write_text(project.GIT_CONFIG)
        (self.home / ".profile").write_text(f"export PATH='{path}'\n")  # A login shell starts from the system's.
        for target, source in agent.settings.items():
            (self.home / target).parent.mkdir()
            shutil.copy(FILES / source, self.home / target)
        self.env = agent.environment | {
            "HOME": self.home,
            "TMPDIR": self.tmp,
            "PATH": path,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "PYTHONPATH": FILES.parents[1],
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }

    def when(self):
        """The words that run a command on this machine's day."""
        return ("env", "TZ=Etc/GMT+12")

    def wiretape(self, *words, task=TASK, model=None):
        """Runs a verb on the agent. There is a model only if `model` lists flags for it, even none."""
        inside = [sys.executable, "-m", "clients.agents.loopback_only", "--host", self.host]
        if model is not None:
            inside += ["--model", self.agent.tools.__name__, *model]
        done = subprocess.run(
            ["unshare", "-rnu", *inside, *self.when(), *WIRETAPE, *words, "--", *self.command, task],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
        )
        return Done(done.returncode, done.stdout, done.stderr)


class Elsewhere(Machine):
    """The second machine, a day later."""

    user, host, clone = "grace", "birch-02", "work/Second_checkout"

    def when(self):
        # These zones are 24 hours apart, so their dates differ by one at every instant.
        day = ("env", "TZ=Etc/GMT-12") if self.agent.static else (*super().when(), "faketime", "-f", "+1d")
        return ("unshare", "--map-user=65534", "--map-group=65534", "setarch", "--uname-2.6", *day)
