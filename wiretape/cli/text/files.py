"""What a run did to its workspace, for `show`: the files that each tool changed, and patches."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from wiretape.session.folders import named
from wiretape_calls.file_history import FilesChanged, file_history
from wiretape_calls.timeline import Entry, timeline
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import printable
from wiretape_protocols.wire.loose import encodable
from wiretape_store.format.run import Run
from wiretape_store.workspace.kept import FileChange, KeptWorkspace
from wiretape_store.workspace.patches import patch_of, with_renames
from wiretape_store.workspace.putting_back import has_placeholder

_FILES_LISTED = 10
_PATCH_LINES = 100


def heading(run: Run) -> Iterator[str]:
    if kept := KeptWorkspace.of(run):
        own = next((each for each in kept.start.repositories if not each.path and each.commit), None)
        branch = f" of {own.branch.removeprefix('refs/heads/')}" if own and own.branch else ""
        commit = f", at commit {own.commit[:12]}{branch}" if own else ""
        yield printable(f"workspace: {kept.start.folder}{commit}{'' if kept.has_end else ', not kept to the end'}")


def of_run(run: Run, entries: Sequence[Entry]) -> Iterator[str]:
    if (kept := KeptWorkspace.of(run)) and (history := file_history(kept, entries)):
        yield "\nfiles changed:"
        for each in history:
            changes = with_renames(each.changes)
            files = [_file(change) for change in changes[:_FILES_LISTED]]
            more = [f"and {len(changes) - len(files)} more"] if len(changes) > len(files) else []
            yield printable(f"  {_when(each)}: {', '.join(files + more)}")
        yield ""
        yield from _patch_lines(kept.net_changes(), f"wiretape show {shlex.quote(run.name)} --patch")


def of_step(run: Run, number: int) -> Iterator[str]:
    """What changed just before it, and what the tools that it called changed."""
    kept = KeptWorkspace.of(run)
    for each in file_history(kept, timeline(run)) if kept else ():
        if each.step == number or number in each.called_in:
            yield printable(f"\nfiles changed {_when(each)}:", keep="\n")
            step = f" {each.step}" if each.step else ""
            yield from _patch_lines(each.changes, f"wiretape show {shlex.quote(run.name)}{step} --patch")


def whole_patch(run: Run, number: int | None) -> tuple[list[bytes], list[str]]:
    """A patch for `git apply`, with paths from the top of the repository, and the warnings that go with it."""
    if not (kept := KeptWorkspace.of(run)):
        raise UsageError(f'run "{run.name}" has no workspace, and so no patch. Record it with --workspace DIR')
    if number is not None:
        run.step(number)
    before = (change for found, changes in kept.history() if found.step == number for change in changes)
    changes = kept.net_changes() if number is None else before
    patches = {change.path: patch_of(change, kept.start.within) for change in with_renames(changes)}
    texts = {path: patch.text for path, patch in patches.items() if not patch.why_not_shown}
    checkout = f"wiretape checkout {shlex.quote(run.name)} DIR"
    warnings = []
    if binary := [path for path in patches if path not in texts]:
        warnings.append(f"left out as binary or too large: {named(binary)}. {checkout} writes all that was kept")
    if redacted := [path for path, text in texts.items() if has_placeholder(text)]:
        warnings.append(
            f"warning: the patch has placeholders in {named(redacted)}. {checkout} puts today's values back"
        )
    return list(texts.values()), warnings


def described(run: Run) -> dict[str, Any]:
    """For `--json`."""
    if not (kept := KeptWorkspace.of(run)):
        return {}
    repositories = [
        {"path": encodable(each.path), "commit": each.commit, "branch": encodable(each.branch)}
        for each in kept.start.repositories
    ]
    history = file_history(kept, timeline(run))
    changes = [{"step": each.step, "tools": each.tools, "files": list(map(_json, each.changes))} for each in history]
    about = {"folder": encodable(kept.start.folder), "repositories": repositories, "kept_to_the_end": kept.has_end}
    return {"workspace": about | {"changes": changes}}


def _when(changed: FilesChanged) -> str:
    moment = f"before step {changed.step}" if changed.step else "before the end"
    return f"{moment}, by {', '.join(changed.tools)}" if changed.tools else moment


def _patch_lines(changes: Sequence[FileChange], whole_by: str) -> Iterator[str]:
    """`whole_by` is the command that prints a long one whole."""
    texts = (patch_of(change).text.decode(errors="backslashreplace") for change in with_renames(changes))
    for count, line in enumerate(line for text in texts for line in text.split("\n")[:-1]):
        if count == _PATCH_LINES:
            yield f"… the whole patch: {whole_by}"
            return
        yield line


def _json(change: FileChange) -> dict[str, Any]:
    text, added, removed, _ = patch_of(change)
    about = {"path": encodable(change.path), "what": change.what, "added": added, "removed": removed}
    return about | {"patch": text.decode(errors="backslashreplace")}


def _file(change: FileChange) -> str:
    patch = patch_of(change)
    counts = " ".join(f"{sign}{count}" for sign, count in (("+", patch.added), ("-", patch.removed)) if count)
    said = ", ".join(filter(None, ["" if change.what == "changed" and counts else change.what, counts]))
    source = f" from {change.old.path}" if change.what == "renamed" else ""
    return f"{change.path} ({said}{source})"
