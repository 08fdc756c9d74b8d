"""Resending from the page. It is told where a request would go, and must name that place to send it."""

import os
import tempfile
import threading
from dataclasses import asdict
from pathlib import Path

from wiretape.launch.trust import throwaway_trust
from wiretape.settings.table import Settings
from wiretape.viewer.answers import about_the_answer
from wiretape.viewer.entries import step_in
from wiretape.viewer.form_words import errors_for_a_form, for_a_form
from wiretape.viewer.open_runs import check_recording
from wiretape_calls.reading import read_completion
from wiretape_debugger.diffing import word_diff
from wiretape_debugger.resending import ResendPlan, parse_header, plan, resend
from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import PartKind
from wiretape_protocols.wire.json_paths import path_text
from wiretape_protocols.wire.loose import Json, items, text
from wiretape_replay.tap.upstream import Upstream
from wiretape_store.format.run import Run
from wiretape_store.step import Ending, Step


@errors_for_a_form()
def plan_page(run: Run, asked: Json) -> Json:
    planned = _plan(run, asked)
    (request,) = planned.requests
    where = {"method": request.method, "url": str(request.url), "host": request.url.authority}
    return where | {"warnings": list(map(for_a_form, planned.warnings()))}


@errors_for_a_form()
def resent_page(run: Run, asked: Json, settings: Settings, cancel: threading.Event) -> Json:
    planned, answered = _plan(run, asked), list[Step]()
    if (url := str(planned.requests[0].url)) != text(asked, "url"):
        raise UsageError(f"this would go to {url}, which is not the address that was shown. Nothing was sent")
    with tempfile.TemporaryDirectory(prefix="wiretape-") as folder:
        roots = throwaway_trust(Path(folder), settings.upstream_ca).roots
        upstream = Upstream.from_environment(os.environ, roots, settings.client_cert)
        (result,) = resend(planned, upstream, limits=settings.limits, on_answer=answered.append, cancel=cancel)
    page = result.to_json()
    return page | {
        "old": _side(page["old"], planned.requests[0].step),
        "new": [_side(page["new"][0], answered[0])],
        "cancelled": answered[0].ending is Ending.CLIENT_LEFT,
        "spans": [tuple(span) for span in word_diff(result.old.text, result.new[0].text)],
    }


def _side(summary: Json, step: Step) -> Json:
    """With what the summary leaves out of an answer, such as an image that was paid for."""
    said = read_completion(step)
    others = [part for part in (said.parts if said else ()) if part.kind not in (PartKind.TEXT, PartKind.TOOL_CALL)]
    fault = summary["fault"] and for_a_form(summary["fault"])
    return summary | about_the_answer(step) | {"fault": fault, "other_parts": list(map(asdict, others))}


def _plan(run: Run, asked: Json) -> ResendPlan:
    check_recording(run, asked)
    changes = []
    for change in items(asked, "changes"):
        match change:
            case [str(path), str(value)]:
                changes.append((path, value))
            case [list(place), str(value)] if all(type(key) in (str, int) for key in place):
                changes.append((path_text(place), value))
            case _:
                raise UsageError("a change is a JSONPath or a list of keys, and then a value as JSON text")
    headers = (parse_header(header),) if (header := text(asked, "header").strip()) else ()
    return plan(run, step_in(asked), changes, environment=os.environ, headers=headers)
