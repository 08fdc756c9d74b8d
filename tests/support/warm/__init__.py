"""A `python` that starts with its heavy imports already made.

Importing mitmproxy or an SDK takes a second or more, and the tests start hundreds of processes. So a fork server
imports them once, and each program is forked from it: a real process with its own arguments, environment, folder and
descriptors. The process that the test starts (`client.py`) stands in for it: it passes on signals, and ends as the
program did. It can therefore go wherever a command goes, such as after `--` or in a shell script.

A warm program's process id, parent, group and terminal are not those of the process that the test started, and all
share one hash seed. A test that is about any of these, or about start-up or imports, is marked `cold`.
`pytest --cold` starts everything cold.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.warm.client import conditions

_HERE = Path(__file__).parent
_VARIABLE = "TEST_WARM_PYTHON"


def python() -> str:
    """The warm `python` while the servers are up, and otherwise the real one."""
    return os.environ.get(_VARIABLE, sys.executable)


@contextmanager
def serving() -> Iterator[None]:
    """Run the servers, for this process and for pytest's workers. Each imports nothing until it is first asked."""
    if sys.platform != "linux":
        yield
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="warm-")))
        program = _write_programs(folder)
        own = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG") or name.startswith("LC_")}
        own |= {"HOME": str(folder), "ROOM_FOR_EACH_PROGRAMS_ENVIRONMENT": " " * 65536}
        for kind in ("wiretape", "agent", "suite"):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(folder / kind))
                listener.listen(128)
                words = [sys.executable, "-P", _HERE / "server.py", kind, str(listener.fileno()), program]
                options = {"stdin": subprocess.PIPE, "pass_fds": [listener.fileno()], "start_new_session": True}
                stack.enter_context(subprocess.Popen(words, cwd=folder, env=own, **options))
        os.environ[_VARIABLE] = str(program)
        stack.callback(os.environ.pop, _VARIABLE)
        yield


def _write_programs(folder: Path) -> Path:
    """`python` and `wiretape`, in a folder that can go on the PATH."""
    (programs := folder / "bin").mkdir()
    start = f"import sys; sys.path.append({str(_HERE)!r}); import client; client.main({str(folder)!r}, {conditions()})"
    real, warm = shlex.quote(sys.executable), shlex.quote(str(programs / "python"))
    lines = {"python": f'{real} -I -S -c {shlex.quote(start)} "$@"', "wiretape": f'{warm} -P -m wiretape "$@"'}
    for name, line in lines.items():
        (programs / name).write_text(f"#!/bin/sh\nexec {line}\n")
        (programs / name).chmod(0o755)
    return programs / "python"
