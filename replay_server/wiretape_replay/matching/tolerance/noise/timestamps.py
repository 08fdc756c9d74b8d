"""Readings of a clock, as against the times that people appoint.

A reading falls within its run, or has seconds that no one would choose, or is called `created` or begins a line of a
log. An appointed time is round, or is called `due`. A date with no time of day is never noise here.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.machines import Machine
from wiretape_replay.matching.tolerance.noise.parting import Parting, is_quantity, vocabulary

_MONTHS = (
    "jan ene gen", "feb fév fev", "mar mär mrz", "apr avr abr", "may mai mag mei", "jun juin giu", "jul juil lug",
    "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic",
)  # fmt: skip
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = (
    rf"(?i:(?:{'|'.join(_MONTH_NUMBERS)})"
    r"(?:uary?|ruary?|ch|il|e|y|i|z|s|v|r|t|ust|t?ember|ober)?\.?)"
)
_WEEKDAY = (
    r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Mo|Di|Mi|Do|Fr|Sa|So"
    r"|(?:lun|mar|mer|mié|jeu|jue|gio|ven|vie|sam|s[aá]b|dim|dom)\.?)"
)
_DATE = (
    r"(?P<iso>\d{4}[-/.]\d\d?[-/.]\d\d?)|(?P<local>\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))"
    r"|(?P<cjk>\d{4}年 ?\d\d?月 ?\d\d?日)(?: \S{1,3})?"
    rf"|(?P<words>(?:{_MONTH} {{1,2}}\d\d?(?:st|nd|rd|th)?|\d\d?\.?[-/ ]{_MONTH})(?:,?[-/ ]\d{{4}})?)"
)
_ZONE = (
    r"(?P<zone>Z\b| ?(?:UTC|GMT)?[+-](?:0\d|1[0-4])(?::?(?:00|30|45))?(?![\d:])(?: UTC| [A-Z]{1,3}[SD]?T\b)?"
    r"| (?:UTC|GMT|MSK|(?!GET|PUT|POST|TEST|SET|NOT|OUT|LIST|HOST|INIT|EXIT|WAIT)[A-Z]{2,3}T)\b)"
)
_CLOCK = (
    r"(?P<hour>[012]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    rf"(?![\d]|:\d)(?:[ \u202f]?(?P<half>[AaPp][Mm])\b)?{_ZONE}?"
)
_FORMS = (
    regex(
        rf"(?:(?P<weekday>{_WEEKDAY}),? {{1,2}})?(?:(?:{_DATE})(?:T|:|_|,? {{1,2}}(?:at |- )?))?{_CLOCK}"
        r"(?(words)(?: (?P<year>20\d\d)\b(?P<offset> [+-]\d{4})?)?)"
    ),
    regex(
        r"(?P<iso>20\d\d-?[01]\d-?[0-3]\d)[T_-]?(?P<hour>[012]\d)[-_.]?(?P<minute>[0-5]\d)[-_.]?(?P<second>[0-5]\d)"
        r"(?:[-_.](?P<fraction>\d{6}|\d{3})(?![A-Ya-z\d]))?(?!\d)(?P<zone>Z)?"
    ),
    regex(
        r"(?<=datetime\()(?P<iso>20\d\d, \d\d?, \d\d?), (?P<hour>\d\d?), (?P<minute>\d\d?)"
        r"(?:, (?P<second>\d\d?)(?:, (?P<fraction>\d{1,6}))?)?"
    ),
)
_SIGNS = regex(r"\d:[0-5]\d|20\d\d(?:-?\d\d-?\d\d[T_-]?\d\d|, \d)")
_STARTS = regex(r"(?<![A-Za-z\d])[^\W_]|(?<=[A-Za-z])\d")
_WIDEST = 64

_APPOINTED = vocabulary(
    "due deadline expires expire expiry expiration exp until valid meeting appointment booking reservation "
    "reserved schedule scheduled depart departs departure arrive arrives arrival delivery deliver pickup checkin "
    "checkout eta remind reminder alarm next opens closes starts ends begins cutoff birth born dob effective renewal "
    "renews slot flight event kickoff expected assert before after"
)
_READ = vocabulary(
    "created updated modified modify accessed access change changed mtime ctime atime timestamp ts now current "
    "generated logged recorded received finished completed committed fetched built iat"
)
_PREPOSITIONS = vocabulary("at from to by")
_IN_ANOTHER_VALUE = regex(r"(?:[^\W_]|[.+-]|\d\S)$")
_LOG_LEVEL = regex(r"[\]\s|:-]*\[?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b")
_IN_CODE = regex(r"\s[<>=!]?[=<>]\s+[\"']?$")
_SLACK = 90
"""Seconds. A tool may run a little before the first request, and a clock may show only minutes."""
_DAY = 86400


class _Time(NamedTuple):
    """A timestamp, read."""

    clock: int
    """Seconds since midnight."""
    days: tuple[int, ...]
    """Since 1970. None if it names no whole date, and two if day and month may be either way round."""
    offset: int | None
    has_seconds: bool
    is_round: bool


def timestamp(parting: Parting) -> Stretch | None:
    found = _find(parting)
    if not found:
        return None
    old, new = found
    fields = old.groupdict(), new.groupdict()
    if _layout(fields[0]) != _layout(fields[1]) or not _is_reading(parting, old, fields[0], fields[1]):
        return None
    echoes = bool(old["second"] and new["second"]) and parting.pairs.allows(old[0], new[0])
    return parting.stretch(DriftKind.TIMESTAMP, old.start(), old[0], new[0], echoes=echoes)


def _find(parting: Parting) -> tuple[re.Match[str], re.Match[str]] | None:
    """The widest timestamp round the parting, on both sides."""
    least = max(parting.line, parting.i - min(parting.reach, _WIDEST))
    sign = _SIGNS.search(parting.old, least, parting.i + 44)
    if not sign:
        return None
    for start in _STARTS.finditer(parting.old, max(least, sign.start() - 40), parting.i + 1):
        for form in _FORMS if start[0] == "2" else _FORMS[:1]:
            if found := parting.both(form, start.start()):
                return found
    return None


def _layout(fields: dict[str, str | None]) -> list[bool]:
    return [bool(fields.get(name)) for name in ("iso", "local", "words", "weekday")]


def _is_reading(
    parting: Parting, found: re.Match[str], old_fields: dict[str, str | None], new_fields: dict[str, str | None]
) -> bool:
    old, new = _read(old_fields), _read(new_fields)
    before, label = parting.before(found.start()), parting.label(found.start())
    has_date = any(_layout(old_fields))
    if not has_date and _IN_ANOTHER_VALUE.search(before[-2:]):
        return False
    is_round, machines = old.is_round and new.is_round, parting.machines
    are_within = bool(machines and _is_within(old, machines.recorded) and _is_within(new, machines.received))
    if are_within and has_date and old.has_seconds:
        return True
    if before == " Birth: " and old_fields["fraction"]:  # A file's, as `stat` prints it.
        return True
    if _is_appointed(label) or _IN_CODE.search(before[-8:]):
        return not is_round and _keep_their_distance(parting, old, new)
    is_called_read = _is_called_read(label)
    if are_within:
        # `Lunch at 12:00` may fall within a run by chance.
        is_on_quarters = old.clock % 900 == new.clock % 900 == 0
        is_bare = not (has_date or old.has_seconds or is_called_read)
        return not (is_bare and is_on_quarters and _PREPOSITIONS.intersection(label[-1:]))
    if not old.has_seconds:
        return False
    begins_line = not before.strip("[ \t\x1f\"'")
    if is_round:
        if machines and (_is_ahead(old, machines.recorded) or _is_ahead(new, machines.received)):
            return False
        begins_log_entry = begins_line and _LOG_LEVEL.match(parting.after(found.end()))
        is_like_date = old_fields.get("weekday") and (old_fields.get("year") or label[-1:] == ["date"])
        return bool((is_called_read or begins_log_entry or is_like_date) and (old.clock or new.clock))
    if has_date or old_fields["fraction"] or is_called_read:
        return True
    # With no date, `1:02:03` may be a length or a score.
    if begins_line:
        return before.endswith("[") or bool(_LOG_LEVEL.match(parting.after(found.end())))
    return label[-1:] in (["at"], ["time"]) and len(old_fields["hour"] or "") == 2


def _is_called_read(label: list[str]) -> bool:
    return bool(_READ.intersection(label[-2:])) and label[-1] not in ("in", "to")


def _is_appointed(label: list[str]) -> bool:
    """The later word decides: `current appointment` is appointed, and `appointment created` is not."""
    telling = [word for word in label if word in _APPOINTED or (word in _READ and word not in ("timestamp", "ts"))]
    return bool(telling) and telling[-1] in _APPOINTED


def _read(fields: dict[str, str | None]) -> _Time:
    hour, minute, second = (int(fields[name] or 0) for name in ("hour", "minute", "second"))
    if half := fields.get("half"):
        hour = hour % 12 + (12 if half[0] in "Pp" else 0)
    zone, offset = fields.get("offset") or fields.get("zone") or "", None
    if shift := re.search(r"([+-])(\d\d):?(\d\d)?", zone):
        offset = int(shift[1] + "1") * (int(shift[2]) * 3600 + int(shift[3] or 0) * 60)
    elif zone.strip() in ("Z", "UTC", "GMT"):
        offset = 0
    is_round = (second == 0 and not int(fields["fraction"] or 0)) or (minute, second) == (59, 59)
    return _Time(hour * 3600 + minute * 60 + second, _days(fields), offset, bool(fields["second"]), is_round)


def _days(fields: dict[str, str | None]) -> tuple[int, ...]:
    dates = []
    if written := fields.get("iso") or fields.get("cjk"):
        numbers = re.findall(r"\d+", written) if not written.isdigit() else [written[:4], written[4:6], written[6:]]
        dates = [[*map(int, numbers)]]
    elif written := fields.get("local"):
        first, second, year = map(int, re.findall(r"\d+", written))
        dates = [[year % 2000 + 2000, first, second], [year % 2000 + 2000, second, first]]
    elif written := fields.get("words"):
        day, *years = re.findall(r"\d+", f"{written} {fields['year'] or ''}")
        name = written.lstrip("0123456789./- ").lower()
        month = _MONTH_NUMBERS.get(name[:4]) or _MONTH_NUMBERS.get(name[:3], 0)
        dates = [[int(year), month, int(day)] for year in years[:1]]
    days = []
    for date in dates:
        try:
            days.append(int(datetime(date[0], date[1], date[2], tzinfo=UTC).timestamp()) // _DAY)
        except (ValueError, IndexError):
            days.append(0)
    return tuple(days)


def _offsets(time: _Time, machine: Machine) -> set[int]:
    """A time that names no zone is in UTC, or in the machine's."""
    if time.offset is not None:
        return {time.offset}
    zones = (machine.started.utcoffset(), machine.started.astimezone().utcoffset())
    return {0, *(int((zone or timedelta()).total_seconds()) for zone in zones)}


