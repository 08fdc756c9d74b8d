"""A miss, and the words for it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from wiretape_protocols.printable import printable
from wiretape_protocols.wire.tools import tool_at
from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.rewriter import Served
from wiretape_replay.matching.rules import Rule
from wiretape_replay.matching.tolerance.drift import Tolerance

_MENDED_BY = {
    Tolerance.NOISE: "It differs only in what changes from run to run: add --tolerate noise.",
    Tolerance.TOOLS: "A tool gave another result. To let the recorded one stand for it, add --tolerate tools.",
}


class Cause(StrEnum):
    """Why a request is a miss."""

    CHANGED = "changed"
    USED_UP = "used up"
    NEVER_RECORDED = "never recorded"
    UNREPLAYABLE = "cannot be replayed"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Miss:
    """A request that no step answers, and why. Everything in it is redacted."""

    cause: Cause
    method: str
    url: str
    run: str
    explanation: str
    step: int | None = None
    differences: tuple[Difference, ...] = ()
    advice: str = ""
    suggestions: tuple[tuple[Rule, ...], ...] = ()
    """For each difference, the rules that would make it go away."""
    remedy: str = ""
    """The part of the advice that names those rules."""
    mended_by: Tolerance | None = None
    """The least level of tolerance at which the request would have matched the step."""
    after_placeholder: Served | None = None
    """The last that the agent was given before it made this request."""
    not_accepted: str = ""
    """Why `--on-miss accept` refused it."""
    folder: str = ""
    """How today's folder differs from the one in which the run began."""
    other_session: str = ""
    """Says that the run has this very call in another session of the MCP server."""
    sent: bool = False
    """It went to the provider. Otherwise it was refused."""
    aligned: tuple[Difference, ...] = ()
    """If an item that came or went has shifted others: the differences with lists aligned, which `message` shows."""

    @property
    def request(self) -> str:
        if tool := tool_at(self.url):
            return f"this call of the {tool}"
        return f"{self.method} {self.url.removeprefix('https://')}"

    @property
    def message(self) -> str:
        lines = [f'miss: {self.request} is not in run "{self.run}"']
        if self.other_session:
            lines.append(f"  {self.other_session}")
        if self.mended_by:
            lines.append(f"  {_MENDED_BY[self.mended_by]}")
        lines.append(f"  {self.explanation}")
        if shown := self.aligned or self.differences:
            recorded, received = shown[0].excerpts()
            lines += [f"    recorded  {recorded}", f"    received  {received}"]
        if others := [difference.path for difference in shown[1:]]:
            lines.append(f"  It also differs at {', '.join(others[:4])}{', …' if len(others) > 4 else ''}")
        if (served := self.after_placeholder) and self.cause is not Cause.REFUSED:
            lines.append(f"  The answer of step {served.step} had a placeholder, which may be why. {served.advice}")
        if self.not_accepted:
            lines.append(f"  It is not accepted: {self.not_accepted}.")
        if self.folder and self.cause is not Cause.REFUSED:
            lines.append(f"  {self.folder}")
        if self.advice:
            lines.append(f"  {self.advice}")
        return "\n".join(map(printable, lines))

    def to_json(self) -> dict[str, Any]:
        differences = []
        for found, rules in zip(self.differences, self.suggestions, strict=True):
            recorded, received = found.excerpts()
            remedy = [[rule.kind, rule.text] for rule in rules]
            differences.append({"path": found.path, "recorded": recorded, "received": received, "rules": remedy})
        return {
            "cause": self.cause,
            "method": self.method,
            "url": self.url,
            "run": self.run,
            "step": self.step,
            "path": self.differences[0].path if self.differences else None,
            "differences": differences,
            "tolerate": self.mended_by,
            "message": self.message,
        }
