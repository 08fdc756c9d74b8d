"""`--on-miss accept`: answering a changed request with the step at its place, and keeping it as that step's request.

The answers are not touched, and they hold the recording's values wherever replay echoes today's: a masked date, a
redacted secret, a JSON-RPC id. So a request is kept with the recording's values in those places too.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.encodings import codings
from wiretape_protocols.wire.headers import Headers, without
from wiretape_replay.matching.canonical import CanonicalPart
from wiretape_replay.matching.difference import target_differences
from wiretape_replay.matching.explain import Change, Rerecord
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.matcher import Match, Matcher
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_replay.matching.places import NoPlace, Places
from wiretape_replay.matching.rules.echoes import Echoes
from wiretape_replay.matching.rules.rule import SECRET
from wiretape_replay.playback.options import PlayOptions
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.playback.report import Accepted, Report
from wiretape_sharing.formats.agreement import REQUEST_NOT_KEPT
from wiretape_store.format.run import Run
from wiretape_store.redaction.editing import apply, edits_in
from wiretape_store.step import Body, Origin, Step

_DESCRIBE_THE_BODY = frozenset({"content-type", "content-encoding"})


class Acceptance(NamedTuple):
    """A step under today's request, which is not yet redacted, and the account of that."""

    step: Step
    account: Accepted


class AcceptingPlayer(Player):
    """A player of one run that takes a changed request for the step at its place, and refuses if that is unclear."""

    def __init__(
        self, runs: Sequence[Run], options: PlayOptions, rerecord: Rerecord, on_miss: Callable[[Miss], None]
    ) -> None:
        super().__init__(runs, options, rerecord, on_miss)
        self.acceptances: dict[int, Acceptance] = {}
        self._matcher = self.matchers[0]
        self._places = Places(self._matcher)
        self._answered: dict[object, Step] = {}
        """For each request that was accepted, by its canonical form."""

    def play_at_once(self, request: Incoming) -> Play | None:
        if play := super().play_at_once(request):
            self._places.note(play.step, play.step.request.body)
        return play

    async def play(self, request: Incoming) -> Play | Miss:
        found = await self.find(request)
        if isinstance(found, Match):
            body = _held(found.request.body.redacted()) if found.request else found.step.request.body
            self._places.note(found.step, body)
            return self.hit(found, request.head)
        if found.cause is Cause.REFUSED:
            return self.miss(found)
        try:
            return self._accept(request)
        except NoPlace as why:
            return self.miss(replace(found, not_accepted=str(why)))

    def report(self) -> Report:
        accounts = tuple(self.acceptances[number].account for number in sorted(self.acceptances))
        return replace(super().report(), accepted=accounts)

    def _accept(self, incoming: Incoming) -> Play | Miss:
        if incoming.large:
            raise NoPlace("its body is too large to compare")
        matcher, head = self._matcher, incoming.head
        request = matcher.normaliser.request(head, incoming.body)
        key, redacted = (request.target, request.body.canonical.key), request.body.redacted()
        try:
            step = self._step_for(request, self._answered.get(key))
        except NoPlace:
            if self.options.reuse and key in self._answered:
                return self.take(Match(matcher, self._answered[key]), head)
            raise
        if step.unreplayable == REQUEST_NOT_KEPT:
            step = replace(step, unreplayable="")
        play = self.hit(Match(matcher, step), head)
        if isinstance(play, Play):
            self._answered[key] = step
            self._places.note(step, _held(redacted))
            self._learn_echoes(step, request)
            kept = _under(request, incoming.body, step, matcher)
            self.acceptances[step.number] = Acceptance(kept, _account(matcher, step, request))
        return play

    def _step_for(self, request: NormalRequest, answered_by: Step | None) -> Step:
        """A request that comes again is a version of the same recorded one, which may have come again too."""
        step, normaliser = self._places.step_for(request), self._matcher.normaliser
        if answered_by and normaliser.step_body(step)[0].key != normaliser.step_body(answered_by)[0].key:
            raise NoPlace(f"it repeats the request that step {answered_by.number} has answered")
        return step

    def _learn_echoes(self, step: Step, request: NormalRequest) -> None:
        """Masked values are paired in their order, which shows nothing if the change has added or dropped some."""
        matcher, normaliser = self._matcher, self._matcher.normaliser
        ours = [CanonicalPart(b"", normaliser.step_target(step).masked), *normaliser.step_body(step)[0].parts]
        theirs = [CanonicalPart(b"", request.masked_in_url), *request.body.canonical.parts]
        if [each.rule for part in ours for each in part.masked] == [each.rule for each in request.masked()]:
            matcher.follower.follow(step.number, ours, theirs)
        if json_rpc.is_call(request.body.data):
            matcher.rewriter.note(step, step.request.body.read(), request.body.redacted())


