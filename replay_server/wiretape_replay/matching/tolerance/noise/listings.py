"""Listings: runs of lines that each begin with a path, which tools print in whatever order the disk or a thread gives.

Lines that begin with the same path keep their order, so two lines of one file cannot swap.
"""

from collections.abc import Callable
from posixpath import commonpath, dirname
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.noise.parting import BLANK, Parting, vocabulary

_PART = r"[\w.@+~%/\\\[\]()$-]"
_ENTRY = regex(
    rf"{BLANK}*(?P<path>(?:[A-Za-z]:(?=[/\\]))?(?:{_PART}{{1,400}}?\.\w{{1,8}}(?={BLANK}*-{BLANK}*\d+{BLANK}*-)"
    rf"|{_PART}{{1,400}}+(?:(?<=[\w)])(?: (?!-\S){_PART}{{1,80}}+){{1,4}}(?<=\w))??(?={BLANK}*(?:[:\t\r\n\"]|$))))"
    rf"{BLANK}*(?P<rest>[^\r\n]?)"
)
_FRAME = regex(r":\d+(?::\d+)?:? ?in [`'\w<]|://")
_LINE_NUMBER = regex(r":\d+[:\r\n]")
_NO_PATH = regex(r"^//|^[\d/.\\-]+$|\(\)|\w\(|^\w+\[|^[A-Za-z]/[A-Za-z]$")
_EXTENSIONS = vocabulary(
    "py pyi pyc ipynb js mjs cjs jsx ts tsx vue svelte json jsonl yaml yml toml ini cfg conf lock md mdx rst txt csv "
    "tsv log html htm css scss xml svg png jpg jpeg gif ico pdf go mod rs c h cc cpp hpp java kt scala rb php cs swift "
    "sh bash sql db proto tf gradle zip gz tar whl o so lua ex exs dart docx xlsx parquet gitignore"
)
_NAMES = regex(r"[\w-]*\d[\w-]*|tmp[\w.]{6,11}")
_END_OF_STRING = regex(rf'(?<!{BLANK})"(?:[,}}\]]|\s*$)')


class Line(NamedTuple):
    path: str
    start: int
    end: int


class Listing(NamedTuple):
    """The lines of a listing from some line on, and where it ends."""

    lines: list[Line]
    end: int
    gaps: int
    """How many lines of `--` grep has put between them."""


def listing_starts(parting: Parting) -> tuple[int, int] | None:
    """Where the line begins on each side, if the texts part in a path at its start."""
    starts = []
    for text, at in ((parting.old, parting.i), (parting.new, parting.j)):
        least = max(0, at - 400)
        start = max(text.rfind("\n", least, at), text.rfind('"', least, at)) + 1
        if start == 0 < least:
            return None
        entry = _ENTRY.match(text, start)
        if not entry or entry.start("rest") < at:
            return None
        starts.append(start)
    return starts[0], starts[1]


def read_listing(text: str, start: int) -> Listing:
    """It has no lines if too few of them begin with what can only be a path."""
    lines: list[Line] = []
    at = end = start
    certain = gaps = 0
    while entry := _ENTRY.match(text, at):
        path, rest = entry["path"], entry.start("rest")
        newline = text.find("\n", rest)
        stop = len(text) if newline < 0 else newline
        is_escaped = text[at - 2 : at] == BLANK + "\n" or text[at - 1 : at] == '"'
        if closing := is_escaped and _END_OF_STRING.search(text, rest, stop):
            stop, newline = closing.start(), -1
        stop = max(rest, at + len(text[at:stop].rstrip("\r" + BLANK))) if stop > rest else entry.end("path")
        if path == "--" and stop <= rest:
            gaps += 1
        else:
            is_certain = _is_path(path)
            is_name = " " not in path and (stop <= rest or _LINE_NUMBER.match(text, rest))
            if _NO_PATH.search(path) or _FRAME.match(text, rest) or not (is_certain or is_name):
                break
            certain += is_certain
            lines.append(Line(path, at, stop))
        end, at = stop, newline + 1
        if newline < 0:
            break
    return Listing(lines if certain * 3 >= len(lines) else [], end, gaps)


def _is_path(path: str) -> bool:
    has_extension = "." in path and path.rpartition(".")[2].lower() in _EXTENSIONS
    first, space, _ = path.partition(" ")
    has_folder = "/" in first or "\\" in first
    return has_folder and (has_extension or first.startswith(("/", "./"))) if space else has_folder or has_extension


def partners(parting: Parting, old: Listing, new: Listing) -> list[tuple[Line, Line]] | None:
    """Each recorded line with today's line for the same path, or None if the order is not what differs."""
    if len(old.lines) != len(new.lines) or len(old.lines) < 2 or old.gaps != new.gaps:
        return None
    old_keys = _keys(old, lambda name: parting.pairs.today(name) or name)
    new_keys = _keys(new, lambda name: name)
    shared = set(old_keys) & set(new_keys)

    def order(keys: list[str]) -> list[int]:
        # A path that only one side has may hold a fresh name, which must not decide its place.
        ranks = [(key in shared, key if key in shared else _NAMES.sub("", key)) for key in keys]
        return sorted(range(len(keys)), key=ranks.__getitem__)

    places = sorted(zip(order(old_keys), order(new_keys), strict=True))
    if all(ours == theirs for ours, theirs in places):
        return None
    return [(old.lines[ours], new.lines[theirs]) for ours, theirs in places]


def _keys(listing: Listing, today: Callable[[str], str]) -> list[str]:
    """The paths as both sides would write them: without the folder that all are in, and with today's names."""
    paths = [line.path for line in listing.lines]
    folder = commonpath([dirname(path) for path in paths if path.startswith("/")] or ["/"]).rstrip("/")
    return [_NAMES.sub(lambda name: today(name[0]), path.removeprefix(folder)) for path in paths]
