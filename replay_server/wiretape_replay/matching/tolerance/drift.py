"""The levels of tolerance, and the differences that they let through."""

from enum import StrEnum
from typing import NamedTuple


class Tolerance(StrEnum):
    """How much a match disregards beyond its rules. Each level includes the one before."""

    NONE = "none"
    NOISE = "noise"
    TOOLS = "tools"


class DriftKind(StrEnum):
    """What a tolerated difference is, in the order in which a summary lists them."""

    TOOL_RESULT = "tool result"
    """Any other difference in a tool's result. It is not noise, and only `tools` lets it through."""
    UNCOMPARED = "left out of match_on"
    """A difference in a body or a query, which a suite that was written for vcrpy has asked not to compare."""
    DAY = "day"
    TIME_ZONE = "time zone"
    FOLDER = "folder"
    USER = "user"
    HOST = "host"
    SYSTEM = "system release"
    AGENT_ID = "agent's own id"
    DURATION = "duration"
    TIMESTAMP = "timestamp"
    FILE_DETAILS = "ls -l column"
    ADDRESS = "address"
    PROCESS_ID = "process id"
    TEMPORARY_NAME = "temporary name"
    COMMIT = "commit hash"
    FRESH_ID = "fresh id"
    ORDER = "listing order"


class Drift(NamedTuple):
    """One difference that was tolerated."""

    kind: DriftKind
    recorded: str
    received: str


class DriftEntry(NamedTuple):
    """A drift, and where a replay first met it."""

    kind: DriftKind
    run: str
    step: int
    path: str
    recorded: str
    received: str


class Stretch(NamedTuple):
    """What explains a place at which two texts part: a span of each, which holds that place or ends at it."""

    kind: DriftKind
    recorded: tuple[int, int]
    received: tuple[int, int]
    echoes: bool = False
    """The two values become a pair: from now on each stands for the other everywhere, and answers get today's."""
