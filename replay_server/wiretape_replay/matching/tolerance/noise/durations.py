"""Measured durations, transfer rates and progress meters.

`3s` may have been measured, or chosen by someone. Two things tell which. One is the words before it: something `took`
that long, or it is a `timeout`. The other is the number: people choose round ones, and clocks seldom give them.
"""

import re

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise.parting import BLANK, Parting, end_of, line_start, vocabulary

_NUMBER = r"\d{1,15}(?:[.,]\d{1,20}){0,2}(?:e-\d\d?)?"
_SMALL = r"(?:[nuµμm]s|(?:nano|micro|milli)seconds?|[num]secs?|millis)"
_SECONDS = r"(?:seconds?|secs?|s)"
_LARGE = r"(?:minutes?|mins?|m|hours?|hrs?|h)"
_RATE = r"(?:(?:[kKMGT]?i?(?:B|b|bit|bytes)|it|ops|req|requests|runs|assertions|tests|tokens)/s(?:ec)?|s/it|[nuµm]s/op)"
_GAP = rf"[ \xa0{BLANK}]{{0,16}}"
_QUANTITY = regex(
    rf"(?:(?P<clock>\d{{1,3}}(?::\d\d){{1,2}}(?:\.\d{{1,9}})?)(?:elapsed| min| s)?"
    rf"|(?P<larger>(?:\d{{1,4}} ?{_LARGE},? ?){{1,2}}(?={_NUMBER} ?{_SECONDS}\b))?(?P<number>{_NUMBER})"
    rf"(?:{_GAP}(?:(?P<rate>{_RATE})|(?P<small>{_SMALL})|(?P<seconds>{_SECONDS})|(?P<large>{_LARGE}))"
    r"|(?P<named>user|system|%CPU| ?(?:user|system|real|sys|total)\b|% cpu))?)(?![A-Za-z0-9_]|[.:]\d|/[A-Za-z])"
)
_NUMBER_BEHIND = regex(rf"(?:[A-Za-zµμ/]{{0,12}}{_GAP})?(?:\d{{1,20}}[.,:]|[.,:]|\d\d-e){{0,3}}\d{{0,20}}")
_LARGER_BEHIND = regex(r"(?: ?[mh] ?\d{1,4}){1,2}(?![\w.])")

_CHOSEN = vocabulary(
    "timeout timeouts timed deadline delay delayed sleep sleeping wait waiting interval period every each ttl retry "
    "retrying retries backoff expire expires expiry expiration lifetime age max maximum min minimum limit limited "
    "threshold budget within exceeded exceeds exceed allowed default set configured expected expect assert should must "
    "will window cooldown debounce throttle grace keepalive transition animation sla slo target quota than least most "
    "video audio song track clip movie meeting call flight trip lap cook prep again next starts scheduled"
)
_MEASURED = vocabulary("took elapsed taken spent wall uptime latency rtt cputime walltime eta")
_TIMING = vocabulary("duration time times runtime timing dur cpu after total real user sys")
_UNITS = vocabulary("ms millis milliseconds msec us micros microseconds ns nanos nanoseconds s sec secs seconds")
_STATISTICS = vocabulary("min max mean avg median mdev stddev")
_DONE = regex(r"(?i)\b(?:[a-z]{2,}ed|done|ran|built|ready|ok|success\w*|complete|found|sent|wrote|read|up to date)\b")
_TEST_REPORT = regex(
    r"\s*(?:[✓✔√✕✖✗✘×▶↓❯]|\\u27|(?:--- )?(?:PASS|FAIL|SKIP|Passed|Failed)\b|(?:not )?ok\s|\d+ pass(?:ing|ed)\b)"  # noqa: RUF001
)
_PROCESS_TIMES = regex(r"\s*(?:real|user|sys)\s+")
_ENDS_FIELD = regex(rf"{BLANK}*(?:\s*$|\s*[)\]|±]|[,\"'\t]|\s\s|\.(?:\s|$)| - | (?:call|setup|teardown|eta)\b)")
_NAMES_A_THING = regex(r"\s?(?:%|[A-Za-z]+\b(?![=:]))")
_CODE = regex(r"\s[-+*/<>=!]?=\s+[\"']?$|\w\($|[<>]\s$|[$€£#]\s?$")


def duration(parting: Parting) -> Stretch | None:
    start = _start_of_quantity(parting)
    found = None if start is None else parting.both(_QUANTITY, start)
    if start is None or not found or not _was_measured(parting, *found):
        return None
    return parting.stretch(DriftKind.DURATION, start, found[0][0], found[1][0])


