"""Regular expressions: RE2 where they must run in linear time whatever they meet, and `re` on first use."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

from wiretape_protocols.errors import UsageError


class _Deferred:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = (pattern, flags)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # An abstract base class asks each of its attributes for `__isabstractmethod__`.
            raise AttributeError(name)
        found = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return found


def regex[T: (str, bytes)](pattern: T, flags: int = 0) -> re.Pattern[T]:
    """For a module's constants. Compiling them all would be a sixth of replay's start, and most go unused."""
    return cast("re.Pattern[T]", _Deferred(pattern, flags))


def compile_bytes(pattern: str, *, longest: bool = False) -> Any:
    """One of our own, over bytes."""
    import re2

    options = _over_bytes()
    options.longest_match = longest
    return re2.compile(pattern.encode("latin-1"), options)


def which_of(patterns: Iterable[str]) -> Callable[[bytes], list[int]]:
    """Tells in one pass which of these patterns a text holds, by their places, in order."""
    import re2

    together = re2.Set.SearchSet(_over_bytes())
    for pattern in patterns:
        together.Add(pattern.encode("latin-1"))
    together.Compile()
    return lambda text: sorted(together.Match(text) or ())


def _over_bytes() -> Any:
    """In UTF-8 mode RE2 would miss a match that spans invalid UTF-8."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 256 << 20
    options.log_errors = False
    return options


def compile_users(pattern: str, option: str) -> Any:
    """One that a user wrote, over UTF-8."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise UsageError(
            f"{option} {pattern} is not an RE2 pattern: {reason}. RE2 has no look-around and no back-references"
        ) from None


class AnyOf(NamedTuple):
    trigger: Any
    """Matches a stretch of each value that no escaping touches."""
    whole: Any


def any_of(values: Iterable[bytes]) -> AnyOf:
    """Finds any of these values, the longest first."""
    ordered = sorted(set(values), key=len, reverse=True)
    runs = {max(re.findall(rb"[A-Za-z0-9]+", value), key=len, default=value)[:32] for value in ordered}
    return AnyOf(compile_bytes("|".join(map(literal, runs))), compile_bytes("|".join(map(literal, ordered))))


def literal(value: bytes) -> str:
    return "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\x{byte:02x}" for byte in value)
