"""Writing a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from wiretape_store import files
from wiretape_store.chain import Line
from wiretape_store.headers import HeaderPacker, Headers
from wiretape_store.limits import Limits
from wiretape_store.packing import Packer
from wiretape_store.redaction import Redactor
from wiretape_store.run_file import RunFile
from wiretape_store.run_header import RunHeader
from wiretape_store.step import Body, Ending, Origin, Step
from wiretape_store.step_writer import Shared, StepWriter
from wiretape_store.store import Store


@dataclass(frozen=True, slots=True)
class Written:
    """An account of a finished run."""

    name: str
    steps: int
    unreplayable: tuple[str, ...]
    faults: tuple[str, ...]


class RunWriter:
    """Takes each exchange as it was on the wire. Nothing gets past it to the disk unredacted."""

    def __init__(
        self, store: Store, name: str, header: RunHeader, *, overwrite: bool = False, limits: Limits | None = None
    ) -> None:
        self.steps = 0
        self._objects = store.objects
        self._redactor = Redactor()
        self._open: dict[int, StepWriter] = {}
        self._unreplayable: list[str] = []
        self._faults: list[str] = []
        self._shared = Shared(
            Packer(store.objects), HeaderPacker(), self._redactor, limits or Limits(), self._write, self._ended
        )
        command = tuple(word.encode(errors="backslashreplace").decode() for word in header.command)
        self.header = replace(header, command=self._redactor.command(command))
        self.file = RunFile(store, name, self.header, overwrite=overwrite)

    def begin(self, at: int, method: str, url: str, headers: Headers, http: str = "1.1") -> StepWriter:
        self.steps += 1
        step = self._open[self.steps] = StepWriter(self._shared, self.steps, at, method, url, headers, http)
        return step

    def copy(self, step: Step, *, shift: int = 0, origin: Origin | None = None) -> None:
        """Write a step of another run into this one, so many microseconds later than it was there."""
        request, response = step.request, step.response
        copy = self.begin(step.started + shift, request.method, request.url, request.headers, request.http)
        copy.came_from(origin or step.origin)
        copy.unreplayable = step.unreplayable
        _copy_body(copy, "request", request.body, shift)
        if request.ended is not None:
            copy.end_request(request.ended + shift)
        if response:
            copy.respond(response.started + shift, response.status, response.reason, response.headers)
            _copy_body(copy, "response", response.body, shift)
        copy.end(step.last_seen + shift, step.ending, step.error, response.trailers if response else ())

    def note(self, kind: str, at: int, fields: dict[str, Any]) -> None:
        self._write(lambda: {"kind": kind, "at": at} | fields)

    def flush(self, begun_before: int) -> None:
        """Write what the steps that are taking a while have gathered."""
        for step in self._open.values():
            if step.started < begun_before:
                step.flush()

    def close(self, at: int, exit_status: int | None = None) -> Written:
        for step in list(self._open.values()):
            step.end(at, Ending.OPEN)
        self.note("close", at, {} if exit_status is None else {"exit": exit_status})
        with self.file.reporting():
            self.file.commit()
        return Written(self.file.name, self.steps, tuple(self._unreplayable), tuple(self._faults))

    def _write(self, make_line: Callable[[], Line | None]) -> None:
        # The lock keeps an object from being deleted as unused before the line that uses it is there.
        with self.file.reporting(), files.locked(self._objects.folder, exclusive=False):
            if line := make_line():
                self._objects.sync()
                self.file.append(line)

    def _ended(self, step: StepWriter) -> None:
        del self._open[step.number]
        if step.fault:
            self._faults.append(f"step {step.number} ({step.label}): {step.fault}")
        if step.unreplayable:
            self._unreplayable.append(f"step {step.number} ({step.label}): {step.unreplayable}")


def _copy_body(copy: StepWriter, side: str, body: Body, shift: int) -> None:
    if body.decoded:
        copy.data_is_decoded(side)
    for chunk, data in body.by_chunk():
        copy.data(chunk.at + shift, side, data, chunk.frame)
