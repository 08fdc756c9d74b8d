"""Recording a workload through each real recorder from a provider on loopback, and replaying it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.running import Running, running
from benchmarks.servers import Server
from support.provider import Provider

# Long enough that a recorder sees each event arrive alone, as it does from a model.
_EVENT_GAP = 0.001


@dataclass(frozen=True)
class Recordings:
    bench: Bench
    provider: Provider
    by_body: dict[bytes, Call]

    @property
    def upstream(self) -> str:
        return f"127.0.0.1:{self.provider.port}"

    def record(self, server: Server, calls: Sequence[Call]) -> None:
        """It is replayed once too, which proves it whole and compiles the bytecode that a replay needs."""
        self.by_body.update({call.body: call for call in calls})
        with running(self.bench, server, server.record, self.upstream) as process:
            process.ask(calls)
        with self.replaying(server) as process:
            process.ask(calls)

    @contextmanager
    def replaying(self, server: Server, exit_status: int = 0) -> Iterator[Running]:
        connections = self.provider.connections
        with running(self.bench, server, server.replay, self.upstream, exit_status) as process:
            yield process
        if self.provider.connections != connections:
            raise BenchError(f"{server.name} called the provider during a replay")

    def kilobytes(self, server: Server) -> tuple[float, float]:
        """The apparent size of the files, and the blocks that they and their folders take."""
        root = self.bench.folder / server.recording
        paths = [root, *root.rglob("*")]
        apparent = sum(path.stat().st_size for path in paths if path.is_file())
        return apparent / 1000, sum(path.stat().st_blocks for path in paths) * 512 / 1000


@contextmanager
def providing(bench: Bench, calls: Sequence[Call]) -> Iterator[Recordings]:
    """A provider that knows these calls, with nothing recorded from it yet."""
    by_body = {call.body: call for call in calls}

    def answer(request) -> None:
        call = by_body[request.body]
        if len(call.chunks) > 1:
            request.stream(call.chunks, call.answer_headers, gap=_EVENT_GAP)
        else:
            request.reply(call.answer, headers=call.answer_headers)

    recordings = Recordings(bench, Provider(), by_body)
    recordings.provider.answer = answer
    try:
        yield recordings
    finally:
        recordings.provider.stop()


@contextmanager
def recorded(bench: Bench, servers: Sequence[Server], calls: Sequence[Call]) -> Iterator[Recordings]:
    with providing(bench, calls) as recordings:
        for server in servers:
            recordings.record(server, calls)
        yield recordings