def _is_within(time: _Time, machine: Machine) -> bool:
    first, last = machine.started.timestamp() - _SLACK, machine.ended.timestamp() + _SLACK
    for offset in _offsets(time, machine):
        clock = time.clock - offset
        moments = [day * _DAY + clock for day in time.days] if time.days else (first + (clock - first) % _DAY,)
        if any(first <= moment <= last for moment in moments):
            return True
    return False


def _is_ahead(time: _Time, machine: Machine) -> bool:
    """Whether it is on a later day than the run, in any zone."""
    return bool(time.days) and min(time.days) > machine.ended.timestamp() // _DAY + 1


def _keep_their_distance(parting: Parting, old: _Time, new: _Time) -> bool:
    """Whether each lies as far from its own run as the other, as `now + 1 hour` does."""
    if not parting.machines or not old.days or not new.days:
        return False
    recorded, received = parting.machines.recorded, parting.machines.received
    return any(
        _is_shift_of_runs(parting, (new.days[0] - old.days[0]) * _DAY + new.clock - theirs - old.clock + ours)
        for ours in _offsets(old, recorded)
        for theirs in _offsets(new, received)
    )


def _is_shift_of_runs(parting: Parting, seconds: float) -> bool:
    if not parting.machines:
        return False
    recorded, received = parting.machines.recorded, parting.machines.received
    least, most = received.started - recorded.ended, received.ended - recorded.started
    return least.total_seconds() - 2 <= seconds <= most.total_seconds() + 2


