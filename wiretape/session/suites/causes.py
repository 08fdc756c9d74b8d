"""Why a test missed, in terms that other tests which missed for the same reason share."""

import hashlib
from typing import NamedTuple

from wiretape_debugger.diffing.lines import ChangedLine, changed_lines, place_of
from wiretape_protocols.printable import printable
from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_store.format.run import Run

_WHOLE_LINE = 120


class SharedCause(NamedTuple):
    """What went wrong, as a heading and an example. Tests are grouped by `key`."""

    key: str
    heading: str
    recorded: str = ""
    received: str = ""


def cause_of(miss: Miss, run: Run) -> SharedCause:
    if miss.cause is not Cause.CHANGED or not miss.differences:
        request = printable(miss.request.partition("?")[0])
        what = {Cause.USED_UP: "is asked more often than it was recorded", Cause.NEVER_RECORDED: "was never recorded"}
        heading = f"{request} {what.get(miss.cause, 'cannot be replayed')}"
        return SharedCause(heading, heading)
    return cause_of_change(miss.differences[0], run, miss.step)


def cause_of_change(found: Difference, run: Run, step: int | None) -> SharedCause:
    place = printable(place_of(found.path, run, step))
    line = next(iter(changed_lines(found) if found.in_text else ()), ChangedLine(found.recorded, found.received))
    # By the words alone, since a template puts each test's own values on the same line.
    key = hashlib.sha256(ascii((place, line.words)).encode()).hexdigest()[:16]
    is_prose = found.in_text and found.path.startswith("$") and " " in (found.recorded + found.received).strip()
    heading = f"this line of {place} changed" if is_prose else f"{place} changed"
    return SharedCause(
        key, heading, *map(printable, Difference("", line.old or "", line.new or "").excerpts(_WHOLE_LINE))
    )
