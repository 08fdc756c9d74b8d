"""The file that `--report` writes: a job's report, and the details that let the viewer show it on another day."""

from collections.abc import Sequence
from dataclasses import replace

from wiretape.session.jobs import Job, JobResult
from wiretape_protocols.limits import MIB
from wiretape_protocols.wire.loose import Json, encodable
from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.report import Accepted, Report
from wiretape_replay.tap.traffic import SideTraffic
from wiretape_store.redaction import Redactor

_MOST_CHARACTERS = 4 * MIB


def report_file(job: Job, result: JobResult, traffic: SideTraffic, exit_status: int | None) -> Json:
    assert result.report
    matchers = job.player.matchers if job.player else []
    report = _without_credentials(result.report, [each.normaliser.redactor for each in matchers])
    values = _WholeValues()
    misses, accepted = ([values.of(each) for each in listed] for listed in (report.misses, report.accepted))
    details = {
        "runs": list(map(_recording, matchers)),
        "tolerance": job.player.options.tolerance if job.player else None,
        "misses": [by_position for by_position, _ in misses],
        "accepted": [by_position for by_position, _ in accepted],
        "aligned": {"misses": [aligned for _, aligned in misses], "accepted": [aligned for _, aligned in accepted]},
        "values": list(values.indexes),
    }
    written = result._replace(report=report).to_json(traffic) | job.folder.to_json()
    return written | {"exit_status": exit_status, "details": details}


class _WholeValues:
    """Both sides of each difference, uncut. Each text is kept once, since a conversation resends it with every call."""

    def __init__(self) -> None:
        self.indexes: dict[str, int] = {}
        self._room = _MOST_CHARACTERS

    def of(self, request: Miss | Accepted) -> tuple[list[Json | None], list[Json]]:
        """For its differences by position, and for the aligned ones. Only those that the viewer shows take up room."""
        if not request.aligned:
            return list(map(self._add, request.differences)), []
        return [None for _ in request.differences], list(map(self._with_excerpts, request.aligned))

    def _with_excerpts(self, difference: Difference) -> Json:
        recorded, received = map(encodable, difference.excerpts())
        excerpts = {"path": encodable(difference.path), "recorded": recorded, "received": received}
        return excerpts | {"whole": self._add(difference)}

    def _add(self, difference: Difference) -> Json | None:
        """None for a difference that there is no more room for."""
        texts = list(map(encodable, difference.unmasked or (difference.recorded, difference.received)))
        if (size := sum(len(text) for text in texts if text not in self.indexes)) > self._room:
            return None
        self._room -= size
        recorded, received = (self.indexes.setdefault(text, len(self.indexes)) for text in texts)
        return {"recorded": recorded, "received": received, "is_text": difference.in_text}


def _recording(matcher: Matcher) -> Json:
    """Which recording of its name was played, and what was asked of it, for when the store no longer has it."""
    run = matcher.run
    played = (step for step in matcher.steps if step.number in matcher.played)
    return {
        "name": run.name,
        "id": run.header.id,
        "digest": run.digest,
        "steps": len(matcher.steps),
        "played": [{"step": step.number, "method": step.request.method, "url": step.request.url} for step in played],
    }


def _without_credentials(report: Report, redactors: Sequence[Redactor]) -> Report:
    """A request was redacted as it came. A later one may have shown that a value in it is a credential."""

    def text(value: str) -> str:
        for redactor in redactors:
            if redactor.known and redactor.known.trigger.search(value.encode(errors="replace")):
                value = redactor.text(value)
        return value

    def difference(found: Difference) -> Difference:
        unmasked = found.unmasked and (text(found.unmasked[0]), text(found.unmasked[1]))
        cleaned = replace(found, recorded=text(found.recorded), received=text(found.received), unmasked=unmasked)
        return cleaned if cleaned == found else replace(cleaned, parting=None)

    def request[T: (Miss, Accepted)](each: T) -> T:
        differences, aligned = (tuple(map(difference, found)) for found in (each.differences, each.aligned))
        return replace(each, url=text(each.url), differences=differences, aligned=aligned)

    return replace(
        report,
        misses=tuple(map(request, report.misses)),
        accepted=tuple(map(request, report.accepted)),
        drift=tuple(each._replace(received=text(each.received)) for each in report.drift),
    )
