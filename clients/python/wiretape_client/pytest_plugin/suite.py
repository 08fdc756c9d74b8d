"""Following pytest from test to test, and giving each the tap at the right moment."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ..errors import WiretapeError
from ..server import Json
from ..taps import Tap
from . import is_marked, vcr_usage
from .attempt import Attempt
from .bypass import allow_the_tap
from .describing import file_of, mode_of, naming, order_for
from .ending import Findings, closing_sections
from .extent import collected_whole, why_partial
from .shared_tap import SharedTap


class Suite:
    """The hooks that follow pytest from test to test. What to do with each test's run is the server's to say."""

    def __init__(self, config: pytest.Config) -> None:
        self.mode = mode_of(config)
        self.findings = Findings()
        self.shared = SharedTap(config, self.mode)
        self._config = config
        self._takes_over = config.getini("wiretape_vcr")
        self._while_collecting = ExitStack()
        self._test: Attempt | None = None
        self._wide_fixture = ""
        self._wide_blocks = 0
        self._sections: list[Json] = []
        config.add_cleanup(self._close)

    @property
    def is_started(self) -> bool:
        return self.shared.is_started or self.mode == "off"

    def start(self) -> None:
        """Before the tests: the variables stay set until the first one begins."""
        if not self.is_started:
            self._while_collecting.enter_context(self.shared.remote.environment())

    def survey(self, everything: list[pytest.Item], selected: list[pytest.Item]) -> None:
        if len(selected) < len(everything):
            self.findings.partial = "some tests were deselected"
        tests = [naming(item) for item in everything if self._is_marked(item)]
        if self._takes_over:
            tests += vcr_usage.other_runs([item for item in everything if not self._is_marked(item)], everything)
        if (tests and self.mode != "off") or self._config.getoption("wiretape_prune"):
            order = {"tests": tests, "within": collected_whole(self._config)}
            self.findings.unused = self.shared.ask("survey", order)["unused"]
            self.findings.files = sorted({file_of(item) for item in everything})

    def tap_of(self, item: pytest.Item) -> Tap | None:
        if self.mode == "off":
            return None
        if self._test is None or self._test.item is not item:
            self._test = Attempt(item, marked=True)
        if not self._test.begun:
            self.begin(order_for(item))
        return self.shared.run.tap if self.shared.run else Tap(self.shared.remote, {})

    def begin(self, order: Json) -> None:
        """Give the current test a run, in place of any that it had. It lasts until the test's fixtures are done."""
        __tracebackhide__ = True
        test = self._test
        assert test
        self._end_run(test, passed=True)
        test.begun = True
        try:
            self.shared.open_run(order | {"afresh": test.afresh})
        except WiretapeError as error:
            test.problem = str(error)
        self._enter(test)

    @contextmanager
    def cassette_block(self, title: str, describe: Callable[[Json], Json]) -> Iterator[None]:
        """`vcr.use_cassette`. Whether a test's block may keep what it recorded is known only when the test ends."""
        __tracebackhide__ = True
        test = self._test
        if self.mode == "off" or test is None:
            yield
        elif self._wide_fixture:
            with self._wide_block(test, describe(vcr_usage.wide_order(test.item, self._wide_fixture, title))):
                yield
        else:
            outer = self.shared.run if test.marked else None
            resumed = outer and outer.order
            if outer and (outer.tap.report.hits or outer.tap.report.recorded):
                resumed = outer.order | naming(test.item, f"after-{title}")
            self.begin(describe(order_for(test.item, title)))
            test.fail_on_problem()
            yield
            if resumed:
                self.begin(resumed)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self._config.getoption("wiretape_prune") and (why := why_partial(self._config)):
            raise pytest.UsageError(f"wiretape: --wiretape-prune needs the whole suite to run, and {why}")
        if self._config.pluginmanager.has_plugin("dsession"):  # Each of xdist's workers is to have a tap of its own.
            self._while_collecting.close()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.findings.partial = f"{report.nodeid} could not be collected"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """Under `changed`, an attempt that misses is not reported, and the test is run again to be recorded."""
        if self.mode != "changed":
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if self._test and self._test.again:
            if getattr(item, "cls", None):  # The second attempt gets an instance of its own.
                vars(item).pop("_instance", None)
                vars(item)["_obj"] = None
            self._prepare(item, afresh=True)
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_wrapper(self, item: pytest.Item) -> Generator[None, object, object]:
        self._while_collecting.close()
        self._prepare(item)
        try:
            return (yield)
        finally:
            self.findings.notes += self._test.notes if self._test else []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        if self._test and self._test.entered:  # Another plugin runs the test again.
            self._prepare(item, afresh=self._test.afresh)
        try:
            return (yield)
        except Exception:
            if self._test:  # A fixture's request has failed for want of the run.
                self._test.fail_on_problem()
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        test = self._test
        if self.mode == "off" or test is None:
            return (yield)
        if fixturedef.scope == "function":
            self._arrive(test)
            return (yield)
        # A wider fixture may make a client that marked tests go on to use, whichever test it is made for.
        outer, self._wide_fixture = self._wide_fixture, fixturedef.argname
        try:
            with self.shared.remote.environment() if self.shared.is_started else nullcontext():
                return (yield)
        finally:
            self._wide_fixture = outer

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        test = self._test
        if self.mode == "off" or test is None:
            return (yield)
        self._arrive(test)
        test.fail_on_problem()
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):
            self._judge_so_far(test, last=False)
            raise
        self._judge_so_far(test, last=not test.has_teardown)
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (test := self._test) and test.item is item and report.when == "call":
            test.read_report(report)
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._while_collecting.close()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["wiretape"] = asdict(self.findings)
        else:
            self._sections = closing_sections(session, self.findings, self.shared.ask)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for section in self._sections:
            terminalreporter.section(section["title"])
            for line in section["lines"]:
                terminalreporter.line(line)

    def _is_marked(self, item: pytest.Item) -> bool:
        return is_marked(item) or (self._takes_over and vcr_usage.has_cassette(item))

    def _prepare(self, item: pytest.Item, *, afresh: bool = False) -> None:
        """A test without the marker is live, also through a client that it shares."""
        self._test = test = Attempt(item, self._is_marked(item), afresh)
        if self.mode != "off" and (self.shared.is_started or test.marked) and not self._wide_blocks:
            self.shared.idle(live=not test.marked)

    def _arrive(self, test: Attempt) -> None:
        """At each function fixture and at the call: as late as can be, so that wider fixtures are in no test's run."""
        if self._takes_over and (vcr_usage.has_cassette(test.item) or vcr_usage.may_use_cassettes(test.item)):
            self._enter(test)  # Its run begins later, once a fixture or the test itself has named a cassette.
        elif test.marked and not test.begun:
            self.begin(order_for(test.item))
        if test.entered and self._takes_over:
            allow_the_tap(self.shared.remote.port, lambda: self.shared.run is not None)

    def _enter(self, test: Attempt) -> None:
        """Set the tap's variables until the test's last fixture is done."""
        remote = self.shared.remote
        one_root = self.mode in ("replay", "accept", "import")
        if run := self.shared.run:
            # Under ignore_hosts too: a client in this process is given the other roots if it needs them.
            one_root = remote.only_replays or (one_root and "cassettes" in run.order)
        if not test.entered:
            test.entered = True
            test.item.addfinalizer(lambda: self._leave(test))
            test.watch_teardown()
        elif not self.shared.run or one_root == remote.offers_one_root:
            return
        test.cleanup.enter_context(remote.environment(one_root=one_root))

    def _leave(self, test: Attempt) -> None:
        __tracebackhide__ = True
        with test.cleanup:
            if test.problem:
                self.shared.idle(live=False, always=True)
            self._end_run(test, passed=test.passed)

    @contextmanager
    def _wide_block(self, test: Attempt, order: Json) -> Iterator[None]:
        """It may stay open around tests, which then use its run."""
        __tracebackhide__ = True
        self._end_run(test, passed=True)
        self.shared.open_run(order | {"afresh": test.afresh})
        own, passed = self.shared.run, False
        self._wide_blocks += 1
        try:
            yield
            passed = True
        finally:
            self._wide_blocks -= 1
            if self.shared.run is own and self._test:
                self._end_run(self._test, passed=passed, of_a_fixture=True)
                self.shared.idle(live=not self._test.marked)

    def _end_run(self, test: Attempt, *, passed: bool, of_a_fixture: bool = False) -> None:
        __tracebackhide__ = True
        if self.shared.run is None or (self._wide_blocks and not (test.begun or of_a_fixture)):
            return
        outcome = self.shared.end_run(passed=passed, expected_failure=test.expected_failure)
        if note := outcome["note"]:
            test.keep_note(note)
        if remarks := self.shared.server.remarks():
            test.item.add_report_section("teardown", "wiretape", remarks)
        test.judge(outcome)

    def _judge_so_far(self, test: Attempt, *, last: bool) -> None:
        __tracebackhide__ = True
        if self.shared.run:
            test.judge(self.shared.verdict_so_far(last=last and test.begun))

    def _close(self) -> None:
        self._while_collecting.close()
        self.shared.close()
