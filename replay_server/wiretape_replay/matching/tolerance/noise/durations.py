"""Measured durations, transfer rates and progress meters.

`3s` may have been measured, or chosen by someone. Two things tell which. One is the words before it: something `took`
that long, or it is a `timeout`. The other is the number: people choose round ones, and clocks seldom give them.
"""

import re
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise.parting import (
    BLANK,
    Parting,
    end_of,
    is_quantity,
    line_start,
    vocabulary,
)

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
    "threshold budget within exceeded exceeds exceed allowed default configured expected expect assert should must "
    "will window cooldown debounce throttle grace keepalive transition animation sla slo target quota than least most "
    "video audio song track clip movie meeting call flight trip lap cook prep again next starts scheduled eta estimated"
)
_AHEAD = vocabulary("retry retrying again expire expires starts scheduled next due timeout will should must")
"""Before `in`, these say that the time is still to come."""
_MEASURED = vocabulary("took elapsed latency rtt cputime walltime")
_TIMING = vocabulary("duration time times runtime timing dur cpu after total real user sys")
_TIMED = vocabulary("wall cpu response execution exec query processing run")
"""Before `time`, these say that it was measured."""
_OUTCOMES = vocabulary("done ok passed failed finished completed")
_UNITS = vocabulary("ms millis milliseconds msec us micros microseconds ns nanos nanoseconds s sec secs seconds")
_STATISTICS = vocabulary("min max mean avg median mdev stddev")
_DONE = regex(r"(?i)\b(?:[a-z]{2,}ed|done|ran|built|ready|ok|success\w*|complete|found|sent|wrote|read|up to date)\b")
_HEADING = regex(rf"\b(?:Duration|Time){BLANK}*[: ][\s{BLANK}]*$")
_BREAKDOWN = regex(rf"\d ?(?:m?s|seconds){BLANK}* \([^()]*$")
_TEST_REPORT = regex(
    r"\s*(?:[✓✔√✕✖✗✘×▶↓❯]|\\u27|(?:--- )?(?:PASS|FAIL|SKIP|Passed|Failed)\b|(?:not )?ok\s|\d+ pass(?:ing|ed)\b)"  # noqa: RUF001
)
_PROCESS_TIMES = regex(r"\s*(?:real|user|sys)\s+")
_SPENT = regex(r"\d ?(?:user|sys)")
_ENDS_FIELD = regex(rf"{BLANK}*(?:\s*$|\s*[)\]|±]|[,\"'\t]|\s\s|\.(?:\s|$)| - | (?:call|setup|teardown|eta)\b)")
_NAMES_A_THING = regex(r"\s?(?:%|[A-Za-z]+\b(?![=:]))")
_CODE = regex(r"\s[-+*/<>=!]?=\s+[\"']?$|\w\($|[<>]\s$|[$€£#]\s?$")


class _Quantities(NamedTuple):
    """A number on each side that may be a duration, and what stands round the recorded one."""

    old: re.Match[str]
    new: re.Match[str]
    before: str
    after: str
    label: list[str]

    def either(self, group: str) -> bool:
        return bool(self.old[group] or self.new[group])

    @property
    def decimals(self) -> int:
        return max(_decimals(self.old), _decimals(self.new))

    @property
    def is_fine(self) -> bool:
        """Whether it tells parts of a second."""
        return self.either("small") or self.decimals > 0

    @property
    def is_precise(self) -> bool:
        """Whether it has more decimals than people write."""
        return self.decimals >= (1 if self.either("small") or self.either("rate") else 2)

    @property
    def is_uneven(self) -> bool:
        return not (_is_round(self.old) and _is_round(self.new))


def duration(parting: Parting) -> Stretch | None:
    start = _start_of_quantity(parting)
    if start is None or not (found := parting.both(_QUANTITY, start)):
        return None
    old, new = found
    if not _was_measured(
        _Quantities(old, new, parting.before(start), parting.after(old.end()), parting.label(start, 4))
    ):
        return None
    return parting.stretch(DriftKind.DURATION, start, old[0], new[0])


def _start_of_quantity(parting: Parting) -> int | None:
    """The texts may part in the number, or in the unit after it."""
    old, i = parting.old, parting.i
    behind = old[max(0, i - 64) : i][::-1]
    begins_number = old[i : i + 1].isdigit() and not (behind[:1].isdigit() or behind.startswith((".", ",", ":")))
    back = 0 if begins_number else end_of(_NUMBER_BEHIND, behind, 0)
    while back and not behind[back - 1].isdigit():
        back -= 1
    if (larger := end_of(_LARGER_BEHIND, behind, back)) <= parting.reach:
        back = larger
    before = behind[back : back + 1]
    return None if before.isalnum() or before in (".", "_") else i - back


def _was_measured(found: _Quantities) -> bool:
    old, new = found.old, found.new
    has_unit = _has_unit(old)
    if has_unit != _has_unit(new) or bool(old["rate"]) != bool(new["rate"]) or old["named"] != new["named"]:
        return False
    if old["named"]:  # As `time` prints them: `0.01user 0.00system 98%CPU`.
        return (found.decimals > 0 or "%" in old[0]) and bool(_SPENT.search(found.before + old[0] + found.after))
    if has_unit and _ends_a_test_report(found):
        return True
    if chosen := _words_of_choice(found.label):
        return chosen <= _STATISTICS and has_unit and found.is_precise and found.is_uneven
    if _CODE.search(found.before[-8:]) and not (found.is_uneven and found.is_precise):
        return False
    if old["rate"]:
        return found.is_uneven or found.is_precise or found.before.endswith("(")
    if old["clock"]:
        return _is_stopwatch(found)
    return _is_measured_time(found) if has_unit else _is_timing_field(found)


