"""A fork server: `server.py wiretape|agent|suite LISTENER WARM_PYTHON`. It ends when its stdin does.

For each client it forks a supervisor, which forks the program. The supervisor turns each byte from the client into a
signal, kills the program if the client has gone, and sends back how the program ended.
"""

import atexit
import ctypes
import fcntl
import gc
import importlib
import io
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

_LIBRARIES = {
    "wiretape": [
        *("mitmproxy.addons.proxyserver", "mitmproxy.addons.tlsconfig", "mitmproxy.master"),
        *("genai_prices.data", "re2", "rich.console", "tomllib", "uvloop"),
    ],
    "suite": ["asyncio", "httpx", "pdb", "pytest", "unittest", "urllib.request"],
    "agent": [
        "anthropic.resources",
        "httpx",
        "mcp.client.sse",
        "mcp.server.mcpserver",
        "openai.resources",
        "uvicorn",
    ],
}
# Not the addon, which patches mitmproxy, nor the preloads, which patch the program that imports them.
_PACKAGES = [
    "wiretape",
    *(f"wiretape_{part}" for part in ("calls", "debugger", "protocols", "replay", "sharing", "store")),
]
_NOT_IMPORTED = ("__main__", "preloads", "pytest_plugin", "demo", "buckets", "otlp")


def _preload(kind):
    gc.disable()
    for name in _LIBRARIES[kind]:
        importlib.import_module(name)
    for package in _PACKAGES if kind == "wiretape" else ():
        _import_all(package)
    gc.freeze()  # Or each fork's collector would touch, and so copy, every page.
    gc.enable()


def _import_all(name):
    with suppress(Exception):  # The program that needs this module will show what is wrong with it.
        for found in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", ())):
            if found.name not in _NOT_IMPORTED:
                _import_all(f"{name}.{found.name}")


def _serve(kind, listener):
    """Returns only in a supervisor, with its client."""
    loaded = False
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if not loaded:
            _preload(kind)
            loaded = True
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            return client
        client.close()
        _reap()
    _reap()
    return os._exit(0)


def _reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _supervise(client, pid):
    def pass_on_signals():
        with suppress(OSError):
            while number := client.recv(1):
                os.kill(pid, number[0])
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)

    threading.Thread(target=pass_on_signals, daemon=True).start()
    with suppress(OSError):
        client.send(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    os._exit(0)


def _become(environment, folder, umask, descriptors):
    """Take on what the client was started with. `descriptors` maps its numbers to ours."""
    os.setsid()
    os.chdir(folder)
    os.umask(umask)
    moved = {theirs: fcntl.fcntl(ours, fcntl.F_DUPFD, 512) for theirs, ours in descriptors.items()}
    for ours in descriptors.values():
        os.close(ours)
    for theirs, ours in moved.items():
        os.dup2(ours, theirs)
        os.close(ours)
    os.environ.clear()
    os.environ.update(environment)
    _show_in_proc(environment)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = None
    encoding = environment.get("PYTHONIOENCODING")
    errors = "strict" if encoding else "surrogateescape"
    sys.stdin = sys.__stdin__ = open(0, encoding=encoding, errors=errors, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = _output(1, encoding, errors)
    sys.stderr = sys.__stderr__ = _output(2, encoding, "backslashreplace")


def _show_in_proc(environment):
    """`wiretape mcp` finds its tap in an ancestor's /proc/PID/environ, which is the memory that it started with."""
    with open("/proc/self/stat") as stat:
        start, end = map(int, stat.read().rpartition(")")[2].split()[47:49])
    block = b"".join(os.fsencode(f"{name}={value}\0") for name, value in environment.items())
    ctypes.memmove(start, block.ljust(end - start, b"\0"), end - start)


def _output(number, encoding, errors):
    unbuffered = bool(os.environ.get("PYTHONUNBUFFERED"))
    binary = open(number, "wb", 0 if unbuffered else -1, closefd=False)  # noqa: SIM115
    by_line = not unbuffered and (number == 2 or binary.isatty())
    return io.TextIOWrapper(binary, encoding, errors, line_buffering=by_line, write_through=unbuffered)


def _run(words):
    """Do what `python WORDS` does."""
    sys.orig_argv = [sys.executable, *words]
    safe_path = words[0] == "-P"
    words = words[1:] if safe_path else words
    if extra := os.environ.get("PYTHONPATH"):
        sys.path[:0] = map(os.path.abspath, extra.split(os.pathsep))
        sys.modules.pop("sitecustomize", None)
        with suppress(ModuleNotFoundError):
            importlib.import_module("sitecustomize")
    if not safe_path:
        sys.path.insert(0, os.getcwd() if words[0] == "-m" else os.path.dirname(os.path.realpath(words[0])))
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = words
        runpy.run_path(words[0], run_name="__main__")


def _exit_status(words):
    try:
        _run(words)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


def main(kind, listener, warm_python):
    with _serve(kind, socket.socket(fileno=int(listener))) as client:
        size, received, _, _ = socket.recv_fds(client, 4, 64)
        request = client.recv(int.from_bytes(size), socket.MSG_WAITALL)
        words, environment, folder, umask, numbers = marshal.loads(request)
        if pid := os.fork():
            for number in received:
                os.close(number)
            _supervise(client, pid)
    _become(environment, folder, umask, dict(zip(numbers, received, strict=True)))
    sys.executable = warm_python  # So that what this program starts in turn is warm too.
    status = _exit_status(words)
    # The interpreter's own exit, less the freeing of every module, which would take longer than most programs do.
    threading._shutdown()
    atexit._run_exitfuncs()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        status = 120
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
