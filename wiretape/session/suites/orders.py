"""The JSON bodies of the control API, read field by field."""

from typing import Any

from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json


class Order:
    """A JSON object from a client. A field that is absent or null has its default, and a wrong one is named."""

    def __init__(self, fields: object, *known: str, what: str = "the body") -> None:
        if not isinstance(fields, dict) or fields.keys() - set(known):
            raise UsageError(f"{what} is a JSON object, whose fields may be {', '.join(sorted(known)) or 'none'}")
        self._fields: Json = fields

    def text(self, name: str, default: str = "") -> str:
        return self._of_type(name, default, "text")

    def flag(self, name: str, default: bool = False) -> bool:
        return self._of_type(name, default, "true or false")

    def number(self, name: str, default: int) -> int:
        return self._of_type(name, default, "a whole number")

    def table(self, name: str) -> Json:
        return self._of_type(name, {}, "an object")

    def items(self, name: str) -> list[Any]:
        return self._of_type(name, [], "a list")

    def texts(self, name: str) -> tuple[str, ...]:
        if not all(isinstance(item, str) for item in self.items(name)):
            raise UsageError(f"{name} is a list of texts")
        return tuple(self.items(name))

    def _of_type[T](self, name: str, default: T, wanted: str) -> T:
        value = self._fields.get(name)
        if value is None:
            return default
        if not isinstance(value, type(default)):
            raise UsageError(f"{name} is {wanted}")
        return value
