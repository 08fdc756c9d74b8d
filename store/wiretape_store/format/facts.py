"""The facts of the machine that a run was recorded on. Like its folders, a run knows them by length and hash alone.

They are gathered at each start, so nothing here starts a process or asks a name server, as `platform.platform` and
`socket.getfqdn` do. A fact that the system does not give is left out.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import StrEnum
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple, Self

from wiretape_protocols.patterns import regex
from wiretape_store.format.folders import check_of, current_paths

_NOT_IN_A_SLUG = regex(r"[^A-Za-z0-9]")
_MAC_VERSION = regex(r"<key>ProductVersion</key>\s*<string>([\d.]+)<")
_MAX_DAYS = 366
"""Of a longer run, only so many days count."""
_MAX_AGE = 3660
"""How many days before a run's start an inherited day is looked for."""
# Node and browsers keep the names that some zones had earlier.
_SAME_ZONE = (
    ("UTC", "Etc/UTC"),
    ("Asia/Kolkata", "Asia/Calcutta"),
    ("Asia/Ho_Chi_Minh", "Asia/Saigon"),
    ("Asia/Kathmandu", "Asia/Katmandu"),
    ("Asia/Yangon", "Asia/Rangoon"),
    ("Europe/Kyiv", "Europe/Kiev"),
    ("America/Argentina/Buenos_Aires", "America/Buenos_Aires"),
)


class Role(StrEnum):
    """What a fact is. A value stands only for another of the same role. `docs/format.md` describes each."""

    WORKING = "working"
    REPOSITORY = "repository"
    PARENT = "parent"
    """Followed by a space and how many levels up it is."""
    NAME = "name"
    LOWER_NAME = "lower name"
    NAME_SLUG = "name slug"
    SLUG = "slug"
    """These four are of the working folder. After `repository` and a space, they are of the repository's root."""
    USER = "user"
    GROUP = "group"
    HOST = "host"
    SHORT_HOST = "short host"
    RELEASE = "release"
    VERSION = "version"
    PLATFORM = "platform"
    ZONE = "zone"
    SYSTEM_ZONE = "system zone"
    ABBREVIATION = "abbreviation"
    STANDARD_TIME = "standard time"
    OFFSET = "offset"
    DAY = "day"
    LOCAL_DAY = "local day"


class Fact(NamedTuple):
    """A value that a run knows only by its length in bytes and its hash."""

    role: str
    size: int
    check: str

    @classmethod
    def of(cls, role: str, value: str) -> Self:
        data = value.encode(errors="surrogatepass")
        return cls(str(role), len(data), check_of(data))


def current_facts(working: str | None = None) -> tuple[Fact, ...]:
    paths = current_paths(working)
    homes = [path for role, path in paths if role == "home"]
    facts = [
        fact for role, path in paths if role == "working" for fact in folder_facts(path, homes, _repository_above(path))
    ]
    facts += (Fact.of(role, value) for role, value in (*_user(), *_system(), *_zone()) if value)
    return tuple(dict.fromkeys(facts))


def folder_facts(working: str, homes: Iterable[str] = (), repository: str | None = None) -> list[Fact]:
    """What follows from the path of the working folder, which may be another system's."""
    flavour = PurePosixPath if working.startswith("/") else PureWindowsPath
    own = flavour(working)
    above = {f"{Role.PARENT} {up}": path for up, path in enumerate(own.parents, 1) if path.name}
    values = list(_names(own))
    if repository:
        above[Role.REPOSITORY] = flavour(repository)
        values += ((f"{Role.REPOSITORY} {role}", value) for role, value in _names(flavour(repository)))
    values += ((role, str(path)) for role, path in above.items())
    for home in map(flavour, homes):
        inside = ((role, path) for role, path in {Role.WORKING: own, **above}.items() if home in path.parents)
        values += ((role, str("~" / path.relative_to(home))) for role, path in inside)
    return [Fact.of(role, value) for role, value in values if value]


def slug_of(text: str) -> str:
    return _NOT_IN_A_SLUG.sub("-", text).lstrip("-")


def offsets_in(facts: Iterable[Fact]) -> set[int]:
    """The minutes by which the clock was ahead of UTC. There are so few that each can be tried."""
    held = {fact for fact in facts if fact.role == Role.OFFSET}
    return {
        minutes
        for minutes in range(-12 * 60, 14 * 60 + 1, 15)
        if held and Fact.of(Role.OFFSET, _offset(minutes)) in held
    }


