"""Comparing two runs by the tools that they called."""

from collections.abc import Iterator
from dataclasses import dataclass

from wiretape_calls.mcp import is_named_for
from wiretape_calls.reading import read_call
from wiretape_debugger.diffing import findings
from wiretape_debugger.diffing.alignment import Alignment, Period, moved
from wiretape_debugger.diffing.bodies import as_content, plain
from wiretape_debugger.diffing.compared import ComparedRuns, ComparedStep, periods
from wiretape_debugger.diffing.comparison import Change, Pair, State, Subject
from wiretape_debugger.diffing.tolerating import Tolerator
from wiretape_protocols.providers.call import McpCall
from wiretape_protocols.wire import mcp
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.difference import Difference
from wiretape_store.step import Ending, Step

# The providers' words for an answer that ran out of tokens, in lower case.
_OUT_OF_TOKENS = frozenset({"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"})
_UNCOMPARED = as_content(None)


@dataclass(frozen=True, slots=True)
class _ToolCall:
    tool: str
    arguments: Content
    step: Step
    period: Period


def tool_pairs(runs: ComparedRuns, *, arguments: bool) -> list[Pair]:
    a, b = (list(_uses(runs, side, arguments)) for side in (runs.a, runs.b))
    alignment = Alignment(a, b)
    alignment.pair_equal(lambda use: (use.tool, use.arguments.key))
    tolerator = runs.tolerator
    if arguments and not tolerator.is_strict:
        alignment.pair_alike(lambda x, y: x.tool == y.tool and not tolerator.in_bodies(x.arguments, y.arguments))
    out_of_order = moved(alignment.links.items(), lambda: ([use.period for use in a], [use.period for use in b]))
    alignment.pair_equal(lambda use: use.tool)
    alignment.pair_alike(lambda ours, theirs: ours.step.request.url == theirs.step.request.url)
    pairs = []
    for i, j in alignment.rows():
        if i is not None and j is not None:
            pair = _pair(a[i], b[j], tolerator)
            pairs.append(findings.as_moved(pair) if i in out_of_order else pair)
        elif i is not None:
            pairs.append(findings.only_in("a", a[i].step, a[i].tool, Subject.TOOL))
        elif j is not None:
            pairs.append(findings.only_in("b", b[j].step, b[j].tool, Subject.TOOL))
    return pairs


def last_model_call(side: list[ComparedStep]) -> str:
    for each in reversed(side):
        if said := each.completion:
            response = each.step.response
            if said.error or not response or response.status >= 400:
                return "failed"
            whole = each.outcome[1] == Ending.COMPLETE and said.finish_reason.lower() not in _OUT_OF_TOKENS
            return "finished" if whole else "cut"
    return "none"


def _uses(runs: ComparedRuns, side: list[ComparedStep], arguments: bool) -> Iterator[_ToolCall]:
    unserved: list[str] = []
    for each, period in zip(side, periods(side), strict=True):
        if each.completion:
            unserved += [part.name for part in each.tool_calls]
            called = [(part.name, each.arguments(part.text)) for part in each.tool_calls]
        elif isinstance(call := read_call(each.step), McpCall):
            own = call.method == mcp.CALL_TOOL and not _serves(call.tool, unserved)
            called = [(call.tool, each.arguments(call.arguments))] if own else []
        else:
            body = plain(each.request_body.content) if arguments else None
            called = [(each.route, {"path": each.target.path, "query": each.target.as_value()["query"], "body": body})]
        for tool, value in sorted(called, key=lambda use: use[0]):
            yield _ToolCall(tool, runs.body(as_content(value)).content if arguments else _UNCOMPARED, each.step, period)


def _serves(tool: str, unserved: list[str]) -> bool:
    """Takes the model's call that this one carries out."""
    for name in sorted(unserved, key=len):
        if is_named_for(name, tool):
            unserved.remove(name)
            return True
    return False


def _pair(a: _ToolCall, b: _ToolCall, tolerator: Tolerator) -> Pair:
    if a.tool == b.tool:
        found = tolerator.in_bodies(a.arguments, b.arguments)
        changes = [findings.differs(Subject.TOOL, a.step, difference, f"call of {a.tool}") for difference in found]
    else:
        summary = f"A calls {a.tool} where B calls {b.tool}"
        changes = [Change(Subject.TOOL, a.step.number, "a", summary, Difference("the tool", a.tool, b.tool))]
    return Pair(a.step, b.step, a.tool, State.CHANGED if changes else State.SAME, tuple(changes))
