"""How much memory a 200 MB body takes on its way through, when it is recorded and when it is replayed."""

import base64
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.calls import Call
from benchmarks.clients import Client, Http1, Http2, check, connected
from benchmarks.figures import Figure
from benchmarks.recording import Recordings, providing
from benchmarks.running import Running, running
from benchmarks.servers import MITMDUMP, WIRETAPE, Server

_SIZE = 200_000_000
_ALLOWED = 100
_WARM_UP = Call("/v1/ping", b'{"ping":1}', (b'{"pong":1}',))


def measure(bench: Bench) -> list[Figure]:
    # A file inside JSON, as models take and give them: it is scanned as text, and no part repeats another.
    noise = random.Random(0).randbytes(_SIZE * 3 // 4)
    large = b'{"name":"scan.pdf","data":"%b"}' % base64.b64encode(noise)
    works = {
        "upload": Call("/v1/files", large, (b'{"id":"file-1"}',)),
        "slow download": Call("/v1/content", b'{"id":"file-1"}', (large,)),
    }
    figures = []
    for work, call in works.items():
        for kind in (Http1, Http2):
            ours = _growth(bench, WIRETAPE, kind, call)
            # It holds a body whole in either version, so one is enough.
            peer = _growth(bench, MITMDUMP, kind, call) if kind is Http1 else {}
            for mode, megabytes in ours.items():
                name = f"MB over idle, {kind.name} {work}, {mode}"
                figures.append(Figure(name, megabytes, "allowed", _ALLOWED, at_most=1))
                if mode == "record" and peer:
                    figures.append(Figure(name, megabytes, MITMDUMP.name, peer[mode]))
    return figures


def _growth(bench: Bench, server: Server, kind: type[Client], call: Call) -> dict[str, float]:
    with _empty_folder(bench) as bench, providing(bench, [_WARM_UP, call]) as recordings:
        with running(bench, server, server.record, recordings.upstream) as process:
            idle = _idle(process, kind)
            growth = {"record": _peak(process, kind, call) - idle}
        if server is WIRETAPE:
            idle = _idle_replay(recordings, kind)
            with recordings.replaying(server) as process:
                growth["replay"] = _peak(process, kind, call) - idle
    return growth


def _idle_replay(large: Recordings, kind: type[Client]) -> float:
    """Of a run without the large body, so that whatever loading that body takes is counted."""
    with _empty_folder(large.bench) as bench:
        with running(bench, WIRETAPE, WIRETAPE.record, large.upstream) as process:
            process.ask([_WARM_UP])
        with replace(large, bench=bench).replaying(WIRETAPE) as process:
            return _idle(process, kind)


def _idle(process: Running, kind: type[Client]) -> float:
    with connected(kind, process) as client:
        check(client, _WARM_UP)
    return process.megabytes()


def _peak(process: Running, kind: type[Client], call: Call) -> float:
    with connected(kind, process) as client:
        check(client, call, pause=process.wait_until_quiet)
    process.wait_until_quiet()
    return process.megabytes(peak=True)


@contextmanager
def _empty_folder(bench: Bench) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        Path(folder, "wiretape.toml").touch()
        yield replace(bench, folder=Path(folder))
