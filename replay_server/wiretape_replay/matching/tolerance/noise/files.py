"""What `ls -l` and `stat` say of the machine. A file's name, size and permissions are the file's own, and count."""

import re

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise.parting import Parting, line_end

_MODE = r"(?P<mode>[-dlbcps](?:[-r][-w][-xsStT]){3})"
_HAS_MODE = regex(r"[-dlbcps][-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@ ]")
_MONTH = r"(?:[^\W\d]{3,5}\.?|\d\d?[月월])"
_ROW = regex(
    rf"(?:(?P<inode> {{0,12}}\d{{1,20}}(?: {{1,8}}\d{{1,9}})?) )?{_MODE}[.+@]? {{1,8}}(?P<links>\d{{1,6}})"
    r"(?: {1,32}[^\s,]{1,64}){0,2}? {1,32}(?P<size>\d{1,4}, {1,4}\d{1,4}|\d[\d.,]{0,18}[BKMGTPk]?) {1,2}"
    rf"(?:(?:{_MONTH} {{1,3}}\d\d?|\d\d?\.? {_MONTH}) {{1,3}}(?:\d\d:\d\d(?::\d\d \d{{4}})?|\d{{4}})"
    r"|\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d(?:\.\d{1,9})? [+-]\d{4})?)?|\d\d-\d\d \d\d:\d\d) {1,2}(?=\S|\x1f)"
)
_TOTAL = regex(r"(?:total|totale|totaal|insgesamt|razem|итого) \d[\d.,]{0,12}[BKMGT]?(?=\s{0,4}\n)")
_DOTS = regex(r"\x1f*\.\.?\x1f*/?(?:\s|$)")


def long_listing(parting: Parting) -> Stretch | None:
    """The columns before a name, or the total above them."""
    mode = _HAS_MODE.search(parting.old, max(parting.line, parting.i - 120), parting.i + 32)
    if not mode:
        return None
    if mode.start() > line_end(parting.old, parting.i):
        return _total(parting)
    found = parting.both(_ROW, parting.line) or parting.both(_ROW, min(mode.start(), parting.i))
    if not found or not _is_same_file(*found):
        return None
    return parting.stretch(DriftKind.FILE_DETAILS, found[0].start(), found[0][0], found[1][0])


def _is_same_file(old: re.Match[str], new: re.Match[str]) -> bool:
    kind = old["mode"][0]
    if kind == new["mode"][0] == "d" and _DOTS.match(old.string, old.end()):
        return True  # The folder itself and the one above it were made by whoever set up the machine.
    if old["mode"] != new["mode"]:
        return False
    # A link's size is the length of its target, which is compared after it.
    return kind in "dl" or old.group("links", "size") == new.group("links", "size")


def _total(parting: Parting) -> Stretch | None:
    found = parting.both(_TOTAL, max(parting.line, parting.old.rfind("total ", parting.line, parting.i)))
    return found and parting.stretch(DriftKind.FILE_DETAILS, found[0].start(), found[0][0], found[1][0])


_STATUS = regex(r"Device: [\w,/]{1,24}\s{1,12}Inode: \d{1,20} {0,12}|[UG]id: \( {0,8}\d{1,10}/ {0,8}[^\s)]{1,32}\)")


def status_field(parting: Parting) -> Stretch | None:
    """The device, the inode and the owner in the output of `stat`."""
    before = parting.before(parting.i, 64)
    back = len(before) - max(map(before.rfind, ("Device: ", "Uid: (", "Gid: (")))
    found = parting.both(_STATUS, parting.i - back) if back <= len(before) else None
    return found and parting.stretch(DriftKind.FILE_DETAILS, found[0].start(), found[0][0], found[1][0])
