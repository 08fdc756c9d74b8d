"""A run's model calls as threads: what each call continues, what is new in it, and what its tools returned.

`read_threads` reads a whole run. `continuation_of` answers for one step, and reads only as far back as it must.
`turns` reads the requests, and `linking` finds the call that each continues.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wiretape_calls.linking import LinkedCall, Linker, changed_messages, is_aside, phrases_of, quotes
from wiretape_calls.reading import ModelAnswer, may_be_model_call, read_answer
from wiretape_calls.turns import PromptReader, SplitPrompt, strings_in, texts_of
from wiretape_protocols.providers.call import Message, Part, PartKind, Prompt
from wiretape_protocols.wire.loose import parse
from wiretape_store.format.run import Run
from wiretape_store.step import Step

# For one step, looking back ends after so many calls or bytes, but not before a few calls, however large.
_MOST_CALLS, _MOST_BYTES, _FEW_CALLS = 500, 16 << 20, 12
_RECENT_TOOLS = 32
_LONG_TASK = 40


class Continuation(NamedTuple):
    """The call that a model call continues, and which of its messages are new.

    Messages are counted as in `Prompt.messages`, with the system prompt first.
    """

    step: int | None = None
    old: int = 0
    """How many messages, from the first, that step had already sent. Its answer is the first new one."""
    changed: tuple[int, ...] = ()
    """The indices of those that have been reworded since, such as a system prompt that tells the time."""


@dataclass(frozen=True, slots=True)
class ToolUse:
    """A tool call in a model's answer, with the result that a later request brought back."""

    called_in: int
    index: int
    """Where the call stands among the parts of that step's answer."""
    call: Part
    returned_in: int | None = None
    """The first step that carried the result. None if none did, and then nothing shows that the tool ran."""
    result: Part | None = None


@dataclass(frozen=True, slots=True)
class ThreadedCall:
    """A model call in its thread.

    A thread is a line of calls of which each continues the one before. Retries belong to it, and so do a call that
    summarises it and the shorter conversation after that. A sub-agent has a thread of its own, and so has a side call
    such as one for a title, even if it was shown the conversation.
    """

    step: Step
    answer: ModelAnswer
    prompt: SplitPrompt
    """Its turns are shared with the run's other calls."""
    continues: Continuation
    thread: int
    """The number of the thread's first step."""
    started_by: ToolUse | None
    """In a sub-agent's thread, the tool call that started it."""
    tools: tuple[ToolUse, ...]
    """The tools that its answer asks the agent to run."""

    @property
    def new_messages(self) -> list[Message]:
        turns, continues = [*self.prompt.instructions, *self.prompt.turns], self.continues
        return [turns[index].message for index in (*continues.changed, *range(continues.old, len(turns)))]


type _ToolKey = tuple[int, int]
"""A step, and an index among the parts of its answer."""


def read_threads(run: Run, *, ends_only: bool = False) -> dict[int, ThreadedCall]:
    """Every model call of a run, in order, by its step's number. Raises Damage.

    `ends_only` is for a first look at a few steps of a long run. It finds their tools' results, but the prompts then
    hold only their last turns.
    """
    reader, linker = PromptReader(), Linker()
    read_prompt = reader.read_end if ends_only else reader.read
    calls = [linker.add(*read) for step in run.steps if (read := _read(step, read_prompt))]
    threads = _threads(calls)
    tools = _tool_uses(calls, threads)
    starters = _starters(calls, threads, list(tools.values()))
    return {
        call.step.number: ThreadedCall(
            call.step,
            call.answer,
            call.prompt,
            _continuation(call),
            threads[call.step.number],
            starters.get(threads[call.step.number]),
            tuple(tools[call.step.number, index] for index in call.tool_calls),
        )
        for call in calls
    }


def continuation_of(run: Run, number: int) -> Continuation:
    """What one step continues. It looks at the call before, and further back only while the evidence is weak."""
    read_prompt = PromptReader().read
    if not (own := _read(run.step(number), read_prompt)):
        return Continuation()
    window: list[tuple[Step, ModelAnswer, SplitPrompt]] = []
    found = Continuation()
    for steps in _ever_further_back(run, number):
        window[:0] = [read for step in steps if (read := _read(step, read_prompt))]
        linker = Linker()
        for read in window:
            linker.add(*read)
        found = _continuation(call := linker.add(*own))
        if call.link and call.link.sure:
            break
    return found


