"""Adding to the configuration file, and leaving the rest of it as it was."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from wiretape.settings.loading import find_file
from wiretape.settings.rule_tables import table_fields
from wiretape.settings.toml_files import read_text
from wiretape_protocols.errors import UsageError
from wiretape_replay.matching.rules import Rule
from wiretape_store import files

_TOLERATE = 'tolerate = "noise"'


def write_rules(rules: Sequence[Rule], *, tolerate_noise: bool) -> Path:
    """Rules go into new tables at the end. Returns the file, which is made here if there is none."""
    found = find_file(Path.cwd())
    file = found[0].resolve() if found else Path("wiretape.toml")
    table = "tool.wiretape" if found and found[0].name == "pyproject.toml" else ""
    old = read_text(file) if found else ""
    text = old.replace("\r\n", "\n").replace("\r", "\n")
    text += "\n" if text and not text.endswith("\n") else ""
    title = f"[[{table}.rule]]" if table else "[[rule]]"
    added = "".join("\n".join(["", title, *fields, ""]) for fields in table_fields(rules))
    for start in _with_tolerance(text, table) if tolerate_noise else [text]:
        with suppress(tomllib.TOMLDecodeError):
            new = (start + added).lstrip()
            tomllib.loads(new)
            if not tolerate_noise or _gained_tolerance(tomllib.loads(text), tomllib.loads(start), table):
                new = new.replace("\n", "\r\n") if "\r\n" in old else new
                files.write_atomically(file, new.encode(), mode=file.stat().st_mode & 0o777 if found else 0o666)
                return file
    wanted = f"\n{_TOLERATE}\n{added}" if tolerate_noise else added
    raise UsageError(f"{file} gives its rules or settings inline, which cannot be added to. Add these:\n{wanted}")


def _with_tolerance(text: str, table: str) -> Iterator[str]:
    """The ways to set the key, best first. Only a parser can tell which is right, since a string may hold any line."""
    yield (text := re.sub(r"""(?i)(\btolerate["']?[ \t]*=[ \t]*)(["'])none\2""", r'\1"noise"', text))
    if not table:  # A key that follows a table's title belongs to that table.
        top = next((line.start() for line in re.finditer(r"(?m)^(?!#)", text)), 0)
        yield f"{text[:top]}{_TOLERATE}\n{text[top:]}"
        return
    for title in re.finditer(r"(?m)^[ \t]*\[[ \t]*tool[ \t]*\.[ \t]*wiretape[ \t]*\].*\n", text):
        yield f"{text[: title.end()]}{_TOLERATE}\n{text[title.end() :]}"
    yield f"{text}\n[{table}]\n{_TOLERATE}\n"


def _gained_tolerance(old: dict[str, Any], new: dict[str, Any], table: str) -> bool:
    """Whether a replay now tolerates noise, and nothing else has changed."""
    levels = []
    for document in (old, new):
        own = document["tool"]["wiretape"] if table else document
        holders = [own, *(inner for key, inner in own.items() if key.lower() in ("record", "replay"))]
        keys = [(holder, key) for holder in holders for key in holder if key.lower() == "tolerate"]
        levels = [(holder is own, str(holder.pop(key)).lower()) for holder, key in keys]
    return old == new and (True, "noise") in levels and all(level != "none" for _, level in levels)
