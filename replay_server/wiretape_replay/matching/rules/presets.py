"""The masks that have a name. Adding one is adding a row."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from wiretape_protocols.patterns import compile_bytes, compile_users, regex
from wiretape_replay.matching.rules.paths import PATH_IN_JSON, path_spans
from wiretape_store.format.folders import Folder

type Spans = Callable[[bytes], Iterator[tuple[int, int]]]

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:Mon(?:day)?|Tue(?:s|sday)?|Wed(?:nesday)?|Thu(?:rs|rsday)?|Fri(?:day)?|Sat(?:urday)?|Sun(?:day)?)"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_ISO = rf"{_YEAR}[-/][01]\d[-/][0-3]\d"
_CLOCK = r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d{1,9})?)?(?:(?: |\xe2\x80\xaf)?[AaPp][Mm]\b)?"
_DATES = "|".join(
    [
        # In the output of `date`, the time stands in the middle and goes with it.
        rf"\b{_WEEKDAY} {_MONTH} +{_DAY} {_CLOCK}(?: [A-Z]{{2,5}}| [+-]\d{{2,4}})? {_YEAR}",
        rf"(?:\b{_WEEKDAY},? +)?(?:{_ISO}|\b{_MONTH} +{_DAY},? {_YEAR}|(?:the )?{_DAY} (?:of )?{_MONTH},? {_YEAR}"
        rf"|[0-3]?\d[/.][0-3]?\d[/.]{_YEAR})(?:,? \({_WEEKDAY}\)|,? {_WEEKDAY}\b)?",
        rf"\b{_WEEKDAY},? +(?:{_MONTH} +{_DAY}|{_DAY} {_MONTH})",
    ]
)
# With no comma and no weekday, as in "on March 3 2000 shares were sold", the word after the number decides.
_A_DAY_AND_AN_AMOUNT = rf"{_MONTH} +{_DAY} {_YEAR} (?!(?:at|and|{_WEEKDAY})\b)[A-Za-z]"


class Preset(NamedTuple):
    """A mask that has a name."""

    pattern: str
    looks_like: str
    sign: str
    """A pattern that JSON holds if one of its strings has a match. Most messages are passed over for lack of it."""
    echoes: bool = False
    among_digits: bool = False
    """A match counts even where a number runs into it."""
    unless: str = ""
    """A match is none if this matches where it begins."""


_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PORT = r"(?:localhost|127\.0\.0\.1|\[::1\]):\d{2,5}"

PRESETS = {
    "date": Preset(_DATES, "a date", f"{_YEAR}|Mon|Tue|Wed|Thu|Fri|Sat|Sun", unless=_A_DAY_AND_AN_AMOUNT),
    "time": Preset(rf"{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?", "a time", r"\d:[0-5]\d"),
    "uuid": Preset(_UUID, "a UUID", r"(?i)-[0-9a-f]{4}-", echoes=True, among_digits=True),
    "port": Preset(_PORT, "a local port", r":\d\d", echoes=True, among_digits=True),
    "path": Preset("", "a folder", PATH_IN_JSON, echoes=True),
}

_GOES_ON = regex(rb"\d|:\d")


def spans_of(mask: str, folders: tuple[Folder, ...]) -> Spans:
    """Raises UsageError on a pattern that is none."""
    if mask == "path":
        return lambda text: path_spans(text, folders)
    if mask not in PRESETS:
        pattern = compile_users(mask, "--mask")
        group = min(pattern.groupindex.values(), default=0)
        return lambda text: (match.span(group) for match in pattern.finditer(text) if match[group])
    preset = PRESETS[mask]
    found, unless = compile_bytes(preset.pattern), regex(preset.unless.encode())

    def spans(text: bytes) -> Iterator[tuple[int, int]]:
        for match in found.finditer(text):
            start, end = match.span()
            within_a_number = text[start - 1 : start].isdigit() or _GOES_ON.match(text, end)
            if (preset.among_digits or not within_a_number) and not (preset.unless and unless.match(text, start)):
                yield start, end

    return spans
