"""The viewer in one file, which opens offline and can change nothing."""

import base64
import hashlib
from collections.abc import Sequence

from wiretape.comparing import compare_runs
from wiretape.settings.table import Settings
from wiretape.viewer import page
from wiretape.viewer.comparisons import comparison_page, pair_page
from wiretape.viewer.entries import TimelineRow, rows_of
from wiretape.viewer.packing import Pack
from wiretape.viewer.runs import run_line, run_page
from wiretape.viewer.steps import entry_of, raw_page, step_page
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json
from wiretape_store.format.run import Run
from wiretape_store.store import Store


def export_html(store: Store, runs: Sequence[Run], settings: Settings) -> bytes:
    """One run, or two to compare."""
    if len(runs) not in (1, 2):
        raise UsageError("a page holds one run, or two to compare")
    pack, names = Pack(), {run.header.id: run.name for run in runs}
    rows = list(map(rows_of, runs))
    lines = [_add_run(pack, store, run, own, names) for run, own in zip(runs, rows, strict=True)]
    pack.add("about", (), {"report": False})
    pack.add("runs", (), {"version": 1, "unlisted": 0, "pending": 0, "runs": lines, "gone": [], "store": ""})
    if len(runs) == 2:
        comparison, both = compare_runs(settings, (store, runs[0]), (store, runs[1])), (runs[0].name, runs[1].name)
        pack.add("compare", both, comparison_page(comparison, lines, rows))
        for index in range(len(comparison.pairs)):
            pack.add("pair", (*both, index), pair_page(comparison, index))
    script, styles = page.script(), page.styles()
    policy = page.policy(_hash(script), _hash(styles), "'none'")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{styles}</style>'
    data = pack.to_script_data(page.fragment_for([run.name for run in runs]))
    body = f'<script type="application/json" id="data">{data}</script>\n<script type="module">{script}</script>'
    return page.document(head, body).encode()


def _add_run(pack: Pack, store: Store, run: Run, rows: list[TimelineRow], names: dict[str, str]) -> Json:
    origin = run.header.forked_from
    pack.add("run", (run.name,), run_page(store, run, rows, parent=names.get(origin.id) if origin else None))
    for row in rows:
        if step := row.step:
            pack.add("step", (run.name, step.number), step_page(run, step))
            pack.add("raw", (run.name, step.number), raw_page(step))
        else:
            pack.add("entry", (run.name, row.key), entry_of(row))
    return run_line(store, run, rows)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