def _account(matcher: Matcher, step: Step, request: NormalRequest) -> Accepted:
    outside = tuple(target_differences(matcher.normaliser.step_target(step).target, request.target))
    outside += tuple(matcher.headers_ruling_out(step, request.head))
    change = Change(matcher, request.head, step, step.request.body.read(), request.body.redacted(), outside)
    differences = tuple(change.differences(matcher.comparer.tolerance))
    url = matcher.normaliser.shown_url(request.head)
    return Accepted(matcher.run.name, step.number, request.head.method, url, differences, change.realigned(differences))


def _under(request: NormalRequest, data: bytes, step: Step, matcher: Matcher) -> Step:
    """The step with today's request in place of its own."""
    head, old = request.head, step.request
    data = _with_recorded_values(request, data, matcher)
    if json_rpc.is_call(data):
        data = json_rpc.with_ids_of(old.body.read(), data)
    has_same_url = matcher.normaliser.step_target(step).target[:4] == request.target[:4]
    asked = replace(
        old,
        url=old.url if has_same_url and request.masked_in_url else str(head.url),
        headers=_headers_to_keep(request, step, len(data)),
        body=replace(_held(data), decoded=bool(codings(head.headers))),
    )
    of_the_answer = tuple(entry for entry in step.redactions if entry.place.startswith("response"))
    return replace(step, request=asked, redactions=of_the_answer, ambiguous=False, accepted=True)


def _with_recorded_values(request: NormalRequest, data: bytes, matcher: Matcher) -> bytes:
    masked = {each.value for each in request.masked() if each.rule is not SECRET}
    backwards = Echoes((), lambda *_: None)
    for recorded, today in matcher.rewriter.echoes.pairs.items():
        if today in masked and recorded != today:
            backwards.keep(today, recorded)
    if not backwards:
        return data
    restored = apply(data, edits_in(backwards, data, request.head.headers, response=False))
    # The same text may stand where no mask reaches, and there it counts.
    is_equal = matcher.normaliser.request(request.head, restored).body.canonical.key == request.body.canonical.key
    return restored if is_equal else data


def _headers_to_keep(request: NormalRequest, step: Step, size: int) -> Headers:
    """A header that a cassette lacks may have been filtered out on purpose, so it is added only if it counts."""
    headers = request.head.headers
    if step.origin in (Origin.IMPORTED, Origin.EDITED):
        known = _DESCRIBE_THE_BODY.union(name.lower() for name, _ in (*step.request.headers, *request.target.headers))
        headers = tuple(pair for pair in headers if pair[0].lower() in known)
    # The server has taken the length off. Put where it stood, it is no change for a diff to show.
    kept = list(without(headers, frozenset({"content-length"})))
    for at, (name, _) in enumerate(step.request.headers):
        if name.lower() == "content-length":
            kept.insert(at, (name, str(size)))
    return tuple(kept)


def _held(data: bytes) -> Body:
    """Compressed, since a conversation's requests add up to the square of its length and may not go to the disk yet."""
    packed = zlib.compress(data, 1)
    return Body(len(data), None, (), lambda: iter([zlib.decompress(packed)]))
