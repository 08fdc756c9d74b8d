"""Writing a run."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from wiretape_protocols.limits import Limits
from wiretape_protocols.wire.headers import Headers
from wiretape_store import files
from wiretape_store.format.chain import Line
from wiretape_store.format.header_lists import HeaderPacker
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Redactor
from wiretape_store.redaction.editing import Found
from wiretape_store.redaction.known import KnownValues
from wiretape_store.redaction.ledger import Ledger
from wiretape_store.step import Ending, Origin, Step
from wiretape_store.store import Store
from wiretape_store.writing.body_writer import Tools
from wiretape_store.writing.run_file import RunFile, creating
from wiretape_store.writing.step_writer import Shared, StepWriter


@dataclass(frozen=True, slots=True)
class Written:
    """An account of a finished run."""

    name: str
    steps: int
    unreplayable: tuple[str, ...]
    faults: tuple[str, ...]
    ambiguous: tuple[int, ...]
    redactions: dict[str, int]
    late: tuple[bytes, ...] = field(repr=False)
    """Credentials that may have been written before they were known to be. `rewrite.scrub` sees to them."""
    scrubbed: int = 0


class RunWriter:
    """Takes each exchange as it was on the wire. Nothing gets past it to the disk unredacted."""

    def __init__(
        self,
        store: Store,
        name: str,
        header: RunHeader,
        *,
        overwrite: bool = False,
        limits: Limits | None = None,
        known: KnownValues | None = None,
    ) -> None:
        self.steps = 0
        self._objects = store.objects
        self._open: dict[int, StepWriter] = {}
        self._unreplayable: list[str] = []
        self._faults: list[str] = []
        self._ambiguous: set[int] = set()
        self._ledger = Ledger()
        found: list[Found] = []
        with creating(store, name):
            policy = header.redaction if header.redaction.salt else header.redaction.salted(store.salt(name))
            self._redactor = Redactor(policy, known)
            header = replace(header, command=self._redactor.command(header.command, found), redaction=policy)
            self.header = header
            self.file = RunFile(store, name, header, overwrite=overwrite)
        self._ledger.enter("command", found)
        self._redactor.known.something_written = bool(header.command)
        tools = Tools(store.objects, self._redactor, limits or Limits())
        self._shared = Shared(tools, HeaderPacker(), self._ledger, self._write, self._ended)

    def begin(self, at: int, method: str, url: str, headers: Headers, http: str = "1.1") -> StepWriter:
        self.steps += 1
        step = self._open[self.steps] = StepWriter(self._shared, self.steps, at, method, url, headers, http)
        self._redactor.known.something_written = True
        return step

    def copy(self, step: Step, *, shift: int = 0, origin: Origin | None = None) -> None:
        """Write a step of another run into this one, so many microseconds later than it was there."""
        request = step.request
        copy = self.begin(step.started + shift, request.method, request.url, request.headers, request.http)
        copy.came_from(origin or step.origin)
        copy.copy(step, shift)

    def carry_over(self, run: Run) -> None:
        """Count what was taken out of a run's command and notes, which no step lists."""
        listed = Counter(entry.rule for step in run.steps for entry in step.redactions)
        self._ledger.counts += run.redaction_counts - listed

    def note(self, line: Line) -> None:
        """A line that is not an exchange."""
        found: list[Found] = []
        redacted = self._redactor.fields(line, found)
        self._ledger.enter(line["kind"], found)
        self._write(lambda: redacted)

    def flush(self, begun_before: int) -> None:
        """Write what the steps that are taking a while have gathered."""
        for step in self._open.values():
            if step.started < begun_before:
                step.flush()

    def close(self, at: int, exit_status: int | None = None) -> Written:
        for step in list(self._open.values()):
            step.end(at, Ending.OPEN)
        counts = dict(sorted(self._ledger.counts.items()))
        closing = {"kind": "close", "at": at, "exit": exit_status, "redactions": counts or None}
        self._write(lambda: {key: value for key, value in closing.items() if value is not None})
        with self.file.reporting():
            self.file.commit()
        return replace(self.so_far(), name=self.file.name)

    def so_far(self) -> Written:
        return Written(
            self.file.written_as,
            self.steps,
            tuple(self._unreplayable),
            tuple(self._faults),
            tuple(sorted(self._ambiguous)),
            dict(sorted(self._ledger.counts.items())),
            tuple(self._redactor.known.late) if self._redactor.policy.level else (),
        )

    def _write(self, make_line: Callable[[], Line | None]) -> None:
        # The lock keeps an object from being deleted as unused before the line that uses it is there.
        with self.file.reporting(), files.locked(self._objects.folder, exclusive=False):
            if line := make_line():
                self._objects.sync()
                self.file.append(line)

    def _ended(self, step: StepWriter) -> None:
        del self._open[step.number]
        if step.twin:
            self._ambiguous |= {step.twin, step.number}
        if step.fault:
            self._faults.append(f"step {step.number} ({step.label}): {step.fault}")
        if step.unreplayable:
            self._unreplayable.append(f"step {step.number} ({step.label}): {step.unreplayable}")
