"""Changes of files as a patch that `git apply` takes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import diff_bytes, unified_diff
from hashlib import sha256
from posixpath import basename
from typing import NamedTuple

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire.loose import Json, encodable
from wiretape_store.workspace.contents import WITHHELD
from wiretape_store.workspace.entries import Entry, Kind, joined
from wiretape_store.workspace.kept import FileChange

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


class Patch(NamedTuple):
    """That of one file, with how many lines it adds and removes."""

    text: bytes
    added: int = 0
    removed: int = 0
    why_not_shown: str = ""
    """Such as `is binary`. Then the text only says that the file changed, and git does not take it."""


def with_renames(changes: Iterable[FileChange]) -> list[FileChange]:
    """Make one change of a deleted file and an added one that has its content. One of the same name is preferred."""
    by_path = {change.path: change for change in changes}
    added, deleted = ([each for each in by_path.values() if each.what == what] for what in ("added", "deleted"))
    if not (added and deleted):
        return list(by_path.values())
    identities = {each.path: _identity(each.new) for each in added} | {
        each.path: _identity(each.old) for each in deleted
    }
    for name_of in (basename, lambda _: ""):
        sources = defaultdict(list)
        for old, _ in reversed(deleted):
            if identities[old.path] and old.path in by_path:
                sources[identities[old.path], name_of(old.path)].append(old)
        for _, new in added:
            if by_path[new.path].what == "added" and (found := sources[identities[new.path], name_of(new.path)]):
                by_path[new.path] = FileChange(old := found.pop(), new)
                del by_path[old.path]
    return list(by_path.values())


def described_patch(change: FileChange) -> Json:
    """For the viewer, and for a report that it will show."""
    text, added, removed, why_not_shown = patch_of(change)
    about: Json = {"path": encodable(change.path), "what": change.what, "added": added, "removed": removed}
    if change.what == "renamed":
        about["old_path"] = encodable(change.old.path)
    if why_not_shown:
        about["why_not_shown"] = why_not_shown
    return about | {"patch": text.decode(errors="backslashreplace")}


def patch_of(change: FileChange, within: str = "") -> Patch:
    """`within` is put before the path."""
    old, new = change
    if old.has_content and new.has_content and old.kind is not new.kind:  # git has no word for that.
        first = patch_of(FileChange(old, Entry(old.path, Kind.GONE)), within)
        second = patch_of(FileChange(Entry(new.path, Kind.GONE), new), within)
        return Patch(first.text + second.text, second.added, first.removed, first.why_not_shown or second.why_not_shown)
    source, target = joined(within, old.path), joined(within, new.path)
    a, b = _quoted(f"a/{source}"), _quoted(f"b/{target}")
    head = b"diff --git %b %b\n%b" % (a, b, _modes(old, new).encode())
    a, b = (b"/dev/null" if entry.kind is Kind.GONE else name for entry, name in ((old, a), (new, b)))
    before, after = old.read(), new.read()
    if source != target:
        head += b"similarity index 100%\n" if before and before == after else b""
        head += b"rename from %b\nrename to %b\n" % (_quoted(source), _quoted(target))
    if before and before == after:
        return Patch(head)
    if why := "was not kept" if Kind.SKIPPED in (old.kind, new.kind) else _why_not_text(before, after):
        return Patch(head + b"Binary files %b and %b differ\n" % (a, b), why_not_shown=why)
    lines = list(diff_bytes(unified_diff, _lines(before), _lines(after), a, b))
    text = b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)
    signs = [line[:1] for line in lines[2:]]
    return Patch(head + text, signs.count(b"+"), signs.count(b"-"))


def _modes(old: Entry, new: Entry) -> str:
    if old.kind is Kind.GONE:
        return f"new file mode {new.git_mode}\n"
    if new.kind is Kind.GONE:
        return f"deleted file mode {old.git_mode}\n"
    differs = old.has_content and new.has_content and old.git_mode != new.git_mode
    return f"old mode {old.git_mode}\nnew mode {new.git_mode}\n" if differs else ""


def _why_not_text(*contents: bytes) -> str:
    if WITHHELD in contents:
        return "is binary, and was withheld because it holds a secret"
    if any(len(content) > MIB for content in contents):
        return "is over 1 MiB"
    return "is binary" if any(b"\0" in content for content in contents) else ""


def _identity(entry: Entry) -> tuple[Kind, bytes] | None:
    """None if the content is not known, or is empty and so says nothing of where the file came from."""
    content = entry.read()
    return (entry.kind, sha256(content).digest()) if content not in (b"", WITHHELD) else None


def _lines(content: bytes) -> list[bytes]:
    """Only a line feed ends one."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda found: b"\\%03o" % ord(found[0]), name)
    return name if escaped == name and b" " not in name else b'"%b"' % escaped
