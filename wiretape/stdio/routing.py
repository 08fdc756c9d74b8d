"""Which open call each of the server's messages travels in."""

from dataclasses import dataclass, field
from queue import SimpleQueue

from wiretape.stdio.events import Exit
from wiretape.stdio.messages import Id, StdioMessage


@dataclass(eq=False, slots=True)
class Stream:
    """The answer to one request, or with no request, the stream for messages that belong to no call."""

    request: StdioMessage | None = None
    events: SimpleQueue[StdioMessage | Exit] = field(default_factory=SimpleQueue)
    cancelled: bool = False

    def ends_with(self, event: StdioMessage | Exit) -> bool:
        return isinstance(event, Exit) or (self.request is not None and event.answers == self.request.id)


class Routes:
    """The open streams. `open` starts one for a request, and `choose` picks the one for a line of the server's."""

    def __init__(self) -> None:
        self.standing: Stream | None = None
        self._calls: list[Stream] = []

    def open(self, message: StdioMessage) -> Stream | None:
        """For each message to the server. Only a request has an answer."""
        if cancelled := self._call(message.cancels):
            # It stays open: a late answer belongs in its own step, where replay rewrites its id.
            cancelled.cancelled = True
        if not message.is_request:
            return None
        self._calls.append(stream := Stream(message))
        return stream

    def choose(self, event: StdioMessage | Exit) -> Stream | None:
        if isinstance(event, StdioMessage):
            if call := self._call(event.answers):
                self._calls.remove(call)
                return call
            if call := self._call(event.subscription) or self._reported_on(event):
                return call
        # stdio does not say which call a log line or a question is part of. In any call that is under way it
        # keeps its place before that call's answer, and the newest is the likeliest cause.
        return next((call for call in reversed(self._calls) if _under_way(call)), self.standing)

    def _call(self, request: Id | None) -> Stream | None:
        return next((call for call in self._calls if call.request and call.request.id == request), None)

    def _reported_on(self, message: StdioMessage) -> Stream | None:
        if message.is_request or (token := message.progress_token) is None:
            return None
        return next((call for call in self._calls if call.request and call.request.progress_token == token), None)


def _under_way(call: Stream) -> bool:
    return not call.cancelled and not (call.request and call.request.is_endless)
