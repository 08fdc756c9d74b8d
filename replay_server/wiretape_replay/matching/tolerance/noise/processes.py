"""What the system gives a process: its id, its addresses in memory and its ports."""

import re
from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise.parting import Parting, line_end, line_start, vocabulary

_POINTER = regex(r"0x[0-9a-fA-F]{5,16}")
_HASH_CODE = regex(r"[0-9a-f]{5,8}")
_JAVA_OBJECT = regex(r"(?:[A-Z][\w$]*;?|\[[A-Z])@$")
_LOOPBACK = regex(
    r"(?i)(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|::1)(?::|['\"], |\)? port |['\"], port=)$"
    r"|\b(?:listening|serving|running|started|bound)\b.{0,40}(?:\bport[:=]? ?| :)$"
)
_CHOSEN_PORTS = range(32768, 65536)
"""From which Linux, macOS and Windows give a port to a program that asks for none."""


def address(parting: Parting) -> Stretch | None:
    old, new, start = parting.old_word, parting.new_word, parting.start
    before = parting.before(start, 64)
    if old.startswith("0x"):
        is_named = before.endswith((" at ", "pc=", "sp=", "fp=", "addr=", "address "))
        found = all(_is_pointer(word, is_named=is_named) for word in (old, new)) and not before.endswith(" = ")
    elif before.endswith(" id='"):
        found = "Mock" in before and (old + new).isdigit()
    elif before.endswith("@"):
        found = bool(_JAVA_OBJECT.search(before) and _HASH_CODE.fullmatch(old) and _HASH_CODE.fullmatch(new))
    elif len(old) == len(new) == 5 and (old + new).isdigit() and _LOOPBACK.search(before):
        found = int(old) in _CHOSEN_PORTS and int(new) in _CHOSEN_PORTS and bool(int(old) % 100 or int(new) % 100)
        # The system may give a port out twice, so that it has a partner is no miss.
        echoes = parting.pairs.allows(old, new)
        return parting.stretch(DriftKind.ADDRESS, start, old, new, echoes=echoes) if found else None
    else:
        return None
    return parting.stretch(DriftKind.ADDRESS, start, old, new) if found else None


def _is_pointer(word: str, *, is_named: bool) -> bool:
    """A constant fits in 32 bits, fills all 64, or is a mask. A pointer of a 64-bit process does none of these."""
    if not _POINTER.fullmatch(word):
        return False
    value = int(word, 16)
    return value >= 1 << 16 if is_named else 1 << 32 < value < 1 << 48 and len(set(word[2:].lower()) - {"0", "f"}) > 1


_NAMED_ID = regex(
    r"(?:(?:(?i:\b(?:p?pids?|pgid|tid|lwp|(?:process|thread)[ _-]?(?:group|id|ident)))|_pid|[a-z]Pid|_PID)"
    r"[\x1f\"']*(?: is| of|:|=| =)?[\s\"'(\[#]*(?:\d+,? )*"
    r"|/proc/|\(node:|\bgoroutine |\bthread '[^']{1,120}' \(|, (?:started|stopped) (?:daemon )?|\bkill(?: -\w+)?:? \(?"
    r"|(?i:\bprocess):? [\[(#])$"
)
_LIKELY_ID = regex(r"(?i:\bprocess):? $")
_OF_A_JOB = regex(r"^\[\d{1,2}\][-+ ] *$|: line \d+: +$")
_JOB_STATE = regex(r"\x1f?(?:$|\")| +(?:Running|Done|Exit|Stopped|Killed|Terminated|Aborted|Segmentation)")
_PLURAL = regex(r" (?!is\b|was\b|has\b|exits\b)[a-z]+s\b")
_TAGGED = regex(r"(?:\d:\d\d:\d\d.*[\w\] ]\[|^==)$")
_ENDS_TAG = regex(r"\]:|==|\] \[?(?:DEBUG|INFO|WARN|ERROR|CRITICAL)")
_PHRASES = (
    "kill ", "kill -9 ", "kill -0 ", "kill -15 ", "kill -TERM ", "kill -KILL ", "kill -INT ", "kill -HUP ", "kill -- -",
    "ps -p ", "wait ", "/proc/", "pid ", "PID ", "pid=", 'pid": ', 'pid":',
)  # fmt: skip


