"""Reading a file of settings, within limits."""

import re
from pathlib import Path
from typing import Any

from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import MIB, human_size
from wiretape_protocols.wire.user_text import NotText, decode_text, read_small

_MAX_FILE = MIB // 4
# tomllib takes time and memory by the square of the number of a key's parts.
_LONG_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""


def read_text(file: Path, limit: int = 64 * MIB) -> str:
    try:
        return decode_text(read_small(file, limit))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except NotText as error:
        raise UsageError(f"{file}, {error}") from None


def read_toml(file: Path, content: str) -> dict[str, Any]:
    if not content:  # It only marks the project's folder.
        return {}
    if len(content) > _MAX_FILE:
        raise UsageError(f"{file} is over the limit of {human_size(_MAX_FILE)} for a configuration file")
    if content.count(".") > 100 and re.search(_LONG_KEY, content):
        raise UsageError(f"{file} has a key of over 100 parts")
    import tomllib

    try:
        return tomllib.loads(content.replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
