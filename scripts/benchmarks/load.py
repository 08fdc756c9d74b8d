"""Load on one server, with every answer compared to the right one."""

import socket
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing

from benchmarks.bench import BenchError
from benchmarks.calls import Call
from benchmarks.running import Running

_CONNECTIONS = 16


def load(process: Running, calls: Sequence[Call]) -> float:
    """Make each call once, and give the requests a second."""
    prepared = [(_request(process, call), call.answer) for call in calls]
    with ExitStack() as stack:
        idle = [stack.enter_context(closing(process.connect())).sock for _ in range(_CONNECTIONS)]
        waiting: deque[tuple[socket.socket, bytes]] = deque()
        began = time.perf_counter()
        for request, answer in prepared:
            if idle:
                sock = idle.pop()
            else:
                _receive(process, sock := waiting[0][0], waiting.popleft()[1])
            sock.sendall(request)
            waiting.append((sock, answer))
        for sock, answer in waiting:
            _receive(process, sock, answer)
        return len(calls) / (time.perf_counter() - began)


def _receive(process: Running, sock: socket.socket, answer: bytes) -> None:
    """Every server here states the length of its answer, and no answer holds a blank line."""
    data = b""
    while len(data) - (body := data.find(b"\r\n\r\n") + 4) < len(answer) or body < 4:
        if not (more := sock.recv(65536)) or not (data := data + more).startswith(b"HTTP/1.1 200"):
            break
    if data[body:] != answer:
        raise BenchError(f"{process.name} gave a wrong answer: {data[:600]!r}")


def _request(process: Running, call: Call) -> bytes:
    headers = (
        ("Host", process.tunnel or f"127.0.0.1:{process.port}"),
        *call.headers,
        ("Content-Length", len(call.body)),
    )
    lines = [f"POST {process.prefix}{call.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers), "", ""]
    return "\r\n".join(lines).encode() + call.body
