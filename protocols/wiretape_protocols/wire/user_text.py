"""Turning the bytes of a file that a user wrote, or may have saved again, into text."""

import json


class NotText(ValueError):
    """The bytes are in no Unicode encoding. The message names the line and the remedy."""


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows PowerShell writes, without any byte order mark. Line endings stay."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotText(f"line {line}: this is not UTF-8. Save the file as UTF-8") from None