def _start_of_quantity(parting: Parting) -> int | None:
    """The texts may part in the number, or in the unit after it."""
    old, i = parting.old, parting.i
    behind = old[max(0, i - 64) : i][::-1]
    if old[i : i + 1].isdigit() and parting.new[parting.j : parting.j + 1].isdigit() and behind[:1] not in ".,:":
        back = end_of(_NUMBER_BEHIND, behind, 0) if behind[:1].isdigit() else 0
    else:
        back = end_of(_NUMBER_BEHIND, behind, 0)
    while back and not behind[back - 1].isdigit():
        back -= 1
    if (larger := end_of(_LARGER_BEHIND, behind, back)) <= parting.reach:
        back = larger
    before = behind[back : back + 1]
    return None if before.isalnum() or before in (".", "_") else i - back


def _was_measured(parting: Parting, old: re.Match[str], new: re.Match[str]) -> bool:
    start = old.start()
    before, after, label = parting.before(start), parting.after(old.end()), parting.label(start, 4)
    has_unit = [match.lastgroup not in ("number", "clock") for match in (old, new)]
    if has_unit[0] != has_unit[1] or bool(old["rate"]) != bool(new["rate"]) or old["named"] != new["named"]:
        return False
    if old["named"]:
        return "." in old[0] or "%" in old[0] if re.search(r"\d ?(?:user|sys)", before + old[0] + after) else False
    if has_unit[0] and _TEST_REPORT.match(before) and _ends_line(after) and _is_set_apart(before, old, new):
        return True
    key_unit = next((word for word in label[-2:] if word in _UNITS), "") if not has_unit[0] else ""
    uneven = not (_is_round(old, key_unit) and _is_round(new, key_unit))
    precise = max(_decimals(old), _decimals(new)) >= (1 if old["small"] or new["small"] or old["rate"] else 2)
    if chosen := _CHOSEN.intersection(_own_words(label)):
        return chosen <= _STATISTICS and has_unit[0] and precise and uneven
    if _CODE.search(before[-8:]) and not (uneven and precise):
        return False
    if old["rate"]:
        return uneven or precise
    if not has_unit[0]:
        return _is_timing_field(before, after, label, old, uneven=uneven, has_unit=bool(key_unit))
    if _MEASURED.intersection(label[-3:]) or _PROCESS_TIMES.fullmatch(before):
        return True
    if old["large"] and new["large"] and len(old["large"]) > 1:
        return False
    if label[-1:] == ["in"] and before.rstrip().endswith("in"):
        return bool(_DONE.search(before)) or (uneven and (precise or bool(old["small"])))
    is_fine = bool(old["small"] or new["small"] or _decimals(old) or _decimals(new))
    if _TIMING.intersection(label[-2:]):
        return (uneven and is_fine) or before.strip() == "Time:" or label[-2:] == ["total", "time"]
    is_field = before.rstrip("\"' ").endswith((":", "="))
    stands_alone = _ENDS_FIELD.match(after) and (precise or (not is_field and bool(old["small"] or new["small"])))
    return uneven and bool(stands_alone or (is_fine and before.rstrip().endswith(("(", "["))) or _decimals(old) >= 3)


def _own_words(label: list[str]) -> list[str]:
    """In `retry 2 took 3s`, the words before `took` are not about the number. In `max_elapsed` they are."""
    return label[-1:] if label[-1:] == ["took"] else label[-3:] if label[-1:] != ["in"] else label


def _is_timing_field(
    before: str, after: str, label: list[str], old: re.Match[str], *, uneven: bool, has_unit: bool
) -> bool:
    """Whether a number with no unit is the value of `elapsed`, `duration_ms` or the like."""
    if old["clock"]:
        if before.endswith("s (") or after.startswith(" total") or old[0].endswith("elapsed"):
            return True
        timed = _TIMING.intersection(label[-2:]) or (label[-1:] == ["in"] and _DONE.search(before))
        return bool(_MEASURED.intersection(label[-2:]) or (timed and ("." in old[0] or old[0].startswith("0"))))
    if _NAMES_A_THING.match(after):
        return False
    if _PROCESS_TIMES.fullmatch(before):
        return _decimals(old) >= 2
    words = [word for word in label if word not in _UNITS and word not in ("in", "api")]
    if not before.rstrip("\"' \t" + BLANK).endswith((":", "=", "_ms", "took", "elapsed")):
        return False
    if _MEASURED.intersection(words[-1:]) or words[-2:] in (["elapsed", "time"], ["wall", "time"]):
        return has_unit or words[-1] != "spent"
    is_timing = bool({"duration", "time", "runtime", "dur"}.intersection(words[-2:]))
    return uneven and ((is_timing and (has_unit or _decimals(old) >= 3)) or (has_unit and _decimals(old) >= 2))


def _ends_line(after: str) -> bool:
    return after.lstrip(")]" + BLANK).strip()[:1] in ("", '"', "<") or after.startswith("\t")


