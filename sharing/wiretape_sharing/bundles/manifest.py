"""A bundle's first member, which lists all the others."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import orjson

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_sharing.signing.statement import Signature
from wiretape_store.errors import NewerFormat
from wiretape_store.format import names
from wiretape_store.sidecars.run_rules import RunRules

FORMAT = 1
MEMBER = "manifest.json"

_DIGEST = regex(r"[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class ManifestEntry:
    """What the manifest says of one run."""

    name: str
    digest: str
    rules: RunRules
    signature: Signature | None = None

    @property
    def member(self) -> str:
        return "runs/" + names.to_path(self.name)

    def to_json(self) -> dict[str, Any]:
        signature = {"signature": asdict(self.signature)} if self.signature else {}
        return {"name": self.name, "digest": self.digest, "rules": self.rules.to_json()} | signature

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        match fields:
            case {"name": str(name), "digest": str(digest)} if name != names.LAST and _DIGEST.fullmatch(digest):
                try:
                    names.to_path(name)
                except UsageError as error:
                    raise ValueError(str(error)) from None
                signature = Signature.from_json(fields["signature"]) if "signature" in fields else None
                return cls(name, digest, RunRules.from_json(fields.get("rules", {})), signature)
        raise ValueError("a run needs a name and a digest")


@dataclass(frozen=True, slots=True)
class Manifest:
    """The runs and objects of a bundle. A member that it does not list is refused."""

    runs: tuple[ManifestEntry, ...]
    objects: tuple[str, ...]

    def to_bytes(self) -> bytes:
        fields = {"format": FORMAT, "runs": [entry.to_json() for entry in self.runs], "objects": self.objects}
        return orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    @classmethod
    def from_json(cls, fields: Any, where: str) -> Self:
        """Raises ValueError."""
        match fields:
            case {"format": int(version)} if version > FORMAT:
                raise NewerFormat(
                    f"{where} has format version {version}, and this wiretape reads up to {FORMAT}. Upgrade wiretape"
                )
            case {"format": 1, "runs": [_, *_] as runs, "objects": list(objects)}:
                entries = tuple(map(ManifestEntry.from_json, runs))
                if not all(isinstance(digest, str) and _DIGEST.fullmatch(digest) for digest in objects):
                    raise ValueError("an object is named by its SHA-256")
                if len({entry.name for entry in entries}) < len(entries) or len(set(objects)) < len(objects):
                    raise ValueError("it lists a run or an object twice")
                return cls(entries, tuple(objects))
        raise ValueError("it needs a format, runs and objects")


def object_member(digest: str) -> str:
    return f"objects/{digest}.zst"
