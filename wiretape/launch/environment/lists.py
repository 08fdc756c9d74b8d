"""Variables that hold a list, in which a tap's entries stand beside the user's own."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

PRELOADS = Path(__file__).parent.parent / "preloads"
PATH_ENTRY = "wiretape-tap"
"""MCP clients hand a server little but PATH, so a folder of this name on it holds the tap's address in `url`."""


class ListVariable(NamedTuple):
    """An environment variable that holds a list, with the way to split it and to tell a tap's entries."""

    name: str
    separator: str
    split: Callable[[str], list[str]]
    is_ours: Callable[[str], object]
    ours_last: bool = False

    def ours(self, value: str) -> list[str]:
        return [entry for entry in self._entries(value) if self.is_ours(entry)]

    def theirs(self, value: str) -> list[str]:
        return [entry for entry in self._entries(value) if not self.is_ours(entry)]

    def adding(self, ours: Sequence[str], inherited: Mapping[str, str]) -> str:
        """The entries of an outer tap give way, so that nothing piles up."""
        theirs = self.theirs(inherited.get(self.name, ""))
        return self.separator.join([*theirs, *ours] if self.ours_last else [*ours, *theirs])

    def _entries(self, value: str) -> list[str]:
        return self.split(value) if value else []


def node_require(file: Path) -> str:
    escaped = str(file).replace("\\", "\\\\").replace('"', '\\"')
    return f'--require "{escaped}"'


def _folders(value: str) -> list[str]:
    return value.split(os.pathsep)


def _node_words(value: str) -> list[str]:
    return re.findall(r'(?:(?:--require|-r) +)?(?:"(?:\\.|[^"\\])*"|[^ ])+', value)


def _java_words(value: str) -> list[str]:
    """The tap's options count as one, since the user may have the same ones."""
    return re.findall(r"""-Dwiretape=\( .*? -Dwiretape=\)|(?:"[^"]*"|'[^']*'|\S)+""", value)


def _is_preload(entry: str) -> object:
    return re.search(r"[/\\]wiretape[/\\]+(?:launch[/\\]+)?preloads[/\\]", entry)


PYTHONPATH = ListVariable("PYTHONPATH", os.pathsep, _folders, _is_preload)
NODE_OPTIONS = ListVariable("NODE_OPTIONS", " ", _node_words, _is_preload)
JAVA_TOOL_OPTIONS = ListVariable(
    "JAVA_TOOL_OPTIONS", " ", _java_words, lambda entry: entry.startswith("-Dwiretape="), ours_last=True
)
PATH = ListVariable("PATH", os.pathsep, _folders, lambda entry: os.path.basename(entry) == PATH_ENTRY)

LISTS = {variable.name: variable for variable in (PYTHONPATH, NODE_OPTIONS, JAVA_TOOL_OPTIONS, PATH)}