def answers_by_name(result: Part, call: Part) -> bool:
    """Whether a result can be that of a tool call, when no id ties them."""
    return result.name == call.name if result.name else not (result.id and call.id)


def _ever_further_back(run: Run, number: int) -> Iterator[list[Step]]:
    """The model calls before a step, in batches that grow. Each batch is in the run's order."""
    batch: list[Step] = []
    taken = size = 0
    for index in reversed(range(bisect_left(run.steps, number, key=lambda step: step.number))):
        if not may_be_model_call(step := run.steps[index]):
            continue
        batch.insert(0, step)
        taken, size = taken + 1, size + step.request.body.size
        if taken == _MOST_CALLS or (size > _MOST_BYTES and taken >= _FEW_CALLS):
            break
        if len(batch) > 3 * (taken - len(batch)):
            yield batch
            batch = []
    if batch:
        yield batch


def _read(
    step: Step, read_prompt: Callable[[Step], SplitPrompt | None]
) -> tuple[Step, ModelAnswer, SplitPrompt] | None:
    if not (answer := read_answer(step)):
        return None
    return step, answer, read_prompt(step) or SplitPrompt(Prompt(answer.dialect, "", ()), (), [], is_read=False)


def _continuation(call: LinkedCall) -> Continuation:
    if not (link := call.link):
        return Continuation()
    old = len(call.prompt.instructions) + link.old if link.old else 0
    return Continuation(link.earlier.step.number, old, tuple(changed_messages(call)))


def _threads(calls: Sequence[LinkedCall]) -> dict[int, int]:
    """Give each step its thread. Where several calls follow one, the thread goes with the line that lasts longest."""
    compactions = [(call, call.link.compaction) for call in calls if call.link and call.link.compaction]
    summaries = {attempt: shorter for shorter, compaction in compactions for attempt in compaction.summary.attempts}
    before = {
        call: link.compaction.last if link.compaction else link.earlier
        for call in calls
        if (link := call.link) and call not in summaries
    }
    lasts_until = {call: call.step.number for call in calls}
    heirs: dict[LinkedCall, LinkedCall] = {}
    for call, earlier in reversed(before.items()):
        lasts_until[earlier] = max(lasts_until[earlier], lasts_until[call])
        rivals = [call, heirs.get(earlier, call)]
        heirs[earlier] = max(rivals, key=lambda each: (not is_aside(each, before[each]), lasts_until[each]))
    threads = {call: call.step.number for call in calls}
    for call, earlier in before.items():
        # With no rival, only the loss of its tools tells a side call from a conversation whose prompt has changed.
        lost_tools = earlier.prompt.tool_names and not call.prompt.tool_names
        goes_on = heirs[earlier] is call and not (lost_tools and is_aside(call, earlier))
        if goes_on or (call.failed and not call.next_calls and not is_aside(call, earlier)):
            threads[call] = threads[earlier]
    threads |= {summary: threads[shorter] for summary, shorter in summaries.items()}
    return {call.step.number: thread for call, thread in threads.items()}


def _tool_uses(calls: Sequence[LinkedCall], threads: dict[int, int]) -> dict[_ToolKey, ToolUse]:
    """Pair every tool call with its result. One that the caller's own thread was told stands before any other."""
    uses: dict[_ToolKey, ToolUse] = {}
    by_id: dict[str, _ToolKey] = {}
    for call in calls:
        number = call.step.number
        for key, result in _results(call, by_id):
            use = uses[key]
            if use.returned_in is None or threads[number] == threads[use.called_in] != threads[use.returned_in]:
                uses[key] = replace(use, returned_in=number, result=result)
        for index, part in call.tool_calls.items():
            uses[number, index] = ToolUse(number, index, part)
            by_id[part.id] = number, index
    return uses


