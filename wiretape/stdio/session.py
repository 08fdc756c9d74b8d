"""The conversation with the real server, which begins only when the tap first needs it."""

import threading
from collections.abc import Callable, Mapping, Sequence

from wiretape.console import say
from wiretape.stdio.events import Exit
from wiretape.stdio.messages import Id, StdioMessage
from wiretape.stdio.process import ServerProcess
from wiretape.stdio.routing import Routes, Stream
from wiretape.stdio.transit import Transit
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire import mcp

_PATIENCE_SECONDS = 5.0


class ServerSession:
    """The real server's process, and what it must be told.

    The process starts at the first `deliver`, which in a replay without a miss never comes. If the run has answered
    the calls that set a server up, they are sent to it first, and its answers to them are dropped.
    """

    def __init__(
        self, words: Sequence[str], environment: Mapping[str, str], bypass: Callable[[bytes | Exit], None]
    ) -> None:
        """`bypass` hands the client an event for which the tap has no stream open."""
        self.to_server = Transit()
        self.to_client = Transit()
        self.routes = Routes()
        self._words, self._environment, self._bypass = words, environment, bypass
        self._process: ServerProcess | None = None
        self._reader = threading.Thread(target=self._run, daemon=True)
        self._delivering = threading.Lock()
        self._state = threading.Condition()
        self._started = self._input_closed = self._warned = False
        self._exit: Exit | None = None
        self._owed: list[StdioMessage] = []
        self._private: Id | None = None
        self._last_stream: Stream | None = None

    def expect(self, message: StdioMessage) -> None:
        """The client has sent this. It may come through the tap, or the run may answer it."""
        self.to_server.sent(message.line)
        if message.method in mcp.SET_UP:
            with self._state:
                self._owed.append(message)

    def deliver(self, message: StdioMessage) -> Stream | None:
        with self._delivering:
            self._catch_up(message)
            with self._state:
                stream = self.routes.open(message)
                if stream and self._exit:
                    stream.events.put(self._exit)
                self._start()
            if self._process:
                self._process.write(message.line)
        self.to_server.arrived(message.line)
        return stream

    def close_input(self) -> None:
        with self._delivering:
            self._input_closed = True
            if self._process:
                self._process.close_input()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def finish(self) -> int:
        """After the client's last line: lets the server end, and its last words through. Returns its status."""
        if not self._process:
            return self._exit.status if self._exit else 0
        status = self._process.end(_PATIENCE_SECONDS)
        self._reader.join(_PATIENCE_SECONDS)
        return status

    def stop(self) -> None:
        self._input_closed = True
        if self._process:
            self._process.end()

    def _start(self) -> None:
        if not self._started:
            self._reader.start()
            self._state.wait_for(lambda: self._started)

    def _catch_up(self, message: StdioMessage) -> None:
        """Tells the server what the run answered in its place. The client has had those answers."""
        with self._state:
            place = self._owed.index(message) if message in self._owed else len(self._owed)
            owed, self._owed = self._owed[:place], self._owed[place + 1 :]
        for earlier in owed:
            with self._state:
                self._private = earlier.id
                self._start()
            if self._process:
                self._process.write(earlier.line)
            with self._state:
                self._state.wait_for(lambda: self._private is None or self._exit)

    def _run(self) -> None:
        with self._state:
            try:
                self._process = ServerProcess(self._words, self._environment)
            except UsageError as error:
                say(str(error))
            self._started = True
            self._state.notify_all()
        status = 2
        if self._process:
            for message in self._process.messages():
                self._pass_on(message)
            status = self._process.end(_PATIENCE_SECONDS)
        # An end that the client asked for is no event: replay would bring it on before the client asks again.
        if not self._input_closed:
            self._pass_on(Exit(status))
        self.to_client.wait(_PATIENCE_SECONDS)

    def _pass_on(self, event: StdioMessage | Exit) -> None:
        with self._state:
            if isinstance(event, Exit):
                self._exit = event
                self._state.notify_all()
            elif self._private is not None and event.answers == self._private:
                self._private = None
                self._state.notify_all()
                return
            stream = self.routes.choose(event)
        if stream is not self._last_stream:
            self.to_client.wait(_PATIENCE_SECONDS)
            self._last_stream = stream
        if stream:
            if isinstance(event, StdioMessage):
                self.to_client.sent(event.line)
            stream.events.put(event)
            return
        if not self._warned:
            self._warned = True
            say("the MCP server was started late, so what it sends between calls reaches the client unrecorded")
        self._bypass(event.line if isinstance(event, StdioMessage) else event)
