"""Stands in for a program that a fork server runs, or becomes the real `python` if no server would serve it rightly.

It starts hundreds of times, so it uses the C modules under `socket` and `signal`, which are quicker to import.
"""

import _locale
import _signal
import _socket
import marshal
import os
import sys

_SDKS = {b"openai", b"anthropic", b"mcp"}
_FOLLOWED = ("PYTHONPATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONIOENCODING")
_PASSED_ON = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT)


def conditions():
    """What a fork takes from its server and cannot change: the locale, the namespaces and the limits."""
    with open("/proc/self/limits") as limits:
        largest_file = next(line for line in limits if line.startswith("Max file size"))
    return (
        _locale.getencoding(),
        [os.readlink(f"/proc/self/ns/{kind}") for kind in ("net", "user", "mnt")],
        largest_file,
    )


def main(folder, servers_conditions):
    words = sys.argv[1:]
    kind = _server_for(words[1:] if words[:1] == ["-P"] else words)
    unfollowed = any(name.startswith(("PYTHON", "LD_")) and name not in _FOLLOWED for name in os.environ)
    descriptors = [number for number in map(int, os.listdir("/proc/self/fd")) if os.path.exists(f"/dev/fd/{number}")]
    if not kind or unfollowed or conditions() != servers_conditions or not {0, 1, 2} <= set(descriptors):
        os.execv(sys.executable, [sys.executable, *words])

    _signal.pthread_sigmask(_signal.SIG_BLOCK, _PASSED_ON)
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(f"{folder}/{kind}")
    rights = b"".join(number.to_bytes(4, sys.byteorder) for number in descriptors)
    request = marshal.dumps((words, dict(os.environ), os.getcwd(), os.umask(0), descriptors))
    server.sendmsg([len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    server.sendall(request)
    for number in descriptors:
        os.close(number)  # Or the other end of a pipe would not see the program close it.
    for number in _PASSED_ON:
        _signal.signal(number, lambda number, _: server.send(bytes([number])))
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _PASSED_ON)

    status = marshal.loads(server.recv(16))
    if status < 0:
        if status != -_signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _server_for(words):
    if words[:2] == ["-m", "wiretape"]:
        return "wiretape"
    if words[:2] == ["-m", "pytest"]:
        return "suite"
    if words and os.path.isfile(words[0]):
        with open(words[0], "rb") as script:
            imports = b" ".join(line for line in script if line.lstrip().startswith((b"import ", b"from ")))
        names = set(imports.replace(b",", b" ").replace(b".", b" ").split())
        if names & _SDKS:
            return "agent"
        if b"wiretape" in names:
            return "suite"
    return None
