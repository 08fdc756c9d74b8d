"""The first line of a run."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from wiretape_store.chain import FORMAT, Line
from wiretape_store.folders import Folder
from wiretape_store.redaction.policy import Policy


@dataclass(frozen=True, slots=True)
class Parent:
    """The run that another was made from."""

    name: str
    id: str
    digest: str


@dataclass(frozen=True, slots=True)
class RunHeader:
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    command: tuple[str, ...] = ()
    folder: str = ""
    """Where the command ran, relative to the store."""
    block: tuple[str, ...] = ()
    folders: tuple[Folder, ...] = ()
    parent: Parent | None = None
    redaction: Policy = field(default_factory=Policy)

    def to_line(self) -> Line:
        parent = self.parent
        optional = {
            "command": self.command,
            "folder": self.folder,
            "folders": [list(folder) for folder in self.folders],
            "block": self.block,
            "parent": parent and {"name": parent.name, "id": parent.id, "digest": parent.digest},
            "redaction": self.redaction.to_json(),
        }
        started = self.started.isoformat(timespec="microseconds").replace("+00:00", "Z")
        line = {"kind": "run", "format": FORMAT, "id": self.id, "started": started}
        return line | {key: value for key, value in optional.items() if value}

    @classmethod
    def from_line(cls, line: Line) -> Self:
        parent = line.get("parent")
        return cls(
            str(line["id"]),
            datetime.fromisoformat(line["started"]).astimezone(UTC),
            tuple(map(str, line.get("command", ()))),
            str(line.get("folder", "")),
            tuple(map(str, line.get("block", ()))),
            tuple(Folder(str(role), int(size), str(check)) for role, size, check in line.get("folders", ())),
            parent and Parent(parent["name"], parent["id"], parent["digest"]),
            Policy.from_json(line.get("redaction", {})),
        )
