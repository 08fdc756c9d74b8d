"""A place in a parsed file. It gives its value as the type that is asked for, or says where it is wrong."""

import base64
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wiretape_protocols.wire.headers import Headers
from wiretape_sharing.formats.errors import Unreadable

_LONGEST_SECONDS = 10**10
_LONG_LIST = 1000


@dataclass(frozen=True, slots=True)
class Node:
    """A value in a parsed file, with its JSONPath. Index it to go down, where a missing key reads as null."""

    value: Any
    place: str = "$"

    def __getitem__(self, key: str) -> "Node":
        return Node(self._mapping().get(key), f"{self.place}.{key}")

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    @property
    def absent(self) -> bool:
        return self.value is None

    def wrong(self, expected: str) -> Unreadable:
        return Unreadable(f"{self.place} is {'missing' if self.absent else 'not ' + expected}")

    def required(self) -> "Node":
        if self.absent:
            raise self.wrong("")
        return self

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list | None):
            raise self.wrong("a list")
        return [Node(item, f"{self.place}[{index}]") for index, item in enumerate(self.value or ())]

    def each[T](self, read: "Callable[[Node], T]") -> list[T]:
        """Read every item. The last of a long list is tried first, since that is where a file is most often spoilt."""
        if not isinstance(self.value, list) or len(self.value) < _LONG_LIST:
            return list(map(read, self.items()))
        read(self.item(len(self.value) - 1))
        return [read(self.item(index)) for index in range(len(self.value))]

    def item(self, index: int) -> "Node":
        """Null if the list is shorter."""
        if not isinstance(self.value, list | None):
            raise self.wrong("a list")
        return Node(self.value[index] if self.value and index < len(self.value) else None, f"{self.place}[{index}]")

    def text(self) -> str:
        return self.data().decode(errors="replace")

    def data(self, charset: str = "") -> bytes:
        if isinstance(self.value, bytes | None):
            return self.value or b""
        if isinstance(self.value, list | dict):
            raise self.wrong("text")
        text = str(self.value).lower() if isinstance(self.value, bool) else str(self.value)
        try:
            return text.encode(charset or "utf-8")
        except (LookupError, ValueError):
            return text.encode(errors="surrogatepass")

    def base64(self) -> bytes:
        try:
            digits = b"".join(self.data().split())
            return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
        except ValueError:
            raise self.wrong("base64") from None

    def number(self) -> float:
        try:
            if math.isfinite(number := float(self.text() or 0)):
                return number
        except ValueError:
            pass
        raise self.wrong("a number")

    def microseconds(self, unit: int) -> int:
        """A time in units of so many microseconds. A negative one stands for unknown."""
        if (time := self.number() * unit) > _LONGEST_SECONDS * 1e6:
            raise self.wrong("a time")
        return round(max(time, 0))

    def status(self) -> int:
        if (number := self.number()) not in range(100, 1000):
            raise self.wrong("an HTTP status")
        return int(number)

    def header_text(self) -> str:
        if isinstance(self.value, str) and max(self.value, default="") <= "\xff":
            return str(self.value)
        return self.data().decode("latin-1")

    def header_table(self) -> Headers:
        """Names, each with a value or a list of values."""
        return tuple(self._header_table()) if self.value else ()

    def header_pairs(self) -> Headers:
        return tuple((name.header_text(), value.header_text()) for name, value in (x.first(2) for x in self.items()))

    def first(self, size: int) -> list["Node"]:
        if len(items := self.items()) < size:
            raise self.wrong(f"a list of {size}")
        return items[:size]

    def _header_table(self) -> Iterator[tuple[str, str]]:
        for name in self._mapping():
            values = self[name]
            for value in values.items() if isinstance(values.value, list) else [values]:
                if not value.absent:
                    yield Node(name).header_text(), value.header_text()

    def _mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            raise self.wrong("a mapping")
        return self.value or {}
