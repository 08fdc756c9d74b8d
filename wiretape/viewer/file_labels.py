"""Which files the tool in each row of a timeline changed."""

from collections import defaultdict
from collections.abc import Sequence

from wiretape.viewer.entries import TimelineRow
from wiretape_calls.file_history import file_history
from wiretape_protocols.wire.loose import Json
from wiretape_store.format.run import Run
from wiretape_store.workspace.kept import KeptWorkspace
from wiretape_store.workspace.patches import with_renames

_FILES_NAMED = 8


def files_by_row(run: Run, rows: Sequence[TimelineRow]) -> dict[str, Json]:
    """For each tool that changed files: how many, the first few, and whether other tools ran with it. Raises Damage."""
    if not (kept := KeptWorkspace.of(run)):
        return {}
    tools = defaultdict[int, list[TimelineRow]](list)
    for row in rows:
        if row.entry.tool_call:
            tools[row.entry.tool_call.step].append(row)
    paths, shared = defaultdict[str, set[str]](set), set()
    for found in file_history(kept, [row.entry for row in rows]):
        running = [row.key for step in found.called_in for row in tools[step] if row.entry.name in found.tools]
        changed = {change.path for change in with_renames(found.changes)}
        for key in running:
            paths[key] |= changed
        if len(running) > 1:
            shared.update(running)
    return {
        key: {"count": len(own), "paths": sorted(own)[:_FILES_NAMED], "shared": key in shared}
        for key, own in paths.items()
    }
