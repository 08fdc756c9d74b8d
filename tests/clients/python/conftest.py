import os
import shlex

import pytest

from clients.python import user
from support.installing import cached

PINS = ("pytest==8.4.2", "httpx==0.28.1", "pytest-recording==0.13.4", "vcrpy==7.0.0")


@pytest.fixture(scope="session")
def base_python():
    return user.tools(*PINS)


@pytest.fixture(scope="session")
def light_python(base_python):
    """It is installed again whenever a file of the client has changed."""
    sources = [path.read_bytes() for path in sorted(user.CLIENT.rglob("*")) if path.suffix in (".py", ".toml")]
    return (
        cached((PINS, sources), lambda folder: user.with_light_client(base_python, folder)) / "environment/bin/python"
    )


@pytest.fixture
def project(sh, provider, light_python):
    return Project(sh, provider, light_python)


class Project:
    """A user's project, whose wiretape is installed elsewhere."""

    def __init__(self, sh, provider, python):
        self.sh, self.python = sh, python
        sh.env |= {"WIRETAPE_COMMAND": shlex.join(map(os.fspath, sh.wiretape)), "URL": provider.https, "COLUMNS": "200"}
        self.write("pytest.ini", "[pytest]\nfilterwarnings = error\n")

    def write(self, name, text):
        (self.sh.folder / name).parent.mkdir(exist_ok=True)
        (self.sh.folder / name).write_text(text)

    def pytest(self, *words, **env):
        """The counts of its last line, and all that it said."""
        done = self.sh.run(self.python, "-m", "pytest", "-q", *words, env=env)
        print(said := done.out + done.err)
        return done.out.strip().rpartition("\n")[2].partition(" in ")[0], said