_DIGITS = regex(r"[\d.]{0,24}")
_EPOCH = regex(r"([12]\d{9})(?:\d{3}|\d{6}|\d{9}|\.\d{1,9})?(?!\d)")


def epoch(parting: Parting) -> Stretch | None:
    """Seconds since 1970, or their thousandths, millionths or billionths."""
    start, digits, _ = parting.token(_DIGITS)
    start += len(digits) - len(digits.lstrip("."))
    found = parting.both(_EPOCH, start)
    if not found or parting.after(found[0].end(), 1).isalpha():
        return None
    old, new = found
    label, machines = parting.label(start), parting.machines
    if _is_appointed(label):
        is_reading = _is_shift_of_runs(parting, int(new[1]) - int(old[1]))
    else:
        is_reading = not is_quantity(label) and (_is_called_read(label) or label[-1:] in (["time"], ["epoch"]))
    if not is_reading and machines:
        is_reading = all(
            machine.started.timestamp() - _SLACK <= int(match[1]) <= machine.ended.timestamp() + _SLACK
            for match, machine in ((old, machines.recorded), (new, machines.received))
        )
    if not is_reading:
        return None
    return parting.stretch(DriftKind.TIMESTAMP, start, old[0], new[0], echoes=parting.pairs.allows(old[0], new[0]))


_AGE = regex(
    r"(?:\d{1,3}|(?:[Aa]bout |[Ll]ess than )?an?) ?(?:(?P<brief>seconds?|secs?|s|ms|minutes?|mins?)|hours?|days?|weeks?"
    r"|months?|years?(?:, \d+ months?)?) ago\b|(?<=\bUp )(?P<up>\d\d? seconds?|Less than a second)"
)
_OF_A_COMMIT = regex(r"(?:\b[0-9a-f]{7,40}\b|^Date:)")


def age(parting: Parting) -> Stretch | None:
    """`3 seconds ago`, or a container's `Up 3 seconds`. An age in hours or days is noise only beside a commit."""
    if " ago" not in parting.after(parting.i) and "Up " not in parting.before(parting.i, 24):
        return None
    for start in _STARTS.finditer(parting.old, max(parting.line, parting.i - 16), parting.i + 1):
        found = parting.both(_AGE, start.start())
        if found and (
            all(match["brief"] or match["up"] for match in found) or _OF_A_COMMIT.search(parting.before(start.start()))
        ):
            return parting.stretch(DriftKind.TIMESTAMP, start.start(), found[0][0], found[1][0])
    return None
