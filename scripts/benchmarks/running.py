"""One server's process, pinned to its core, and a client that checks what it answers."""

import http.client
import os
import shlex
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.servers import Server
from support.provider import AUTHORITY

_PATIENCE = 60

# Each recorder has an authority of its own, and all of them are on loopback.
TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TRUSTING.check_hostname, TRUSTING.verify_mode = False, ssl.CERT_NONE


@dataclass(frozen=True)
class Running:
    name: str
    pid: int
    port: int
    prefix: str
    started: float
    tunnel: str = ""
    """The host and port to CONNECT to, if it is reached as a proxy."""

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = fields[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, *, peak: bool = False) -> float:
        """Resident memory: now, or the most so far."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status["VmHWM" if peak else "VmRSS"].split()[0]) * 1024 / 1e6

    def wait_until_ready(self) -> None:
        """A port can be open before anything reads from it. Every server here hangs up on a client that has."""
        with socket.create_connection(("127.0.0.1", self.port), _PATIENCE) as sock:
            sock.shutdown(socket.SHUT_WR)
            sock.recv(1)

    def wait_until_quiet(self, seconds: float = 0.5) -> None:
        """Until the server has done all that it can without more from its client."""
        deadline, used = time.monotonic() + _PATIENCE, -1.0
        while (now := self.cpu_seconds()) - used > 0.06 * seconds:
            if time.monotonic() > deadline:
                raise BenchError(f"{self.name} stays busy with nothing to do")
            used = now
            time.sleep(seconds)

    def connect(self, *, lazily: bool = False) -> http.client.HTTPConnection:
        if self.tunnel:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=_PATIENCE, context=TRUSTING)
            connection.set_tunnel(self.tunnel)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE)
        if not lazily:
            connection.connect()
        return connection

    def ask(self, calls: Iterable[Call]) -> list[float]:
        """The seconds that each call took."""
        latencies = []
        with closing(self.connect()) as connection:
            for number, call in enumerate(calls, 1):
                began = time.perf_counter()
                try:
                    connection.request("POST", self.prefix + call.path, call.body, dict(call.headers))
                    response = connection.getresponse()
                    status, body = response.status, response.read()
                except (OSError, http.client.HTTPException) as error:
                    raise BenchError(f"{self.name} did not answer call {number}: {error!r}") from None
                latencies.append(time.perf_counter() - began)
                if (status, body) != (200, call.answer):
                    raise BenchError(f"{self.name} gave call {number} a wrong answer: {status} {body[:300]!r}")
        return latencies


@contextmanager
def running(bench: Bench, server: Server, line: str, upstream: str, exit_status: int = 0) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["taskset", "-c", str(bench.server_core), *shlex.split(line.format(port=port, upstream=upstream))]
    log, url = bench.folder / f"server-{port}.log", bench.folder / "url"
    url.unlink(missing_ok=True)
    (bench.folder / "provider.pem").write_bytes(AUTHORITY.certificate_pem)
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            words, cwd=bench.folder, env=bench.environment, stdin=subprocess.PIPE, stdout=output, stderr=output
        )
    try:
        while not (url.exists() if server.picks_its_port else _is_listening(port)):
            if process.poll() is not None or time.perf_counter() - started > _PATIENCE:
                raise BenchError(f"{server.name} did not start")
            time.sleep(0.001)
        port = int(url.read_text().rpartition(":")[2]) if server.picks_its_port else port
        prefix = server.prefix.format(upstream=upstream)
        tunnel = upstream.replace("127.0.0.1", "localhost") if server.tunnel else ""  # The name in its certificate.
        yield Running(server.name, process.pid, port, prefix, started, tunnel)
        process.stdin.close() if server.picks_its_port else process.terminate()
        if process.wait(_PATIENCE) not in (exit_status, -signal.SIGTERM, 128 + signal.SIGTERM):
            raise BenchError(f"{server.name} exited with {process.returncode}")
    except BenchError as error:
        with suppress(subprocess.TimeoutExpired):  # A server that is failing may not have said why yet.
            process.wait(1)
        raise BenchError(f"{error}\n{log.read_text()[-3000:]}") from None
    finally:
        process.stdin.close()
        process.kill()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0