def _is_set_apart(before: str, old: re.Match[str], new: re.Match[str]) -> bool:
    """Whether the duration at the end of a test's line is the runner's, and not the end of the test's name."""
    if before.rstrip(BLANK).endswith(("(", "[", "\t")):
        return True
    return bool(old["small"] or new["small"]) and not (_is_round(old, "") and _is_round(new, ""))


def _decimals(quantity: re.Match[str]) -> int:
    number = quantity["number"] or ""
    point = max(number.rfind("."), -1 if number[-4:-3] == "," and number[0] != "0" else number.rfind(","))
    return len(number) - point - 1 if point >= 0 else 0


def _is_round(quantity: re.Match[str], key_unit: str) -> bool:
    """Whether a person might have chosen the number: 30, 1.5, 0.25 or 250 ms, but not 0.31, 1.50 or 7 ms."""
    number, decimals = quantity["number"], _decimals(quantity)
    if not number or decimals > 2:
        return False
    if decimals:
        return number[-decimals:] in ("0", "5", "25", "75") or (decimals == 1 and number[:-2] == "0")
    whole = int(re.sub(r"\D", "", number))
    if quantity["small"] or (key_unit and not key_unit.startswith("s")):
        return whole > 0 and whole % (10 if whole < 100 else 50) == 0
    return whole < 10 or whole % 5 == 0


_SHOWN = rf"{_NUMBER}{_GAP}(?:{_SMALL}|s)"
_OPTIONAL = regex(
    rf"[ {BLANK}]{{1,24}}(?:\({BLANK}*{_SHOWN}{BLANK}*\)|\d+{BLANK}*ms){BLANK}*(?=\r?\n|\r?$|\")"
    rf"|(?P<follows>(?<=s){BLANK}*(?:, estimated \d+ ?m?s| \(\d+:\d\d:\d\d\)))"
)
_CACHED = regex(r"(?<=\t)(?:\(cached\)|\d+\.\d+s)")


def optional_duration(parting: Parting) -> Stretch | None:
    """One that a test runner prints only if it is long enough, or only if the test was really run."""
    if parting.before(parting.i).startswith("ok") and (cached := parting.both(_CACHED, parting.i)):
        return parting.stretch(DriftKind.DURATION, parting.i, cached[0][0], cached[1][0])
    for start in range(parting.i - min(parting.reach, 2), parting.i + 1):
        old, new = _OPTIONAL.match(parting.old, start), _OPTIONAL.match(parting.new, parting.today(start))
        found = old or new
        if found and not (old and new):
            follows = found["follows"] and re.search(r"\d ?m?s$", parting.before(start, 4))
            if follows or (not found["follows"] and _TEST_REPORT.match(parting.before(start))):
                return parting.stretch(DriftKind.DURATION, start, old[0] if old else "", new[0] if new else "")
    return None


_SIZE = r"[\d.]{1,6}[kMGTP]?"
_TIME = r"(?:[-\d]{1,3}:[-\d]{2}:[-\d]{2}|\d+d \d\dh)"
_FRAME = regex(
    rf"[\r\n{BLANK}]{{0,4}}(?:(?P<curl>(?: {{0,6}}\d{{1,3}} {{1,6}}{_SIZE}){{3}})(?: {{1,6}}{_SIZE}){{2}}"
    rf"(?: {{1,3}}{_TIME}){{3}} {{1,6}}{_SIZE}"
    rf"|(?P<title>[^\r\n|%]{{0,60}}?) {{0,2}}\d{{1,3}}%\|[^\r\n|]{{0,200}}\| (?P<count>[\w.]{{1,12}}/[\w.]{{1,12}})"
    r" \[[\d:]{5,9}<[\d:?]{1,9}, +[\d.?]{1,12} ?\w{1,8}/\w{1,4}\] {0,8})"
)


def progress_meter(parting: Parting) -> Stretch | None:
    """A meter is drawn as often as time allows. Only the amounts in its last frame count."""
    start = max(parting.line, parting.old.rfind("\r", parting.line, parting.i + 1))
    if parting.i - start > parting.reach:
        return None
    old = _last_frame(parting.old, start)
    new = old and _last_frame(parting.new, parting.today(start))
    if not old or not new or old.group("curl", "title", "count") != new.group("curl", "title", "count"):
        return None
    return Stretch(DriftKind.DURATION, (start, old.end()), (parting.today(start), new.end()))


def _last_frame(text: str, start: int) -> re.Match[str] | None:
    near = text[line_start(text, start) : start + 100]
    last = None
    while ("%|" in near or ":--" in near or " 0:0" in near) and (frame := _FRAME.match(text, start)):
        if last and "\r" not in frame[0] and (last["curl"] or "").lstrip().startswith("100"):
            break
        if last and "\r" not in frame[0] and last["count"] and len(set(last["count"].split("/"))) == 1:
            break
        last, start = frame, frame.end()
    return last
