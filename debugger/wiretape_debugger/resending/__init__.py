"""Sending a recorded request again, with no agent: `plan` says what would go out, and `resend` sends it."""

from wiretape_debugger.resending.outcome import AnswerSummary, ResendTotals, Resent, provider_errors, totals
from wiretape_debugger.resending.outgoing import Outgoing
from wiretape_debugger.resending.planning import ResendPlan, parse_header, plan
from wiretape_debugger.resending.resending import Keeping, resend
from wiretape_debugger.resending.splicing import Assignment, parse_change

__all__ = [
    "AnswerSummary",
    "Assignment",
    "Keeping",
    "Outgoing",
    "ResendPlan",
    "ResendTotals",
    "Resent",
    "parse_change",
    "parse_header",
    "plan",
    "provider_errors",
    "resend",
    "totals",
]
