"""The unit of every workload."""

import json
from dataclasses import dataclass

type Headers = tuple[tuple[str, str], ...]

JSON: Headers = (("Content-Type", "application/json"),)


@dataclass(frozen=True)
class Call:
    path: str
    body: bytes
    chunks: tuple[bytes, ...]
    """The answer. More than one chunk makes it a stream."""
    headers: Headers = JSON
    answer_headers: Headers = JSON

    @property
    def answer(self) -> bytes:
        return b"".join(self.chunks)


def as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
