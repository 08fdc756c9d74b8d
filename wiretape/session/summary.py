"""What a tap says when it closes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from wiretape.session.jobs import JobResult
from wiretape_protocols.printable import by_rule, counted, printable
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.playback.report import Report, StepReference
from wiretape_replay.tap.traffic import SideTraffic
from wiretape_store.step import Origin

if TYPE_CHECKING:
    from wiretape.session.jobs.capturing import CaptureTally
    from wiretape_debugger.forking.mixer import Account
    from wiretape_store.writing.writer import Written

_LISTED = 5
_CHANGES_LISTED = 20
_WHOLE_LINE = 100
_FAULTS = "these failed, and will fail in replay too"
_UNREPLAYABLE = "these cannot be replayed"


def summary(result: JobResult, traffic: SideTraffic, exit_status: int | None = None) -> Iterator[str]:
    if traffic.passed:
        yield f"let through, unrecorded: {', '.join(sorted(traffic.passed))}"
    if traffic.not_http:
        yield f"not HTTP, so tunnelled and not recorded: {', '.join(sorted(traffic.not_http))}"
    for rule, count in traffic.blocked.items():
        yield f"blocked {counted(count, 'request')} by --block {rule}"
    report, forked = result.report, result.fork and result.fork.origins.total()
    if report and report.unplayed and traffic.is_empty and not (report.hits or report.miss_count or forked):
        yield "no request reached the tap. If the command made any, its client ignores the proxy: try wiretape doctor"
    yield from _uncompared(result)
    if result.report and result.fork:
        yield from _fork_summary(result.report, result.fork)
    elif result.report:
        yield from _replay_summary(result.report, live=result.misses_went_live)
    if report and report.placeholders and exit_status and not report.misses:
        last = report.placeholders[-1]
        yield f"the command failed, and the placeholder in the answer of step {last.step} may be why. {last.advice}"
    if result.pruned:
        yield f"dropped {counted(result.pruned, 'unplayed step')}"
    if result.written and result.keeps_answers:
        yield from _acceptance_summary(result, result.written)
    elif result.written:
        yield from _recording_summary(result.written)
    if result.tally and (result.tally.runs or result.tally.incomplete):
        yield from _capture_summary(result.tally)
    elif not (result.report or result.discarded) and not (result.written and result.written.steps):
        yield _nothing_recorded(traffic)
    if result.set_aside:
        yield str(result.set_aside)
    if result.not_accepted:
        yield f"nothing is accepted, since {result.not_accepted}"
    if result.kept:
        yield f'run "{result.kept}" is left as it was'


def _uncompared(result: JobResult) -> Iterator[str]:
    if result.uncompared:
        lines = [printable(f"  {place}, in {counted(calls, 'call')}") for place, calls in result.uncompared.items()]
        advice = "Pass data instead, or if it does not matter, name it in the tool's `ignore`"
        yield "\n".join(["not compared by content, so another value may get the same answer:", *lines, advice])


def _replay_summary(report: Report, *, live: bool) -> Iterator[str]:
    def run_of(step: StepReference) -> str:
        return f"{step.run} " if len(report.runs) > 1 else ""

    yield from _misses(report, live=live)
    unplayed = [f"{run_of(step)}step {step.step}: {step.method} {step.url}" for step in report.unplayed]
    yield from _listing("unplayed", unplayed)
    yield from report.damage
    for rule, hits in report.rules.items():
        yield f"{counted(hits, 'hit')} needed {rule}"
    yield from _drift(report)
    yield from _approximations(report)
    if report.ambiguous:
        yield _ambiguous([f"{run_of(step)}{step.step}" for step in report.ambiguous])
    yield from _accepted_earlier(report)
    names = ", ".join(f'"{name}"' for name in report.runs)
    counts = (counted(report.hits, "hit"), counted(report.miss_count, "miss", "misses"))
    yield f"replayed {names}: {', '.join(counts)}, {counted(len(report.unplayed), 'unplayed step')}"
    if report.divergence:
        yield f"the replay diverged: {report.divergence}"


def _accepted_earlier(report: Report) -> Iterator[str]:
    if steps := [f"{each.run} {each.step}" if report.runs[1:] else str(each.step) for each in report.accepted_earlier]:
        which = f"step{'s' if steps[1:] else ''} {_first_of(steps)}"
        yield f"accepted earlier, so answered for another request: {which}"


def _acceptance_summary(result: JobResult, written: "Written") -> Iterator[str]:
    """Each distinct change is shown once, since a conversation sends it again with every call."""
    from wiretape_debugger.diffing.lines import ChangedLine, changed_lines

    accepted = result.report.accepted if result.report else ()
    steps: dict[tuple[str, str, str], dict[str, None]] = {}
    for each in accepted:
        for difference in each.differences or [Difference("the headers", "", "")]:
            for old, new in changed_lines(difference) or [ChangedLine("", "")]:
                line = Difference(difference.path, ABSENT if old is None else old, ABSENT if new is None else new)
                steps.setdefault((line.place, *line.excerpts(_WHOLE_LINE)), {})[str(each.step)] = None
    lines = [f'accepted {counted(len(accepted), "changed request")} into "{written.name}", with the recorded answers']
    for (place, recorded, received), numbers in list(steps.items())[:_CHANGES_LISTED]:
        lines.append(f"  step{'s' if len(numbers) > 1 else ''} {_first_of(list(numbers))}, {place}")
        lines += [f"    recorded  {recorded}", f"    received  {received}"] if recorded != received else []
    if len(steps) > _CHANGES_LISTED:
        lines.append(f"  and {counted(len(steps) - _CHANGES_LISTED, 'more change')}")
    if accepted:
        yield "\n".join(map(printable, lines))
    if result.was_signed:
        yield f'run "{written.name}" was signed. The signature does not hold for this version of it'


def _recording_summary(written: "Written") -> Iterator[str]:
    yield from _listing(_FAULTS, written.faults)
    if any("Certificate verify failed" in fault for fault in written.faults):
        yield "if the provider has a private CA, give its certificate to --upstream-ca"
    if written.redactions:
        yield f"redacted {by_rule(written.redactions)}"
    if written.scrubbed:
        places = counted(written.scrubbed, "place")
        yield f"scrubbed {places} where a value had been written before it proved to be a credential"
    if written.ambiguous:
        yield _ambiguous([str(number) for number in written.ambiguous])
    yield from _listing(_UNREPLAYABLE, written.unreplayable)
    yield f'recorded {counted(written.steps, "step")} as "{written.name}"'


def _capture_summary(tally: "CaptureTally") -> Iterator[str]:
    yield from _listing(_FAULTS, tally.examples["faults"], tally.troubles["faults"])
    if tally.redactions:
        yield f"redacted {by_rule(tally.redactions)}"
    yield from _listing(_UNREPLAYABLE, tally.examples["unreplayable"], tally.troubles["unreplayable"])
    yield f'recorded {counted(tally.steps, "step")} as {counted(tally.runs, "run")} under "{tally.name}/"'
    if tally.incomplete:
        yield f"{counted(tally.incomplete, 'more run')} could not be written whole"


def _fork_summary(report: Report, fork: "Account") -> Iterator[str]:
    yield from _misses(report, live=False)
    yield from report.damage
    if report.rules:
        yield f"to replay, the fork needs what its parent did: {', '.join(report.rules)}"
    yield from _drift(report)
    yield from _approximations(report)
    yield from _accepted_earlier(report)
    origins = ", ".join(f"{fork.origins[origin]} {origin}" for origin in (Origin.REPLAYED, Origin.EDITED, Origin.LIVE))
    if fork.replaced:
        origins += f", with {counted(fork.replaced, 'tool result')} replaced"
    if fork.left:
        yield f'forked "{report.runs[0]}" {f"at step {fork.at}" if fork.at else "after its last step"}: {origins}'
    elif not report.divergence:
        yield f'no request changed, so the fork never left "{report.runs[0]}": {origins}'
    if report.divergence:
        yield f"the fork diverged: {report.divergence}"


def _misses(report: Report, *, live: bool) -> Iterator[str]:
    sent = [f"{miss.request} ({miss.cause})" for miss in report.misses if miss.sent]
    yield from _listing("sent to the provider", sent, report.miss_count - report.refusals)
    if refused := [miss for miss in report.misses if not miss.sent]:
        first, later = refused[0].message, [f"{miss.request} ({miss.cause})" for miss in refused[1:]]
        yield f"{first}\n  It was refused: --on-miss could not send it." if live else first
        yield from _listing("later misses, which most likely follow from it", later, report.refusals - 1)


def _drift(report: Report) -> Iterator[str]:
    lines = []
    for kind, group in groupby(report.drift, attrgetter("kind")):
        example, *others = group
        recorded, received = Difference(example.path, example.recorded, example.received).excerpts()
        step = f"{example.run} step {example.step}" if len(report.runs) > 1 else f"step {example.step}"
        lines.append(printable(f"  {kind} ({1 + len(others)}), as in {step}: {recorded} -> {received}"))
    if lines:
        yield "\n".join([f"drift, {counted(len(report.drift), 'difference')} tolerated:", *lines])


def _approximations(report: Report) -> Iterator[str]:
    if report.headers:
        names = ", ".join(f"{name} ({counted(hits, 'hit')})" for name, hits in report.headers.items())
        yield printable(f"these headers differed from the recorded ones: {names}. --match-header NAME makes one count")
    lines = [
        printable(f"{each.run + ' ' if len(report.runs) > 1 else ''}step {each.step}: {each.rule} at {each.place}")
        for each in report.placeholders
    ]
    yield from _listing("served a placeholder, since replay had no value to put back", lines)
    steps = [
        f"{each.run + ' ' if len(report.runs) > 1 else ''}step {each.step}: {each.method} {each.url}"
        for each in report.stand_ins
    ]
    yield from _listing("took an unknown value for the credential that the run has in its place", steps)


def _first_of(steps: list[str]) -> str:
    return ", ".join(steps[:20]) + (", …" if len(steps) > 20 else "")


def _ambiguous(steps: list[str]) -> str:
    listed = _first_of(steps)
    return f"ambiguous: steps {listed} differ from others only in a redacted secret, and are served in recorded order"


def _nothing_recorded(traffic: SideTraffic) -> str:
    if traffic.distrusted:
        hosts = ", ".join(sorted(traffic.distrusted))
        return f"nothing was recorded: the client refused the tap's certificate for {hosts}"
    if not traffic.is_empty:
        return "nothing was recorded: all the traffic was let through"
    return (
        "nothing was recorded: no request reached the tap. If the agent made any, its client ignores HTTPS_PROXY. "
        "Try wiretape doctor, or give it a base URL such as $WIRETAPE_URL/https/api.openai.com/v1"
    )


def _listing(title: str, items: Sequence[str], total: int = 0) -> Iterator[str]:
    if items:
        more = (total or len(items)) - _LISTED
        listed = "\n  ".join([f"{title}:", *items[:_LISTED]])
        yield f"{listed}\n  and {more} more" if more > 0 else listed
