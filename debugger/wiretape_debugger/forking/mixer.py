"""What each request of a fork gets: the recording, an edit, the provider, or a refusal."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from wiretape_calls.reading import read_prompt
from wiretape_debugger.forking import edited
from wiretape_debugger.forking.background import BackgroundAnswers
from wiretape_debugger.forking.inserted import InsertedTurns, only_cache_marks_moved
from wiretape_debugger.forking.plan import EditKind, Plan
from wiretape_debugger.forking.replacing import ResultReplacer
from wiretape_protocols.providers.call import Prompt
from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.headers import header
from wiretape_protocols.wire.loose import Json
from wiretape_protocols.wire.sign_in import asks_for_a_token
from wiretape_protocols.wire.tools import tool_at
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.matcher import Match
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.playback.mixing import Decision, Live, Served, as_asked, shows_a_password
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.hosts import place_matches
from wiretape_replay.tap.request import Head
from wiretape_store.redaction.placeholders import SECRET_RULES
from wiretape_store.step import Ending, Origin, Step

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# The number of a step that is served beside the run's own, and so is nothing that they wait for.
_EXTRA = 0


@dataclass(frozen=True, slots=True)
class Account:
    """What a fork did, for its summary: whether and where it left its parent, and where its answers came from."""

    left: bool
    at: int | None
    """The step at which the fork left its parent; None if it never did, or did so after the last."""
    origins: Counter[Origin]
    undone: tuple[str, ...]
    """What the plan asked for and the agent never came to."""
    unasked_from: int | None = None
    """The step from which the model was to be asked afresh, if it never was."""
    replaced: int = 0
    """How many tool results `--result` replaced."""

    def to_json(self) -> dict[str, int | None]:
        counts = {str(origin): self.origins[origin] for origin in (Origin.REPLAYED, Origin.EDITED, Origin.LIVE)}
        return {"at": self.at, **counts}


class ForkMixer:
    """Decides how each request of a fork is answered.

    The tap calls `decide` for every request. Up to the plan's first edit or its `at`, the agent must repeat the parent
    run, and gets the recorded answers. A step with an edit gets the edited answer. After that, a model call that the
    parent cannot answer goes live, and so does a tool's request if its method is safe or the plan allows its host.
    Anything else is refused as a miss. A model call that goes live takes along the tool results that the
    `ResultReplacer` has for it. `account` says afterwards what happened.
    """

    def __init__(
        self, player: Player, plan: Plan, warn: Callable[[str], None], note: Callable[[Json], None] = lambda _: None
    ) -> None:
        """`note` is told of each tool result that is replaced, just before its step is recorded. Raises UsageError."""
        self.decided: set[int] = set()
        """The parent's steps that were dealt with here. Conversations are not among them."""
        self._player = player
        self._matcher = player.matchers[0]
        self._plan = plan
        answers = (edit for edit in plan.edits if edit.kind is not EditKind.RESULT)
        self._edits = sorted(answers, key=lambda edit: list(EditKind).index(edit.kind))
        self._results = ResultReplacer(self._matcher, plan, player.options.tolerance, note)
        # A fork's steps must agree with each other on a folder or an id, or no replay could pair it one to one.
        self._keeps_as_asked = player.options.tolerance is not Tolerance.NONE or self._results.inherits
        self._inserted = InsertedTurns()
        self._background = BackgroundAnswers()
        self._warn = warn
        self._warned_of_signature = False
        self._origins: Counter[Origin] = Counter()
        # The agent must come this far unchanged, or the fork is not the one that was asked for.
        self._unchanged_until = min([edit.step for edit in plan.edits] + ([plan.at] if plan.at else []), default=None)
        self._afresh_from = None if plan.offline and plan.edits else plan.at
        self._asked = False
        """The model has been asked, or an edit has answered in its place."""
        self._left = False
        self._left_at: int | None = None

    def account(self) -> Account:
        at = self._plan.at or 0
        reached = self._origins[Origin.LIVE] or max(self._left_at or 0, *self._matcher.played, 0) >= at
        undone = [str(edit) for edit in (*self._results.undone, *self._edits)]
        if not reached:
            undone.append(f"--at {self._plan.at}")
        unasked_from = None if self._asked or self._afresh_from is None else self._plan.at
        is_a_copy = unasked_from and not (self._origins[Origin.LIVE] or self._origins[Origin.EDITED])
        left = self._left and not is_a_copy
        return Account(left, self._left_at, self._origins, tuple(undone), unasked_from, self._results.edits_done)

    async def decide(self, request: Incoming) -> Decision:
        head = request.head
        if follow_up := self._follow_up(head):
            return follow_up
        prompt = read_prompt(head.method, str(head.url), request.body, head.headers)
        asked = self._inserted.without(request, prompt) if prompt else request
        found = await self._player.find(asked)
        if not prompt and self._signs_in(request, found):
            return self._sign_in(found)
        if isinstance(found, Miss) and asked is not request and only_cache_marks_moved(found):
            found = self._stood_in_for(found) or found
        if isinstance(found, Match):
            match: Match | None = found
        elif self._comes_too_soon(found):
            return self._refuse(found, f"A fork replays all before step {self._unchanged_until}.")
        else:
            match = self._stood_in_for(found)
        if match and prompt and self._results.edit(match.step, asked):
            self._leave(number := match.step.number)
            self._afresh_from = number if self._afresh_from is None else min(number, self._afresh_from)
        decision = self._choose(found, match, request, asked, prompt)
        if prompt is None or isinstance(decision, Miss):
            return decision
        self._background.note(head, prompt, decision)
        if match:
            self._results.put_back(match.step, asked, is_same=found is match)
        body = self._results.as_told(request)
        if isinstance(decision, Served):
            return replace(decision, told=body)
        if body:
            self._warn_if_signed(head)
        return replace(decision, body=body or None, watcher=self._background.watcher(head))

    def _follow_up(self, head: Head) -> Served | Live | None:
        """For a request that fetches an answer from the background, unless that answer is the parent's."""
        if written := self._background.edited(head):
            self._origins[Origin.EDITED] += 1
            return Served(Play(edited.answering(head, written, _EXTRA), head, self._matcher), None, Origin.EDITED)
        if self._background.is_live(head):
            self._origins[Origin.LIVE] += 1
            return Live()
        return None

    def _choose(
        self, found: Match | Miss, match: Match | None, request: Incoming, asked: Incoming, prompt: Prompt | None
    ) -> Decision:
        head = request.head
        if match and any(edit.step == match.step.number for edit in self._edits):
            return self._edit(match, request, asked, prompt)
        if isinstance(found, Miss):
            return self._unrecorded(head, found, match, is_model=prompt is not None)
        number = found.step.number
        if self._plan.at and number >= self._plan.at:
            self._leave(self._plan.at)
        if prompt and self._afresh_from is not None and number >= self._afresh_from:
            why = f"step {number} is to be asked afresh"
            miss = Miss(Cause.REFUSED, head.method, found.step.request.url, self._matcher.run.name, why, number)
            return self._unrecorded(head, miss, found, is_model=True)
        return self._replay(found, request, asked, is_model=prompt is not None)

    def decide_unread(self, head: Head, miss: Miss) -> Live | Miss:
        if self._comes_too_soon(miss):
            return self._refuse(miss, f"A fork replays all before step {self._unchanged_until}.")
        return self._unrecorded(head, miss, None, is_model=False)

    def _signs_in(self, request: Incoming, found: Match | Miss) -> bool:
        """The run has only a placeholder for a token, so the agent needs a new one before anything goes live."""
        head, plan = request.head, self._plan
        if isinstance(found, Match) and any(edit.step == found.step.number for edit in self._edits):
            return False
        is_named = not head.calls_tool and any(place_matches(place, head.url) for place in plan.live)
        is_a_login = is_named and isinstance(found, Match) and _gives_a_credential(found.step)
        return not plan.offline and (is_a_login or asks_for_a_token(head.method, head.url, request.body))

    def _sign_in(self, found: Match | Miss) -> Live:
        """It is no reason to leave the parent, and the fork keeps the parent's step, so the token is never stored."""
        match = found if isinstance(found, Match) else self._stood_in_for(found)
        place = _host_and_path(found.step.request.url if isinstance(found, Match) else found.url)
        self._warn(f"the agent signs in live at {place}, since the fork may go live. --offline would replay that")
        if not match or _host_and_path(match.step.request.url) != place or match.step.unreplayable:
            return Live()
        self.decided.add(match.step.number)
        self._player.pass_over(match)
        self._origins[Origin.REPLAYED] += 1
        return Live(kept=match.step)

    def _comes_too_soon(self, miss: Miss) -> bool:
        until = self._unchanged_until
        if until is None or self._left or (miss.cause is Cause.CHANGED and (miss.step or 0) >= until):
            return False
        return any(step.number < until and step.number not in self._matcher.played for step in self._matcher.steps)

    def _stood_in_for(self, miss: Miss) -> Match | None:
        """After one edit every later request differs, and the next edit is for the one in its step's place."""
        if miss.cause is not Cause.CHANGED or miss.step is None or miss.step in self._matcher.played:
            return None
        return Match(self._matcher, self._matcher.run.step(miss.step))

    def _replay(self, match: Match, request: Incoming, asked: Incoming, *, is_model: bool) -> Decision:
        step = match.step
        if step.unreplayable:
            return self._unrecorded(request.head, self._player.cannot_replay(match), match, is_model=is_model)
        self._origins[Origin.REPLAYED] += 1
        if self._inserted.under_way and not is_model:  # The recording may still ask for this step itself.
            self._matcher.follow(match, request.head)
            return Served(Play(step, request.head, self._matcher), None)
        self.decided.add(step.number)
        play = self._player.take(match, request.head)
        self._results.replayed.add(step.number)
        is_todays = (self._keeps_as_asked and _is_self_contained(step, request)) or shows_a_password(step, request)
        if asked is request and not is_todays:
            return Served(play, step)
        return Served(play, as_asked(play, request))

    def _unrecorded(self, head: Head, miss: Miss, match: Match | None, *, is_model: bool) -> Live | Miss:
        plan = self._plan
        if is_model or not self._inserted.under_way:
            self._leave(plan.at or (match.step.number if match else self._next_unplayed()))
            if self._afresh_from is None and not plan.offline:
                self._afresh_from = 0
        if plan.offline:
            return self._refuse(miss, "With --offline nothing goes live.")
        is_safe = head.method in _SAFE_METHODS and not (head.is_websocket or plan.recorded_tools)
        is_allowed = any(place_matches(place, head.url) for place in plan.live)
        if not (is_model or is_safe or is_allowed):
            why = "Tools are answered from the run" if plan.recorded_tools else "A new tool call may have effects"
            if tool := tool_at(str(head.url)):
                return self._refuse(miss, f"{why}, so it was not run. To run it, add --live {tool.name}")
            return self._refuse(miss, f"{why}, so it was not sent. To send it, add --live {head.url.host}")
        if is_model and not is_allowed:
            self._warn_if_new(miss.url)
        if is_model and match:
            self.decided.add(match.step.number)
            self._matcher.follow(match, head)  # Its results may be put back, with today's values in them.
            self._player.pass_over(match)
        # What --live lets out may be a call to a model in a dialect that is not known.
        self._asked |= is_model or (is_allowed and head.method not in _SAFE_METHODS and not head.calls_tool)
        self._origins[Origin.LIVE] += 1
        return Live()

    def _edit(self, match: Match, request: Incoming, asked: Incoming, prompt: Prompt | None) -> Served:
        step, token = match.step, os.urandom(8).hex()
        self._leave(step.number)
        due = [edit for edit in self._edits if edit.step == step.number]
        due = due[:1] if due[0].kind.comes_before else due
        for edit in due:
            self._edits.remove(edit)
        parts = [edit.as_part(f"{token}{place}") for place, edit in enumerate(due)]
        if due[0].kind is EditKind.FAIL:
            step = edited.failing(step, prompt, due[0].text)
        elif due[0].kind is EditKind.BODY:
            step = edited.with_body(step, due[0].body)
        else:
            step = edited.saying(step, request, prompt, parts, token)
        if due[0].kind is EditKind.INSERT and prompt:
            self._inserted.add(parts[0], token, prompt, asked)
        self._asked |= prompt is not None or step.number == self._plan.at
        self._origins[Origin.EDITED] += 1
        if due[0].kind.comes_before:
            return Served(Play(replace(step, number=_EXTRA), request.head, self._matcher), None, Origin.EDITED)
        self.decided.add(step.number)
        return Served(self._player.take(match._replace(step=step), request.head), None, Origin.EDITED)

    def _warn_if_new(self, url: str) -> None:
        """A model call is known by its shape alone, so a tool's call can pass for one. The URL is redacted."""
        if (place := _host_and_path(url)) not in self._known_places:
            self._known_places.add(place)
            self._warn(
                f'warning: run "{self._matcher.run.name}" never called {place}. This request has the shape of a model '
                "call, so it goes live. --block HOST/PATH would refuse it"
            )

    def _warn_if_signed(self, head: Head) -> None:
        if header(head.headers, "authorization").startswith("AWS4-") and not self._warned_of_signature:
            self._warned_of_signature = True
            self._warn(
                "warning: the agent's AWS signature covers the tool result that was replaced, so AWS will refuse the "
                "request. With a key in AWS_BEARER_TOKEN_BEDROCK the agent does not sign"
            )

    @cached_property
    def _known_places(self) -> set[str]:
        steps = self._matcher.run.steps
        return {_host_and_path(step.request.url) for step in steps if step.ending is not Ending.BLOCKED}

    def _leave(self, at: int | None) -> None:
        if not self._left:
            self._left, self._left_at = True, at

    def _next_unplayed(self) -> int | None:
        latest = max(self._matcher.played, default=0)
        return next((step.number for step in self._matcher.steps if step.number > latest), None)

    def _refuse(self, miss: Miss, why: str) -> Miss:
        advice = f"{why.removesuffix('.')}. {miss.remedy}" if miss.remedy else why
        return self._player.miss(replace(miss, advice=advice), fatal=True)


def _gives_a_credential(step: Step) -> bool:
    """In the body of its answer, and to a request that is not plainly a read."""
    given = (each for each in step.redactions if each.place.startswith("response") and " header " not in each.place)
    return step.request.method == "POST" and any(each.rule in SECRET_RULES for each in given)


def _host_and_path(url: str) -> str:
    return url.partition("?")[0].partition("://")[2]


def _is_self_contained(step: Step, request: Incoming) -> bool:
    """A JSON-RPC call that was only accepted is answered on another step's stream, under its recorded id."""
    return not (request.large or (step.response and step.response.status == 202 and json_rpc.is_call(request.body)))
