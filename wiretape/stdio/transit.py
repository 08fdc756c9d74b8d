"""Keeping a pipe's order over connections that have none."""

import threading


class Transit:
    """The lines that one end of the bridge has sent to the tap and the other has not yet passed on."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._changed = threading.Condition()

    def sent(self, line: bytes) -> None:
        with self._changed:
            self._lines.append(line)

    def arrived(self, line: bytes) -> None:
        with self._changed:
            if line in self._lines:
                self._lines.remove(line)
                self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Gives up on what takes longer: a line out of order is better than a pipe that has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lines, seconds)
            self._lines.clear()
