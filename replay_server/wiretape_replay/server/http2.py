"""HTTP/2 on the replay server, gRPC included."""

import asyncio
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire import grpc
from wiretape_protocols.wire.encodings import Decoder, Undecodable, codings
from wiretape_protocols.wire.headers import Headers, from_wire, head_size, header
from wiretape_protocols.wire.urls import Url, target_text
from wiretape_replay.matching.transcript import TwoWayMessage, whole_messages
from wiretape_replay.playback.delivery import report_damage, respond
from wiretape_replay.playback.play import Reply
from wiretape_replay.playback.two_way import replay_two_way
from wiretape_replay.server.connection import Connection
from wiretape_replay.server.dispatch import Dispatcher
from wiretape_replay.tap import answers
from wiretape_replay.tap.answers import Answer
from wiretape_replay.tap.request import BadRequest, Head, head_too_large, too_large
from wiretape_replay.tap.routing import Route
from wiretape_store.errors import Damage
from wiretape_store.step import Ending, Frame

_WINDOW = 4 * MIB
_MAX_STREAMS = 4096


class Http2:
    """Reads an HTTP/2 connection, and serves each of its streams in a task of its own."""

    def __init__(self, connection: Connection, dispatcher: Dispatcher, through: Url | None) -> None:
        self.connection = connection
        self.dispatcher = dispatcher
        self.through = through
        self.h2 = H2Connection(H2Configuration(client_side=False, validate_outbound_headers=False))
        self.window_opened = asyncio.Event()
        self._streams: dict[int, _Http2Stream] = {}
        # Well past the limit, so that a request just over it gets an answer that says so.
        longest_head = 4 * dispatcher.context.settings.limits.head
        self.h2.decoder.max_header_list_size = longest_head
        settings = self.h2.local_settings
        settings[SettingCodes.MAX_CONCURRENT_STREAMS] = _MAX_STREAMS
        settings[SettingCodes.MAX_HEADER_LIST_SIZE] = longest_head
        settings[SettingCodes.INITIAL_WINDOW_SIZE] = MIB
        settings.acknowledge()
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(_WINDOW)

    def receive(self, data: bytes) -> None:
        try:
            happened = self.h2.receive_data(data)
        except (H2Error, ValueError):
            self.flush()
            self.connection.close()
            return
        for event in happened:
            match event:
                case events.RequestReceived():
                    self._streams[event.stream_id] = _Http2Stream(self, event.stream_id, from_wire(event.headers))
                case events.DataReceived():
                    if stream := self._streams.get(event.stream_id):
                        stream.incoming.put_nowait(event.data)
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                case events.StreamEnded() if event.stream_id in self._streams:
                    self._streams[event.stream_id].incoming.put_nowait(None)
                case events.StreamReset() if event.stream_id in self._streams:
                    self._streams[event.stream_id].task.cancel()
                case events.WindowUpdated() | events.RemoteSettingsChanged():
                    self.window_opened.set()
                    self.window_opened = asyncio.Event()
        self.flush()

    def lost(self) -> None:
        for stream in self._streams.values():
            stream.task.cancel()

    def flush(self) -> None:
        if data := self.h2.data_to_send():
            self.connection.write(data)

    def start(self, number: int, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        def done(task: asyncio.Task[None]) -> None:
            del self._streams[number]
            with suppress(H2Error):  # Whatever the client has yet to send is of no use now.
                self.h2.reset_stream(number, ErrorCodes.NO_ERROR)
            self.flush()
            if not task.cancelled() and not isinstance(task.exception(), H2Error):
                task.result()

        task = asyncio.get_running_loop().create_task(work)
        task.add_done_callback(done)
        return task


class _Http2Stream:
    """One request, and the `ResponseWriter` for its answer."""

    def __init__(self, owner: Http2, number: int, fields: Headers) -> None:
        self.incoming: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._owner = owner
        self._h2 = owner.h2
        self._number = number
        self._fields = fields
        self._head: Head | None = None
        self._started = self._ended = False
        self._answer: Answer | None = None
        self._decoder = Decoder(codings(fields))
        self._messages: list[bytes] = []
        self._partial = b""
        self.task = owner.start(number, self._serve())

    async def _serve(self) -> None:
        context = self._owner.dispatcher.context
        try:
            await self._play()
        except BadRequest as error:
            self.answer(context.answer_bad_request(error, self._head))
        except Damage as damage:  # Telling a conversation from a call reads the steps of a long run.
            self.answer(report_damage(self._owner.dispatcher.player, damage))
        if answer := self._answer:
            if self._head and self._head.is_grpc:
                answer = answers.for_grpc(answer)
            if self._started:
                self.finish(answer.headers[1:])
            else:
                empty = not answer.body or header(self._fields, ":method") == "HEAD"
                self.start(Reply(answer.status, "", answer.headers, None, (), headers_only=empty))
                await self.send(b"" if empty else answer.body)
                self.finish(())
            # httpx reads no answer, and heeds no reset, until it has been let send its whole request.
            while not (self._head and self._head.is_grpc) and self._is_open():
                await self.incoming.get()

    def _is_open(self) -> bool:
        stream = self._h2.streams.get(self._number)
        return stream is not None and stream.open

    async def _play(self) -> None:
        dispatcher, fields = self._owner.dispatcher, self._fields
        context = dispatcher.context
        limits = context.settings.limits
        target = target_text(header(fields, ":path").encode("latin-1"))
        headers = tuple(pair for pair in fields if not pair[0].startswith(":"))
        head = self._head = dispatcher.admit(
            header(fields, ":method"), target, headers, self._owner.through, header(fields, ":authority")
        )
        if head_size(headers) > limits.head:
            raise head_too_large(limits.head)
        if dispatcher.route(head) is Route.PASS:
            raise BadRequest("a host that is let through needs HTTP/1.1 or a CONNECT of its own", 501)
        if talk := dispatcher.conversation(head):
            return await replay_two_way(dispatcher.player, talk, self)
        length = header(headers, "content-length")
        if length.isdecimal() and int(length) > limits.body:
            raise too_large(limits.body)
        if header(headers, "expect").lower() == "100-continue":
            self._h2.send_headers(self._number, [(":status", "100")])
            self._owner.flush()
        collector = context.collector(head)
        while (data := await self.incoming.get()) is not None:
            collector.feed(data)
        request = collector.finish()
        if isinstance(routed := dispatcher.dispatch(request), Answer | Awaitable):
            return self.answer(routed if isinstance(routed, Answer) else await routed)
        return await respond(dispatcher.player, request, routed, self)

    async def receive(self) -> TwoWayMessage:
        limit = self._owner.dispatcher.context.settings.limits.body
        while not self._messages:
            if (data := await self.incoming.get()) is None:
                return TwoWayMessage(Frame.CLOSE, b"")
            try:
                for plain in self._decoder.feed(data):
                    whole, self._partial = whole_messages(self._partial + plain)
                    self._messages += whole
                    if grpc.frame_size(self._partial) - grpc.PREFIX > limit:
                        raise too_large(limit)
            except Undecodable as error:
                raise BadRequest(f"a message cannot be decoded: {error}") from None
        return TwoWayMessage(Frame.BINARY, self._messages.pop(0))

    async def say(self, message: TwoWayMessage) -> None:
        await self.send(message.data)

    def answer(self, answer: Answer) -> None:
        self._answer = answer

    def start(self, reply: Reply) -> None:
        self._started, self._ended = True, reply.headers_only
        self._h2.send_headers(self._number, _on_the_wire(((":status", str(reply.status)), *reply.headers)), self._ended)
        self._owner.flush()

    async def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            await self._owner.connection.drain()
            if (room := min(self._h2.local_flow_control_window(self._number), self._h2.max_outbound_frame_size)) <= 0:
                await self._owner.window_opened.wait()
                continue
            self._h2.send_data(self._number, bytes(rest[:room]))
            self._owner.flush()
            rest = rest[room:]

    def finish(self, trailers: Headers) -> None:
        if self._ended:
            return
        self._ended = True
        if trailers:
            self._h2.send_headers(self._number, _on_the_wire(trailers), end_stream=True)
        else:
            self._h2.end_stream(self._number)
        self._owner.flush()

    async def fail(self, ending: Ending) -> None:
        if self._started:  # Some clients drop data that reaches them together with the reset.
            await asyncio.sleep(0.02)
        self._h2.reset_stream(self._number, ErrorCodes.INTERNAL_ERROR)
        self._owner.flush()


def _on_the_wire(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode(), value.encode("latin-1")) for name, value in headers]