def _has_unit(quantity: re.Match[str]) -> bool:
    return quantity.lastgroup not in ("number", "clock")


def _words_of_choice(label: list[str]) -> frozenset[str]:
    """The words before a number which say that someone chose it."""
    match label:
        case [*_, "took"]:
            return frozenset()  # In `retry 2 took 3s`, the other words are not about the number.
        case [*_, "to"]:
            return frozenset(["to"])
        case [*_, "in"]:
            return _AHEAD.intersection(label)
    return _CHOSEN.intersection(label[-3:])


def _says_measured(label: list[str]) -> bool:
    return bool(_MEASURED.intersection(label[-3:])) or label[-2:] in (["wall", "time"], ["time", "taken"])


def _is_measured_time(found: _Quantities) -> bool:
    """For a number with a unit of time."""
    before, label = found.before, found.label
    if _says_measured(label) or "uptime" in label[-2:] or _PROCESS_TIMES.fullmatch(before):
        return True
    follows_in = label[-1:] == ["in"] and before.rstrip().endswith("in")
    if found.old["large"] and found.new["large"]:  # `1.82m` may as well be metres or millions.
        return follows_in and found.old["large"] == "m" and not found.decimals and bool(_DONE.search(before))
    if follows_in:
        return bool(_DONE.search(before)) or found.is_precise or (found.is_uneven and found.either("small"))
    if before.strip() == "Time:" or label[-2:] == ["total", "time"]:
        return True
    if not found.is_fine:
        return False
    if _OUTCOMES.intersection(label[-1:]) or _HEADING.search(before) or _BREAKDOWN.search(before):
        return True
    if not found.is_uneven:
        return False
    if _TIMING.intersection(label[-2:]) or before.rstrip().endswith(("(", "[")) or found.decimals >= 3:
        return True
    is_setting = before.rstrip("\"' ").endswith((":", "="))
    return bool(_ENDS_FIELD.match(found.after)) and (found.is_precise or (found.either("small") and not is_setting))


def _is_stopwatch(found: _Quantities) -> bool:
    """For `0:01:05` or `00:00.31`."""
    before, label, reading = found.before, found.label, found.old[0]
    if before.endswith("s (") or found.after.startswith(" total") or reading.endswith("elapsed"):
        return True
    is_timed = _TIMING.intersection(label[-2:]) or (label[-1:] == ["in"] and _DONE.search(before))
    is_no_time_of_day = "." in reading or all(side[0].startswith(("0:", "00:")) for side in (found.old, found.new))
    return _says_measured(label) or bool(is_timed and is_no_time_of_day)


def _is_timing_field(found: _Quantities) -> bool:
    """Whether a number with no unit is the value of `elapsed`, `duration_ms` or the like."""
    if _NAMES_A_THING.match(found.after):
        return False
    if _PROCESS_TIMES.fullmatch(found.before):
        return found.decimals >= 2
    if not found.before.rstrip("\"' \t" + BLANK).endswith((":", "=", "_ms", "took", "elapsed")):
        return False
    words = [word for word in found.label if word not in _UNITS and word not in ("in", "api")]
    if is_quantity([word for word in found.label if word != "total"]):  # A `total_elapsed` is a time all the same.
        return False
    if _MEASURED.intersection(words[-1:]) or words[-2:] in (["elapsed", "time"], ["time", "taken"]):
        return True
    unit = next((word for word in found.label[-2:] if word in _UNITS), "")
    is_in_seconds = unit.startswith("s")
    if words[-1:] == ["time"] and _TIMED.intersection(words[-2:-1]):
        return bool(unit or found.decimals)
    if {"duration", "time", "runtime", "dur"}.intersection(words[-2:]):
        # Whole seconds are as likely to be the length of a song.
        return found.decimals >= 3 or (found.decimals > 0 if is_in_seconds else bool(unit))
    return bool(unit) and found.decimals >= 2 and found.is_uneven


def _ends_a_test_report(found: _Quantities) -> bool:
    """Whether it ends a test's line, and is the runner's and not the end of the test's name."""
    ends_line = found.after.lstrip(")]" + BLANK).strip()[:1] in ("", '"', "<") or found.after.startswith("\t")
    if not (ends_line and _TEST_REPORT.match(found.before)):
        return False
    is_set_apart = found.before.rstrip(" " + BLANK).endswith(("(", "[", ")", "\t"))
    return is_set_apart or (found.either("small") and found.is_uneven)


def _decimals(quantity: re.Match[str]) -> int:
    number = quantity["number"] or ""
    point = max(number.rfind("."), -1 if number[-4:-3] == "," and number[0] != "0" else number.rfind(","))
    return len(number) - point - 1 if point >= 0 else 0


def _is_round(quantity: re.Match[str]) -> bool:
    """Whether a person might have chosen the number: 30, 1.5, 0.25 or 250 ms, but not 0.31, 1.50 or 7 ms."""
    number, decimals = quantity["number"], _decimals(quantity)
    if not number or decimals > 2:
        return False
    if decimals:
        return number in ("0.25", "0.75") if decimals == 2 else number[-1] in "05" or number[:-2] == "0"
    whole = int(re.sub(r"\D", "", number))
    if quantity["small"]:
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
