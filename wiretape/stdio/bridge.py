"""The bridge's life: from the client's first line to the server's end."""

import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from queue import SimpleQueue

from wiretape.console import say
from wiretape.stdio.back import Back
from wiretape.stdio.events import Exit
from wiretape.stdio.front import Front
from wiretape.stdio.messages import read_messages, write_line
from wiretape.stdio.naming import ServerTarget
from wiretape.stdio.session import ServerSession

# After the client's last line. A call that the recorded server never answered is not answered in replay either.
_LAST_ANSWER_SECONDS = 5.0


class Bridge:
    """Stands in for a stdio MCP server: joins a `Front`, a `Back` and a `ServerSession`. Call `run` once."""

    def __init__(self, url: str, target: ServerTarget, words: Sequence[str], environment: Mapping[str, str]) -> None:
        self._outcomes: SimpleQueue[int | BaseException] = SimpleQueue()
        self._writing = threading.Lock()
        self._session = ServerSession(words, environment, self._emit)
        self._back = Back(self._session)
        self._front = Front(url, target, self._back.ticket, self._session, self._emit, self._outcomes.put)

    def run(self) -> int:
        """Returns the exit status."""
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if (number := getattr(signal, name, None)) and signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda number, _: self._outcomes.put(128 + number))
        threading.Thread(target=self._attend, daemon=True).start()
        outcome = self._outcomes.get()
        self._front.hang_up()
        self._back.see_off()
        self._session.stop()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _attend(self) -> None:
        front, session = self._front, self._session
        try:
            front.listen()
            for message in read_messages(sys.stdin.fileno()):
                front.send(message)
            if not session.routes.standing:  # The run is answering, and a miss may be on its way to the server.
                front.answered(_LAST_ANSWER_SECONDS)
            session.close_input()
            while session.is_running and not front.answered(0.02):
                pass
            self._outcomes.put(session.finish())
        except Exception as error:
            self._outcomes.put(error)

    def _emit(self, event: bytes | Exit) -> None:
        with self._writing:
            if isinstance(event, Exit):
                if event.status:
                    say(f"the MCP server ended with status {event.status}")
                self._outcomes.put(event.status)
                return
            try:
                write_line(sys.stdout.fileno(), event)
            except OSError:  # The client has gone.
                self._outcomes.put(0)
