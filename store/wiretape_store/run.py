"""Reading a run file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any

from wiretape_store.chain import Chain, Line
from wiretape_store.errors import Damage, NewerFormat, UsageError
from wiretape_store.headers import HeaderUnpacker
from wiretape_store.objects import Objects
from wiretape_store.pieces import Bodies
from wiretape_store.printable import counted
from wiretape_store.redaction.policy import TAG_KEY_VARIABLE, tag_key
from wiretape_store.redaction.shapes import SECRET_RULES
from wiretape_store.run_header import RunHeader
from wiretape_store.step import Body, Chunk, Ending, Frame, Origin, Redaction, Request, Response, Step

_EMPTY = sha256().hexdigest()
_STEP_KINDS = frozenset({"step", "begin", "data", "end"})


@dataclass(frozen=True, slots=True)
class Closing:
    """What is known only once a run has ended."""

    at: int
    exit_status: int | None
    redactions: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    name: str
    header: RunHeader
    steps: tuple[Step, ...]
    notes: tuple[Line, ...]
    """The lines that are not exchanges, as written. Kinds that this release does not know are among them."""
    closing: Closing | None
    """None while the run is being recorded, and for good if its recorder died."""
    digest: str
    objects: frozenset[str]

    @property
    def duration(self) -> int:
        return self.closing.at if self.closing else max((step.last_seen for step in self.steps), default=0)

    @property
    def redaction_counts(self) -> Counter[str]:
        if self.closing:
            return Counter(self.closing.redactions)
        return Counter(entry.rule for step in self.steps for entry in step.redactions)

    @property
    def has_tags(self) -> bool:
        return any(rule not in SECRET_RULES for rule in self.redaction_counts)

    def require_tag_key(self) -> None:
        """Without the key that its tags were made with, no request that holds such a value could match."""
        policy = self.header.redaction
        if policy.key_check and policy.key_check != policy.check_of(tag_key()) and self.has_tags:
            now = "has another value" if tag_key() else "is not set"
            raise UsageError(f'run "{self.name}" was recorded with a secret in {TAG_KEY_VARIABLE}, which now {now}')

    def step(self, number: int) -> Step:
        for step in self.steps:
            if step.number == number:
                return step
        raise UsageError(f'run "{self.name}" has no step {number}: it has {counted(len(self.steps), "step")}')

    def notes_of(self, kind: str) -> list[Line]:
        return [note for note in self.notes if note["kind"] == kind]


def read_run(name: str, file: Iterable[bytes], objects: Objects, where: str) -> Run:
    chain = Chain()
    reader = _Reader(Bodies(objects, where))
    place = "line 1"
    try:
        for number, line in chain.read(file, where):
            place = f"line {number}"
            if not reader.take(line):
                raise NewerFormat(f"{where} needs a newer wiretape: {place} is of the kind {line['kind']!r}")
        if reader.header is None:
            raise Damage(f"{where} is damaged: it has no header")
        steps = []
        for number in sorted(reader.steps):
            place = f"step {number}"
            steps.append(reader.step(number))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Damage(f"{where} is damaged at {place}: {detail}") from None
    return Run(
        name,
        reader.header,
        tuple(steps),
        tuple(reader.notes),
        reader.closing,
        chain.digest,
        frozenset(reader.bodies.objects_used),
    )


class _Reader:
    """Folds lines into steps: within a step, a later line adds to lists and sets everything else."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self.header: RunHeader | None = None
        self.steps: dict[int, Line] = {}
        self.notes: list[Line] = []
        self.closing: Closing | None = None
        self._headers = HeaderUnpacker()
        self._ambiguous: set[int] = set()

    def take(self, line: Line) -> bool:
        """False for a line that must be understood and is not."""
        kind = line["kind"]
        if self.closing:
            raise ValueError("it follows the line that closed the run")
        if self.header is None:
            self.header = RunHeader.from_line(line)
        elif kind in _STEP_KINDS:
            self._take_step(line)
        elif kind == "close":
            self.closing = Closing(int(line["at"]), line.get("exit"), dict(line.get("redactions", {})))
        elif line.get("required"):
            return False
        else:
            self.notes.append(line)
        return True

    def _take_step(self, line: Line) -> None:
        number = line["step"]
        if number < 1 or (line["kind"] in ("step", "begin")) == (number in self.steps):
            raise ValueError(f"step {number} does not begin exactly once")
        known = self.steps.setdefault(number, {})
        for side, body in (("request", number), ("response", -number)):
            if (part := line.pop(side, None)) is None:
                continue
            for key in ("headers", "trailers"):
                if key in part:
                    part[key] = self._headers.unpack(part[key])
            if "body" in part:
                self.bodies.extend(body, part.pop("body"))
            if side in known:
                known[side].setdefault("chunks", []).extend(part.pop("chunks", ()))
                known[side].update(part)
            else:
                known[side] = part
        if "redactions" in line:
            known.setdefault("redactions", []).extend(line.pop("redactions"))
        if "ambiguous" in line:
            self._ambiguous.update([number, *line["ambiguous"]])
        known.update(line)

    def step(self, number: int) -> Step:
        line = self.steps[number]
        started, asked, answered = int(line["at"]), line["request"], line.get("response")
        request = Request(
            str(asked["method"]),
            str(asked["url"]),
            asked["headers"],
            self._body(number, asked, started),
            started + asked["took"] if "took" in asked else None,
            asked.get("http", "1.1"),
        )
        response = answered and Response(
            int(answered["status"]),
            str(answered.get("reason", "")),
            answered["headers"],
            self._body(-number, answered, started),
            started + answered["after"],
            answered.get("trailers", ()),
        )
        return Step(
            number,
            request,
            response,
            started,
            started + line["took"] if "took" in line else None,
            Ending(line.get("ending", Ending.OPEN)),
            line.get("error", ""),
            Origin(line.get("origin", Origin.LIVE)),
            line.get("unreplayable", ""),
            number in self._ambiguous,
            tuple(Redaction(str(rule), str(place)) for rule, place in line.get("redactions", ())),
        )

    def _body(self, body: int, part: dict[str, Any], at: int) -> Body:
        size = self.bodies.size(body)
        chunks = []
        for length, gap, *frame in part.get("chunks", ()):
            at += gap
            chunks.append(Chunk(length, at, Frame(frame[0]) if frame else None))
        if chunks and (sum(chunk.size for chunk in chunks) != size or min(chunks).size < 0):
            raise ValueError("its chunks do not add up to its body")
        digest = part.get("sha256") if size else _EMPTY
        blocks = partial(self.bodies.blocks, body, digest)
        decoded, redacted = part.get("decoded", False), part.get("redacted", False)
        return Body(size, digest, tuple(chunks), blocks, decoded, redacted, partial(self.bodies.part, body))
