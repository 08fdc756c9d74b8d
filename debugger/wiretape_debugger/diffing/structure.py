"""Comparing two runs by the tools that they called."""

from collections.abc import Iterator
from dataclasses import dataclass

from wiretape_calls.mcp import is_named_for
from wiretape_calls.reading import read_call
from wiretape_debugger.diffing import findings
from wiretape_debugger.diffing.alignment import Alignment, Period, moved
from wiretape_debugger.diffing.bodies import as_content, plain
from wiretape_debugger.diffing.comparison import Change, Pair, State, Subject
from wiretape_debugger.diffing.values import body_differences
from wiretape_debugger.diffing.views import View, Views, periods
from wiretape_protocols.providers.call import McpCall
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.difference import Difference
from wiretape_store.step import Ending, Step

# The providers' words for an answer that ran out of tokens, in lower case.
_OUT_OF_TOKENS = frozenset({"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"})
_UNCOMPARED = as_content(None)


@dataclass(frozen=True, slots=True)
class _Use:
    tool: str
    arguments: Content
    step: Step
    period: Period


def tool_pairs(views: Views, *, arguments: bool) -> list[Pair]:
    a, b = (list(_uses(views, side, arguments)) for side in (views.a, views.b))
    alignment = Alignment(a, b)
    alignment.pair_equal(lambda use: (use.tool, use.arguments.key))
    out_of_order = moved(alignment.links.items(), lambda: ([use.period for use in a], [use.period for use in b]))
    alignment.pair_equal(lambda use: use.tool)
    alignment.pair_alike(lambda ours, theirs: ours.step.request.url == theirs.step.request.url)
    pairs = []
    for i, j in alignment.rows():
        if i is not None and j is not None:
            pair = _pair(a[i], b[j])
            pairs.append(findings.as_moved(pair) if i in out_of_order else pair)
        elif i is not None:
            pairs.append(findings.only_in("a", a[i].step, a[i].tool, Subject.TOOL))
        elif j is not None:
            pairs.append(findings.only_in("b", b[j].step, b[j].tool, Subject.TOOL))
    return pairs


def last_model_call(side: list[View]) -> str:
    for view in reversed(side):
        if said := view.completion:
            response = view.step.response
            if said.error or not response or response.status >= 400:
                return "failed"
            whole = view.outcome[1] == Ending.COMPLETE and said.finish_reason.lower() not in _OUT_OF_TOKENS
            return "finished" if whole else "cut"
    return "none"


def _uses(views: Views, side: list[View], arguments: bool) -> Iterator[_Use]:
    unserved: list[str] = []
    for view, period in zip(side, periods(side), strict=True):
        if view.completion:
            unserved += [part.name for part in view.tool_calls]
            called = [(part.name, view.arguments(part.text)) for part in view.tool_calls]
        elif isinstance(call := read_call(view.step), McpCall):
            own = call.method == "tools/call" and not _serves(call.tool, unserved)
            called = [(call.tool, view.arguments(call.arguments))] * own
        else:
            body = plain(view.request.content) if arguments else None
            called = [(view.route, {"path": view.target.path, "query": view.target.as_value()["query"], "body": body})]
        for tool, value in sorted(called, key=lambda use: use[0]):
            yield _Use(tool, views.seen(as_content(value)).content if arguments else _UNCOMPARED, view.step, period)


def _serves(tool: str, unserved: list[str]) -> bool:
    """Takes the model's call that this one carries out."""
    for name in sorted(unserved, key=len):
        if is_named_for(name, tool):
            unserved.remove(name)
            return True
    return False


def _pair(a: _Use, b: _Use) -> Pair:
    if a.tool == b.tool:
        found = body_differences(a.arguments, b.arguments)
        changes = [findings.differs(Subject.TOOL, a.step, difference, f"call of {a.tool}") for difference in found]
    else:
        summary = f"A calls {a.tool} where B calls {b.tool}"
        changes = [Change(Subject.TOOL, a.step.number, "a", summary, Difference("the tool", a.tool, b.tool))]
    return Pair(a.step, b.step, a.tool, State.CHANGED if changes else State.SAME, tuple(changes))