def process_id(parting: Parting) -> Stretch | None:
    old, new = parting.old_word, parting.new_word
    if not (old.isdigit() and new.isdigit()):
        return None
    before, after = parting.before(parting.start, 160), parting.after(parting.start + len(old))
    if re.match(r"[.,]\d", after):
        return None
    is_likely = min(len(old), len(new)) >= 3 and _LIKELY_ID.search(before) and not _PLURAL.match(after)
    is_a_job = _OF_A_JOB.search(before) and _JOB_STATE.match(after)
    is_in_a_log = _ENDS_TAG.match(after) and _TAGGED.search(before)
    return _paired(parting) if is_likely or is_a_job or is_in_a_log or _NAMED_ID.search(before) else None


def _paired(parting: Parting) -> Stretch | None:
    old, new = parting.old_word, parting.new_word
    # 0 and 1 are never given out: they mean that there is no process, or no parent.
    if {old, new} & {"0", "1"} or not all(parting.pairs.allows(*pair) for pair in spellings(old, new)):
        return None
    return parting.stretch(DriftKind.PROCESS_ID, parting.start, old, new, echoes=True)


def spellings(old: str, new: str) -> Iterator[tuple[str, str]]:
    """A number that an answer could hold by accident is paired only after words that make it a process's."""
    number = int(old)
    is_common = number < 2200 or number % 100 == 0 or number % 256 in (0, 255) or len(set(old)) <= 2
    for phrase in _PHRASES if is_common else ("", _PHRASES[0]):
        yield phrase + old, phrase + new


_ID_COLUMNS = vocabulary("PID PPID PGID SID TID LWP TPGID")
_COLUMNS = {
    **dict.fromkeys(["TIME", "TIME+", "ELAPSED", "%CPU", "C"], DriftKind.DURATION),
    **dict.fromkeys(["START", "STIME", "STARTED"], DriftKind.TIMESTAMP),
    **dict.fromkeys(["%MEM", "VSZ", "RSS", "SZ", "TTY", "TT"], DriftKind.PROCESS_ID),
}
_HEADLESS = (
    (
        regex(r"\S+ +\d+ +\d+\.\d +\d+\.\d +\d+ +\d+ \S+ +\S+ +\S+ +\d+:\d\d"),
        "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME",
    ),
    (regex(r"\S+ +\d+ +\d+ +\d+ \S+ +\S+ +\d\d:\d\d:\d\d "), "UID PID PPID C STIME TTY TIME"),
)
_CELL = regex(r"\S{0,24}")
_READING = regex(r"[\d.:-]+(?:[AP]M)?|[A-Z][a-z]{2}\d\d|\?\??|pts/\d+|ttys?\d+")


def process_table(parting: Parting) -> Stretch | None:
    """A cell of `ps` or `lsof`, known by its column's heading or, after `grep`, by the shape of its row."""
    start, old, new = parting.token(_CELL)
    if not (_READING.fullmatch(old) and _READING.fullmatch(new)):
        return None
    column = len(parting.before(start).split())
    headings = _headings(parting.old, parting.line)
    heading = headings[column] if column < len(headings) else ""
    if heading in _ID_COLUMNS:
        return _paired(parting) if (old + new).isdigit() else None
    return parting.stretch(_COLUMNS[heading], start, old, new) if heading in _COLUMNS else None


def _headings(text: str, row: int) -> list[str]:
    for shape, names in _HEADLESS:
        if shape.match(text, row, line_end(text, row)):
            return names.split()
    at = text.rfind("PID", max(0, row - 16384), row)
    if at < 0 or text.find("\n\n", at, row) >= 0:
        return []
    line = text[line_start(text, at) : line_end(text, at)].rpartition('"')[2]
    return line.split() if line.isupper() and ":" not in line else []
