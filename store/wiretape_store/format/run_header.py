"""The first line of a run."""

import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Self

from wiretape_store.format.chain import FORMAT, Line
from wiretape_store.format.folders import Folder
from wiretape_store.redaction.policy import Policy


@dataclass(frozen=True, slots=True)
class Parent:
    """The run that another was made from."""

    name: str
    id: str
    digest: str

    @classmethod
    def from_json(cls, fields: Line | None) -> Self | None:
        return cls(str(fields["name"]), str(fields["id"]), str(fields["digest"])) if fields else None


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
    forked_from: Parent | None = None
    """A fork's parent. It stays when a later version of the fork has the fork itself as its parent."""

    def to_line(self) -> Line:
        optional = {
            "command": self.command,
            "folder": self.folder,
            "folders": [list(folder) for folder in self.folders],
            "block": self.block,
            "parent": self.parent and asdict(self.parent),
            "forked_from": self.forked_from and asdict(self.forked_from),
            "redaction": self.redaction.to_json(),
        }
        started = self.started.isoformat(timespec="microseconds").replace("+00:00", "Z")
        line = {"kind": "run", "format": FORMAT, "id": self.id, "started": started}
        return line | {key: value for key, value in optional.items() if value}

    @classmethod
    def from_line(cls, line: Line) -> Self:
        return cls(
            str(line["id"]),
            datetime.fromisoformat(line["started"]).astimezone(UTC),
            tuple(map(str, line.get("command", ()))),
            str(line.get("folder", "")),
            tuple(map(str, line.get("block", ()))),
            tuple(Folder(str(role), int(size), str(check)) for role, size, check in line.get("folders", ())),
            Parent.from_json(line.get("parent")),
            Policy.from_json(line.get("redaction", {})),
            Parent.from_json(line.get("forked_from")),
        )
