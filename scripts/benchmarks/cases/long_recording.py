"""Whether a recorder's memory stays flat over 50,000 exchanges on one connection."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.calls import JSON, Call, as_json
from benchmarks.clients import Client, Http1, Http2, check, connected
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.running import running
from benchmarks.servers import WIRETAPE, Server
from benchmarks.workloads.text import source
from support.http2_provider import Http2Provider, Stream

_EXCHANGES = 50_000
_SETTLED = 10_000


def measure(bench: Bench) -> list[Figure]:
    calls = _calls()
    by_body = {call.body: call for call in calls}

    async def answer(stream: Stream) -> None:
        call = by_body[await stream.body()]
        stream.head(*call.answer_headers)
        await stream.send(call.answer)
        stream.end()

    with providing(bench, calls) as recordings, Http2Provider(answer) as provider:
        secure = replace(WIRETAPE, prefix="/https/{upstream}")
        return [
            _figure(bench, WIRETAPE, recordings.upstream, Http1, calls),
            _figure(bench, secure, provider.https.removeprefix("https://"), Http2, calls),
        ]


def _figure(bench: Bench, server: Server, upstream: str, kind: type[Client], calls: Sequence[Call]) -> Figure:
    sizes = []
    with running(bench, server, server.record, upstream) as process, connected(kind, process) as client:
        for part in (calls[:_SETTLED], calls[_SETTLED:]):
            for call in part:
                check(client, call)
            process.wait_until_quiet()
            sizes.append(process.megabytes())
    # Memory would also be flat in a recorder that had stopped writing.
    with running(bench, server, server.replay, upstream) as process:
        process.ask(calls)
    return Figure(f"MB after {len(calls):,}, {kind.name}", sizes[1], f"after {_SETTLED:,}", sizes[0], at_most=1.05)


def _calls() -> list[Call]:
    """A credential and a new request id in each, since a recorder keeps tables of both."""
    text = source().read(100_000)
    headers = (*JSON, ("Authorization", "Bearer sk-bench-0123456789abcdefghij"))
    return [
        Call(
            "/v1/chat/completions",
            as_json({"model": "m", "messages": [{"role": "user", "content": f"{n}: {text[n : n + 300]}"}]}),
            (as_json({"id": f"chatcmpl-{n}", "content": text[-n - 200 : -n]}),),
            headers,
            (*JSON, ("X-Request-Id", f"req_{n}")),
        )
        for n in range(1, _EXCHANGES + 1)
    ]
