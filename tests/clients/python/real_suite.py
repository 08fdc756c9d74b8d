"""The tests and cassettes of opentelemetry-instrumentation-openai-v2, which were written for pytest-vcr."""

import os
import shlex
import shutil
import subprocess
import tarfile
from xml.etree import ElementTree

from clients.python import user
from support.installing import cached, run
from support.shell import WIRETAPE

PACKAGE = "opentelemetry-instrumentation-openai-v2"
VERSION = "2.4b0"
PINS = (
    f"{PACKAGE}=={VERSION}",
    # As in the suite's own tests/requirements.latest.txt.
    *("openai==2.26.0", "pydantic==2.12.5", "httpx==0.27.2", "pytest==7.4.4", "pytest-vcr==1.0.2"),
    *("pytest-asyncio==0.21.0", "vcrpy==8.5.0", "opentelemetry-sdk==1.46.2", "opentelemetry-util-genai==0.4b0"),
)
UNDER_VCRPY = ("-p", "no:wiretape", "--vcr-record=none")
UNDER_WIRETAPE = ("-o", "wiretape_vcr=true")


class RealSuite:
    """A copy of the source distribution, which runs on Python 3.10 in a network namespace that has only loopback."""

    def __init__(self, folder):
        base = user.tools(*PINS)
        self.python, self.folder = user.with_light_client(base, folder), folder / "suite"
        [source] = cached((PACKAGE, VERSION), lambda into: _unpack(base, into)).glob("*/tests")
        shutil.copytree(source.parent, self.folder)
        (self.folder / "wiretape.toml").touch()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "WIRETAPE_COMMAND": shlex.join(WIRETAPE)}

    def passed(self, *words):
        """Runs pytest, and gives the tests that passed."""
        (report := self.folder / "report.xml").unlink(missing_ok=True)
        isolated = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
        command = [*isolated, self.python, "-m", "pytest", "-q", "--tb=line", f"--junitxml={report}", *words]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        cases = ElementTree.parse(report).iter("testcase")
        outcomes = ("failure", "error", "skipped")
        return {(case.get("classname"), case.get("name")) for case in cases if not any(c.tag in outcomes for c in case)}

    def move_over(self):
        for mode in ("import", "accept"):
            self.passed(*UNDER_WIRETAPE, f"--wiretape={mode}")


def _unpack(python, folder):
    flags = ("--no-deps", "--no-build-isolation", f"--no-binary={PACKAGE}")
    run(python, "-m", "pip", "download", *flags, f"{PACKAGE}=={VERSION}", cwd=folder)
    [file] = folder.glob("*.tar.gz")
    with tarfile.open(file) as archive:
        archive.extractall(folder, filter="data")
