"""Regular expressions that run in linear time, whoever wrote them and whatever they meet."""

from typing import Any

from wiretape_store.errors import UsageError


def compile_bytes(pattern: str) -> Any:
    """One of our own, over bytes. In UTF-8 mode RE2 would miss a match that spans invalid UTF-8."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 256 << 20
    options.log_errors = False
    return re2.compile(pattern.encode("latin-1"), options)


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


def literal(value: bytes) -> str:
    return "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\x{byte:02x}" for byte in value)
