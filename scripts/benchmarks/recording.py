"""Recording a workload through each real recorder from a provider on loopback, and replaying it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.commands import wiretape
from benchmarks.running import Running, running
from benchmarks.servers import Server
from support.provider import Provider
from support.runs import write_run
from wiretape_store.store import Store

# Long enough that a recorder sees each event arrive alone, as it does from a model.
_EVENT_GAP = 0.001


@dataclass(frozen=True)
class Recordings:
    """A stand-in provider, and what has been recorded from it in the bench's folder."""

    bench: Bench
    provider: Provider
    answers: dict[int, Call] = field(default_factory=dict)
    """By the hash of the request's body. The bodies are not kept, since they can be gigabytes."""

    @property
    def upstream(self) -> str:
        return f"127.0.0.1:{self.provider.port}"

    def expecting(self, calls: Iterable[Call]) -> Iterator[Call]:
        """The same calls, each made known to the provider before it is given out."""
        for call in calls:
            self.answers[hash(call.body)] = replace(call, body=b"")
            yield call

    def record(self, server: Server, calls: Sequence[Call], again: Sequence[Call] = ()) -> None:
        """It is replayed once too, which proves it whole and compiles the bytecode that a replay needs."""
        with running(self.bench, server, server.record, self.upstream) as process:
            process.ask(self.expecting(calls))
        with self.replaying(server) as process:
            process.ask(again or calls)

    def write(self, name: str, calls: Iterable[Call]) -> None:
        """The run that wiretape would record through TLS, made without a socket, which is much quicker."""
        store, origin = Store(self.bench.folder / "recordings"), self.provider.https
        wiretape(self.bench, "record", name, "--overwrite", "--", "true")
        exchanges = (
            (
                call.body,
                call.chunks,
                {"url": origin + call.path, "headers": call.headers, "response_headers": call.answer_headers},
            )
            for call in calls
        )
        write_run(store, name, exchanges, folders=store.open(name).header.folders)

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
def providing(bench: Bench, calls: Sequence[Call] = ()) -> Iterator[Recordings]:
    """A provider that knows these calls, with nothing recorded from it yet."""
    recordings = Recordings(bench, Provider())
    list(recordings.expecting(calls))

    def answer(request) -> None:
        call = recordings.answers[hash(request.body)]
        recordings.provider.calls.clear()
        if len(call.chunks) > 1:
            request.stream(call.chunks, call.answer_headers, gap=_EVENT_GAP)
        else:
            request.reply(call.answer, headers=call.answer_headers)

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
