"""Sending the events of a stream on which a server reports what other calls have caused."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire import json_rpc, mcp
from wiretape_protocols.wire.framing import Framing, frame_ends
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.playback.mcp_cues import cues_of
from wiretape_replay.playback.mcp_stream import McpStream
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_store.step import Chunk, Ending, Response, Step

_LONGEST_OPENING = 64 * 1024

type _Chunks = Iterable[tuple[Chunk, bytes]]


class Listening:
    """Releases each event of such a step after the calls that came before it. `Delivery` starts and ends the answer.

    `write` sends bytes to the client, and `wait_until` waits for a recorded moment if the replay has a pace.
    """

    def __init__(
        self,
        player: Player,
        play: Play,
        response: Response,
        write: Callable[[bytes], Awaitable[None]],
        wait_until: Callable[[int], Awaitable[None]],
    ) -> None:
        self._player, self._play, self._response = player, play, response
        self._write, self._wait_until = write, wait_until
        self._order = player.orders[play.matcher]
        self._endpoint = mcp.endpoint_in(response.body.part(0, _LONGEST_OPENING), play.step.request.url)
        self._endpoint_today = ""
        self._writing = asyncio.Lock()
        self._errors: set[asyncio.Task[None]] = set()

    async def send(self, chunks: _Chunks, *, stays_open: bool) -> None:
        """Returns when it is time for the stream to end, which with `stays_open` is never."""
        step, body = self._play.step, self._response.body
        end = () if step.ending in (Ending.CLIENT_LEFT, Ending.OPEN) else ((Chunk(0, step.last_seen), b""),)
        is_mcp = self._endpoint or mcp.in_session(step.request.headers) or mcp.asks_to_listen(step.request.headers)
        try:
            if is_mcp and body.size <= IN_MEMORY:
                events, others = chain(_whole_events(chunks), end), self._order.steps_after(step.started)
                stream = McpStream(cues_of(step, self._endpoint, events, others), self._order, self._send_event)
                return await stream.send(stays_open=stays_open)
            adaptable = body.redacted or any(json_rpc.MARK in block for block in body.blocks())
            await self._send_in_order(chain(_whole_events(chunks) if adaptable else chunks, end))
            if stays_open:
                await asyncio.Event().wait()
        finally:
            if self._player.mcp_streams.get(self._endpoint_today) == self._send_error:
                del self._player.mcp_streams[self._endpoint_today]

    async def _send_in_order(self, chunks: _Chunks) -> None:
        step, since = self._play.step, self._play.step.started
        host = "" if step.ending is Ending.COMPLETE else parse_url(step.request.url).authority
        for chunk, data in chunks:
            await self._order.turn_of_event(since, chunk.at, host)
            await self._send_event(data, chunk.at)
            since = chunk.at

    async def _send_event(self, data: bytes, at: int, answers: Step | None = None) -> None:
        await self._wait_until(at)
        if not data:
            return
        rewriter = self._play.matcher.rewriter
        data = rewriter.content(self._play.step, self._response, data, [Chunk(len(data), at)], answers)[0]
        if self._endpoint and not self._endpoint_today and (url := mcp.endpoint_in(data, str(self._play.head.url))):
            self._endpoint_today, self._player.mcp_streams[url] = url, self._send_error
        await self._send(data)

    def _send_error(self, event: bytes) -> None:
        self._errors.add(task := asyncio.create_task(self._send(event)))
        task.add_done_callback(self._errors.discard)

    async def _send(self, data: bytes) -> None:
        async with self._writing:
            await self._write(data)


def _whole_events(chunks: _Chunks) -> Iterator[tuple[Chunk, bytes]]:
    held, at = b"", 0
    for chunk, data in chunks:
        held, at = held + data, chunk.at
        if end := max(frame_ends(held, Framing.EVENTS), default=0):
            yield Chunk(end, at), held[:end]
            held = held[end:]
    if held:
        yield Chunk(len(held), at), held
