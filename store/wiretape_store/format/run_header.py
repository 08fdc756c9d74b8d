"""The first line of a run."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from wiretape_store.format.chain import FORMAT
from wiretape_store.format.facts import Fact
from wiretape_store.format.folders import Folder
from wiretape_store.format.lines import HeaderLine, ParentFields
from wiretape_store.redaction.policy import Policy


@dataclass(frozen=True, slots=True)
class Parent:
    """The run that another was made from."""

    name: str
    id: str
    digest: str

    def to_json(self) -> ParentFields:
        return {"name": self.name, "id": self.id, "digest": self.digest}

    @classmethod
    def from_json(cls, fields: ParentFields | None) -> Self | None:
        return cls(str(fields["name"]), str(fields["id"]), str(fields["digest"])) if fields else None


@dataclass(frozen=True, slots=True)
class RunHeader:
    """What is known of a run when it begins. Made with no arguments, it is that of a new run that starts now."""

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
    facts: tuple[Fact, ...] = ()

    def to_line(self) -> HeaderLine:
        started = self.started.isoformat(timespec="microseconds").replace("+00:00", "Z")
        version = FORMAT if self.redaction.numbers_secrets else 1  # The formats differ only in redaction.
        line: HeaderLine = {"kind": "run", "format": version, "id": self.id, "started": started}
        if self.command:
            line["command"] = list(self.command)
        if self.folder:
            line["folder"] = self.folder
        if self.folders:
            line["folders"] = [(role, size, check) for role, size, check in self.folders]
        if self.facts:
            line["facts"] = [(role, size, check) for role, size, check in self.facts]
        if self.block:
            line["block"] = list(self.block)
        if self.parent:
            line["parent"] = self.parent.to_json()
        if self.forked_from:
            line["forked_from"] = self.forked_from.to_json()
        line["redaction"] = self.redaction.to_json()
        return line

    @classmethod
    def from_line(cls, line: HeaderLine) -> Self:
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
            tuple(Fact(str(role), int(size), str(check)) for role, size, check in line.get("facts", ())),
        )
