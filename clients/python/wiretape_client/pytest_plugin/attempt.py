"""One attempt at a test: how far it has come, and how it went."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest

from ..server import Json
from . import DRIFT, SET_ASIDE


@dataclass
class Attempt:
    """One attempt at a test. Unless it is `marked`, it is live until it asks for a cassette."""

    item: pytest.Item
    marked: bool
    afresh: bool = False
    entered: bool = False
    begun: bool = False
    problem: str = ""
    """Why the test cannot be run."""
    passed: bool = False
    expected_failure: bool = False
    judged: bool = False
    again: bool = False
    subtest_failed: bool = False
    notes: list[Json] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def has_teardown(self) -> bool:
        """Whether a fixture of the user's may still make a request after the test."""
        definitions = getattr(getattr(self.item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
        return any(
            found.scope == "function"
            and not found.func.__module__.startswith("_pytest")
            and (
                inspect.isgeneratorfunction(inspect.unwrap(found.func))
                or inspect.isasyncgenfunction(inspect.unwrap(found.func))
            )
            for *_, found in definitions
        )

    def watch_teardown(self) -> None:
        """pytest reports a failed teardown only after that of wider fixtures, and the run must have ended by then."""
        add = self.item.addfinalizer

        def watched(finalizer: Callable[[], object]) -> None:
            __tracebackhide__ = True
            try:
                finalizer()
            except BaseException:
                self.passed = self.expected_failure = False
                raise

        patch = self.cleanup.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(self.item, "addfinalizer", lambda finalizer: add(lambda: watched(finalizer)))

    def read_report(self, report: pytest.TestReport) -> None:
        """Take in the report of the test's call, or of a subtest."""
        expected = hasattr(report, "wasxfail")
        if self.judged and expected:  # A miss is not the failure that was expected.
            report.outcome = "failed"
            del report.wasxfail
        self.subtest_failed |= report.failed
        self.passed = report.passed and not self.subtest_failed
        self.expected_failure = expected and report.skipped and not self.subtest_failed

    def keep_note(self, note: Json) -> None:
        self.notes.append(note)
        properties = ((DRIFT, note.get("drift")), (SET_ASIDE, note.get("set_aside")))
        self.item.user_properties += [pair for pair in properties if pair[1]]

    def judge(self, verdict: Json) -> None:
        """Fail the test if its traffic does, but only once."""
        __tracebackhide__ = True
        self.again |= verdict["again"]
        if verdict["failure"] and not self.judged:
            self.judged = True
            pytest.fail(f"wiretape: {verdict['failure']}", pytrace=False)

    def fail_on_problem(self) -> None:
        __tracebackhide__ = True
        if self.problem:
            self.judged = True
            pytest.fail(f"wiretape: {self.problem}", pytrace=False)