def _results(call: LinkedCall, by_id: dict[str, _ToolKey]) -> Iterator[tuple[_ToolKey, Part]]:
    """The tool results that are new in a request, each with the tool call that it answers."""
    prompt, link = call.prompt, call.link
    new = range(link.old if link else prompt.last_spoken.start, len(prompt.turns))
    parts = (part for index in new for part in prompt.named_parts(index))
    results = [part for part in parts if part.kind is PartKind.TOOL_RESULT and not part.by_provider]
    waiting = {(link.earlier.step.number, at): part for at, part in link.earlier.tool_calls.items()} if link else {}
    unknown = []
    for result in results:
        if key := next((key for key, part in waiting.items() if result.id and part.id == result.id), None):
            del waiting[key]
            yield key, result
        elif result.id and result.id in by_id:
            yield by_id[result.id], result
        else:
            unknown.append(result)
    # Some dialects have no ids, and some frameworks make up their own. Results then come in the order of the calls.
    for result in unknown:
        if key := next((key for key, part in waiting.items() if answers_by_name(result, part)), None):
            del waiting[key]
            yield key, result


def _starters(calls: Sequence[LinkedCall], threads: dict[int, int], uses: Sequence[ToolUse]) -> dict[int, ToolUse]:
    """Find the tool call that started each sub-agent's thread.

    A sub-agent is given the call's arguments as its task, often wrapped in other text, and its last answer comes back
    as the call's result. Either is enough while the tool is running. A tool that returned at once may have left a
    sub-agent working in the background, but only a long task shows that.
    """
    members = defaultdict[int, list[LinkedCall]](list)
    for call in calls:
        members[threads[call.step.number]].append(call)
    starters: dict[int, ToolUse] = {}
    claimed: set[_ToolKey] = set()
    tasks = {(use.called_in, use.index): _task_texts(use.call) for use in uses}
    running: list[ToolUse] = []
    seen = 0
    for thread, (first, *later) in sorted(members.items()):
        called = bisect_left(uses, thread, key=lambda use: use.called_in)
        running = [use for use in (*running, *uses[seen:called]) if (use.returned_in or 0) > thread]
        seen = called
        recent = uses[max(0, called - _RECENT_TOOLS) : called]
        over = [use for use in recent if len(use.call.text) >= _LONG_TASK and (use.returned_in or 0) <= thread]
        texts = texts_of([*first.prompt.instructions, *first.prompt.turns[first.link.old if first.link else 0 :]])
        last, ranked = (later or [first])[-1], []
        for use in (*running, *over):
            key, is_running = (use.called_in, use.index), (use.returned_in or 0) > thread
            given = _given(tasks[key], texts)
            returned = is_running and use.result is not None and _returns(use.result, last)
            if (given or returned) if is_running else (given >= _LONG_TASK and key not in claimed):
                ranked.append(((is_running, key not in claimed, returned and given > 0, given, use.called_in), use))
        if ranked:
            starter = starters[thread] = max(ranked, key=lambda pair: pair[0])[1]
            claimed.add((starter.called_in, starter.index))
    return starters


def _task_texts(call: Part) -> list[str]:
    value = parse(call.text)
    return [call.text] if value is None else [string.strip() for _, string in strings_in(value) if string.strip()]


def _given(task: Iterable[str], texts: Sequence[str]) -> int:
    """How many characters of a tool's arguments stand in a prompt. One word could be chance, unless it is all."""
    given = 0
    for argument in task:
        if " " not in argument and len(argument) < _LONG_TASK:
            given += len(argument) if any(argument == text.strip() for text in texts) else 0
        elif any(argument in text for text in texts):
            given += len(argument)
        elif '"' in argument or "\n" in argument:  # It may have been passed on as JSON.
            phrases = phrases_of(argument)
            given += sum(map(len, phrases)) if any(all(each in text for each in phrases) for text in texts) else 0
    return given


def _returns(result: Part, last: LinkedCall) -> bool:
    """Whether a tool's result is what a thread said in the end."""
    said = last.text.strip()
    return bool(said) and (said == result.text.strip() or quotes(result.text, last.phrases))
