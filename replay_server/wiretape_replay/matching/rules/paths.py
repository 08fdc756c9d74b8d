"""Finding the working, home and temporary folders in text, whichever machine it was written on."""

from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_store.format.folders import Folder

# A path starts where no word or other path runs into it. Each pattern opens with a literal, which is quick to look for.
_SLASH = regex(rb"/(?=[\w.])(?:(?<![\w.~/-]/)|(?<=file:///))")
_DRIVE_COLON = regex(rb":[\\/](?<=[A-Za-z]..)(?:(?<![\w.~/-]...)|(?<=file://...))")
PATH_IN_JSON = r"(?:[^\w.~/-]|\\[bfnrt]|\\u00[01][0-9a-f])(?:/[\w.]|[A-Za-z]:(?:/|\\\\))|file://"
"""What those two find, as JSON spells it."""
_NAME_GOES_ON = regex(rb"[\w\x80-\xff-]|\.\w")
_HOME = regex(rb"/(?:home|Users)/[\w-]+(?:\.[\w-]+)*|/root|[A-Za-z]:\\+Users\\+[\w-]+(?:\.[\w-]+)*")
_TEMPORARY = regex(
    rb"(?:/private)?(?:/var/folders/[\w+-]+/[\w+-]+/T|/var/tmp|/tmp)|[A-Za-z]:\\+Users\\+[\w.~-]+\\+AppData\\+Local\\+Temp"
)
# What is made inside a temporary folder has a random name. A file's name, or a plain word, still counts.
_MADE_UP = regex(
    rb"[\\/]+(?:pytest-of-[\w.-]+[\\/]+pytest-\d+(?:[\\/]+popen-gw\d+)?|tmp\.?\w{6,}"
    rb"|(?=[\w.-]{6})(?=[\w.-]*?[A-Z\d_]|[\w.-]{12})(?:[\w-]++(?!\.\w)|[\w.-]++(?=[\\/])))"
)


def path_spans(text: bytes, folders: tuple[Folder, ...]) -> Iterator[tuple[int, int]]:
    done = 0
    starts = [match.start() for match in _SLASH.finditer(text)]
    for start in sorted(starts + [match.start() - 1 for match in _DRIVE_COLON.finditer(text)]):
        if start < done:
            continue
        ends = [(start + folder.size, folder.role == "temporary") for folder in folders if folder.is_at(text, start)]
        for pattern in (_HOME, _TEMPORARY):
            if match := pattern.match(text, start):
                ends.append((match.end(), pattern is _TEMPORARY))
        for end, temporary in ends:
            if not _NAME_GOES_ON.match(text, end):
                inside = _MADE_UP.match(text, end) if temporary else None
                done = max(done, inside.end() if inside else end)
        if done > start:
            yield start, done