def days_spanned(started: datetime, ended: datetime, offsets: Iterable[int]) -> set[date]:
    """From one time in UTC to another, by clocks that are so many minutes ahead."""
    days: set[date] = set()
    for minutes in offsets:
        with suppress(OverflowError):
            first, last = ((moment + timedelta(minutes=minutes)).toordinal() for moment in (started, ended))
            days.update(map(date.fromordinal, range(first, min(last + 1, first + _MAX_DAYS))))
    return days


def day_facts(started: datetime, ended: datetime, facts: Iterable[Fact]) -> tuple[Fact, ...]:
    clocks = {Role.DAY: {0}, Role.LOCAL_DAY: offsets_in(facts) or {0}}
    spanned = {role: sorted(days_spanned(started, ended, offsets)) for role, offsets in clocks.items()}
    return tuple(Fact.of(role, day.isoformat()) for role, days in spanned.items() for day in days)


def days_in(facts: Iterable[Fact], role: Role, started: datetime) -> set[date]:
    """The days that a run inherited, which are tried one by one from its start backwards."""
    wanted, days = {fact for fact in facts if fact.role == role}, set[date]()
    latest = min(started.toordinal() + 2, date.max.toordinal())
    for day in map(date.fromordinal, range(latest, max(latest - _MAX_AGE, 0), -1)):
        if len(days) == len(wanted):
            break
        if Fact.of(role, day.isoformat()) in wanted:
            days.add(day)
    return days


def _names(path: PurePath) -> Iterator[tuple[str, str]]:
    yield Role.NAME, path.name
    yield Role.LOWER_NAME, path.name.lower()
    yield Role.NAME_SLUG, "-".join(filter(None, slug_of(path.name.lower()).split("-")))
    yield Role.SLUG, slug_of(str(path))


def _repository_above(working: str) -> str | None:
    """None also if the working folder is itself the root."""
    own = PurePath(working)
    root = next((path for path in (own, *own.parents) if os.path.exists(path / ".git")), own)
    return str(root) if root != own and root.name else None


def _user() -> Iterator[tuple[Role, str]]:
    # Some programs believe the environment, and others the user database.
    for variable in ("LOGNAME", "USER", "USERNAME"):
        yield Role.USER, os.environ.get(variable, "")
    if sys.platform != "win32":
        import grp
        import pwd

        with suppress(KeyError):
            yield Role.USER, pwd.getpwuid(os.getuid()).pw_name
        with suppress(KeyError):
            yield Role.GROUP, grp.getgrgid(os.getgid()).gr_name


def _system() -> Iterator[tuple[Role, str]]:
    if sys.platform == "win32":
        # The variable is in capitals, whatever the name is.
        hosts = [host := os.environ.get("COMPUTERNAME", ""), host.lower()]
        yield Role.RELEASE, ".".join(map(str, sys.getwindowsversion()[:3]))
    else:
        system = os.uname()
        hosts = [system.nodename]
        yield Role.RELEASE, system.release
        yield Role.VERSION, system.version
        with suppress(ValueError, OSError):
            yield Role.PLATFORM, (os.confstr("CS_GNU_LIBC_VERSION") or "").replace(" ", "")
    if sys.platform == "darwin" and (
        found := _MAC_VERSION.search(_text_of("/System/Library/CoreServices/SystemVersion.plist"))
    ):
        yield Role.PLATFORM, f"macOS-{found[1]}"
    for host in hosts:
        yield Role.HOST, host
        yield Role.SHORT_HOST, host.partition(".")[0]


def _zone() -> Iterator[tuple[Role, str]]:
    now = time.localtime()
    yield Role.OFFSET, _offset(now.tm_gmtoff // 60)
    yield Role.ABBREVIATION, now.tm_zone
    yield Role.STANDARD_TIME, time.tzname[0]
    system = _zone_in("/etc/localtime") or _text_of("/etc/timezone").strip() or ("" if now.tm_gmtoff else "UTC")
    chosen = os.environ.get("TZ", "").lstrip(":")
    # Not every program heeds the variable.
    names = {Role.ZONE: (_zone_in(chosen) if chosen.startswith("/") else chosen) or system, Role.SYSTEM_ZONE: system}
    for role, name in names.items():
        for spelling in next((same for same in _SAME_ZONE if name in same), (name,)):
            yield role, spelling


def _offset(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}{abs(minutes) % 60:02}"


def _zone_in(path: str) -> str:
    """The name of a zone's file, or of the one that a link names. Further links lead to other names of that zone."""
    with suppress(OSError):
        path = os.readlink(path)
    return path.partition("zoneinfo/")[2].removeprefix("posix/")


def _text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(4096)
    except OSError:
        return ""
