"""What a run's tools did to its workspace, for the Files tab."""

from collections.abc import Sequence

from wiretape.viewer.entries import TimelineRow
from wiretape_calls.file_history import FilesChanged, file_history
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json, encodable
from wiretape_store.format.run import Run
from wiretape_store.workspace.kept import FileChange, KeptWorkspace
from wiretape_store.workspace.patches import described_patch, with_renames

WHOLE_RUN = "all"
"""In place of a change's number: from the start of the run to its end."""

_NAMED = 5
_MOST_PATCH_BYTES = 8 << 20


def files_page(run: Run, rows: Sequence[TimelineRow]) -> Json:
    """Each time that files were found changed, with the rows of the timeline that it belongs to. It has no patches."""
    kept = _workspace(run)
    history = file_history(kept, [row.entry for row in rows])
    return {"changes": [_summary(each, rows) for each in history], "kept_to_the_end": kept.has_end}


def patch_page(run: Run, change: str) -> Json:
    """`change` is a place in the list of `files_page`, or `WHOLE_RUN`."""
    kept = _workspace(run)
    if change == WHOLE_RUN:
        return _patches(kept.net_changes())
    for index, (_, changes) in enumerate(kept.history()):
        if str(index) == change:
            return _patches(changes)
    raise UsageError(f"this run has no change {change}")


def patch_pages(run: Run) -> dict[str, Json]:
    """Every `patch_page` of a run, for an export."""
    kept = _workspace(run)
    pages = {str(index): _patches(changes) for index, (_, changes) in enumerate(kept.history())}
    return pages | {WHOLE_RUN: _patches(kept.net_changes())}


def _workspace(run: Run) -> KeptWorkspace:
    if not (kept := KeptWorkspace.of(run)):
        raise UsageError("this run has no workspace. Record it with --workspace DIR")
    return kept


def _summary(changed: FilesChanged, rows: Sequence[TimelineRow]) -> Json:
    def ran(row: TimelineRow) -> bool:
        call = row.entry.tool_call
        return row.is_tool and call is not None and call.step in changed.called_in and row.entry.name in changed.tools

    # Changes that no tool accounts for go with the step that found them.
    found_by = str(changed.step) if changed.step else next((row.key for row in reversed(rows) if row.step), "")
    tools = [row.key for row in rows if ran(row)]
    changes = with_renames(changed.changes)
    return {
        "before": changed.step,
        "tools": changed.tools,
        "is_shared": len(tools) > 1,
        "keys": [*tools, *map(str, changed.called_in)] or [found_by],
        "paths": [encodable(change.path) for change in changes[:_NAMED]],
        "count": len(changes),
    }


def _patches(found: Sequence[FileChange]) -> Json:
    changes, files, size = with_renames(found), list[Json](), 0
    for change in changes:
        if size > _MOST_PATCH_BYTES:
            break
        files.append(described_patch(change))
        size += len(files[-1]["patch"])
    return {"files": files, "more": len(changes) - len(files)}
