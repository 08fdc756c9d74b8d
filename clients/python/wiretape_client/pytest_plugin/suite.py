"""One tap for a whole pytest process, on one port, switched from test to test."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ..errors import WiretapeError
from ..remote import RemoteTap
from ..server import Json, Server
from ..taps import Tap
from . import DRIFT, SET_ASIDE, is_marked, vcr_usage
from .bypass import Bypass, allow_the_tap
from .describing import file_of, mode_of, naming, order_for, suite_order
from .ending import Findings, closing_sections
from .extent import collected_whole, why_partial


@dataclass
class OpenRun:
    """The run that the tap has been given."""

    order: Json
    name: str
    tap: Tap


@dataclass
class _Test:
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


class Suite:
    """The hooks that follow pytest from test to test. What to do with each test's run is the server's to say."""

    def __init__(self, config: pytest.Config) -> None:
        self.mode = mode_of(config)
        self.findings = Findings()
        self.run: OpenRun | None = None
        self._config = config
        self._takes_over = config.getini("wiretape_vcr")
        self._server: Server | None = None
        self._route = self._store = ""
        self._remote: RemoteTap | None = None
        self._is_live = False
        self._bypass: Bypass | None = None
        self._while_collecting = ExitStack()
        self._test: _Test | None = None
        self._wide_fixture = ""
        self._wide_blocks = 0
        self._sections: list[Json] = []
        config.add_cleanup(self._close)

    @property
    def is_started(self) -> bool:
        return self._remote is not None or self.mode == "off"

    @property
    def server(self) -> Server:
        if self._server is None:
            try:
                self._server = Server()
                suite = self._server.call("POST", "suites", suite_order(self._config, self.mode))
            except WiretapeError as error:
                raise pytest.UsageError(f"wiretape: {error}") from None
            self._route, self._store = f"suites/{suite['id']}", suite["store"]
        return self._server

    def start(self) -> None:
        """Before the tests: the variables stay set until the first one begins."""
        if not self.is_started:
            self._while_collecting.enter_context(self._tap().environment())

    def survey(self, everything: list[pytest.Item], selected: list[pytest.Item]) -> None:
        if len(selected) < len(everything):
            self.findings.partial = "some tests were deselected"
        tests = [naming(item) for item in everything if self._is_marked(item)]
        if self._takes_over:
            tests += vcr_usage.other_runs([item for item in everything if not self._is_marked(item)], everything)
        if (tests and self.mode != "off") or self._config.getoption("wiretape_prune"):
            order = {"tests": tests, "within": collected_whole(self._config)}
            self.findings.unused = self._ask("survey", order)["unused"]
            self.findings.files = sorted({file_of(item) for item in everything})

    def tap_of(self, item: pytest.Item) -> Tap | None:
        if self.mode == "off":
            return None
        if self._test is None or self._test.item is not item:
            self._test = _Test(item, marked=True)
        if not self._test.begun:
            self.begin(order_for(item))
        return self.run.tap if self.run else Tap(self._tap(), {})

    def begin(self, order: Json) -> None:
        """Give the current test a run, in place of any that it had. It lasts until the test's fixtures are done."""
        __tracebackhide__ = True
        test = self._test
        assert test
        self._end_run(test, passed=True)
        test.begun = True
        try:
            self._open(order | {"afresh": test.afresh})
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
            outer = self.run if test.marked else None
            resumed = outer and outer.order
            if outer and (outer.tap.report.hits or outer.tap.report.recorded):
                resumed = outer.order | naming(test.item, f"after-{title}")
            self.begin(describe(order_for(test.item, title)))
            self._fail_on_problem(test)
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
        if self._test and self._test.entered:  # Another plugin runs the test again.
            self._prepare(item, afresh=self._test.afresh)
        return (yield)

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
            with self._tap().environment() if self._remote else nullcontext():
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
        self._fail_on_problem(test)
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):
            self._judge_so_far(test, last=False)
            raise
        self._judge_so_far(test, last=not _has_teardown(item))
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (test := self._test) and test.item is item and report.when == "call":
            expected = hasattr(report, "wasxfail")
            if test.judged and expected:  # A miss is not the failure that was expected.
                report.outcome = "failed"
                del report.wasxfail
            test.subtest_failed |= report.failed
            test.passed = report.passed and not test.subtest_failed
            test.expected_failure = expected and report.skipped and not test.subtest_failed
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._while_collecting.close()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["wiretape"] = asdict(self.findings)
        else:
            self._sections = closing_sections(session, self.findings, self._ask)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for section in self._sections:
            terminalreporter.section(section["title"])
            for line in section["lines"]:
                terminalreporter.line(line)

    def _is_marked(self, item: pytest.Item) -> bool:
        return is_marked(item) or (self._takes_over and vcr_usage.has_cassette(item))

    def _prepare(self, item: pytest.Item, *, afresh: bool = False) -> None:
        """A test without the marker is live, also through a client that it shares."""
        self._test = test = _Test(item, self._is_marked(item), afresh)
        if self.mode != "off" and (self._remote or test.marked) and not self._wide_blocks:
            self._idle(live=not test.marked)

    def _arrive(self, test: _Test) -> None:
        """At each function fixture and at the call: as late as can be, so that wider fixtures are in no test's run."""
        if self._takes_over and (vcr_usage.has_cassette(test.item) or vcr_usage.may_use_cassettes(test.item)):
            self._enter(test)  # Its run begins later, once a fixture or the test itself has named a cassette.
        elif test.marked and not test.begun:
            self.begin(order_for(test.item))
        if test.entered and self._takes_over:
            allow_the_tap(self._tap().port, lambda: self.run is not None)

    def _enter(self, test: _Test) -> None:
        """Set the tap's variables until the test's last fixture is done."""
        remote = self._tap()
        one_root = self.mode in ("replay", "accept", "import")
        if self.run:  # Under ignore_localhost too: a client in this process is given the other roots if it needs them.
            is_local = self.run.order["options"].get("pass") == vcr_usage.LOCAL_HOSTS
            one_root = remote.only_replays or (one_root and is_local)
        if not test.entered:
            test.entered = True
            test.item.addfinalizer(lambda: self._leave(test))
            _watch_teardown(test)
        elif not self.run or one_root == remote.offers_one_root:
            return
        test.cleanup.enter_context(remote.environment(one_root=one_root))

    def _leave(self, test: _Test) -> None:
        __tracebackhide__ = True
        with test.cleanup:
            if test.problem:
                self._idle(live=False, always=True)
            self._end_run(test, passed=test.passed)

    def _open(self, order: Json) -> None:
        remote, self._is_live = self._tap(), False
        begun = remote.call("PUT", "test", order)
        self.run = OpenRun(order, begun["run"], Tap(remote, {"store": order["options"].get("store", self._store)}))
        if begun["mode"] == "replay":
            self._bypass = self._bypass or Bypass()
            self._bypass.watching = True

    @contextmanager
    def _wide_block(self, test: _Test, order: Json) -> Iterator[None]:
        """It may stay open around tests, which then use its run."""
        __tracebackhide__ = True
        self._end_run(test, passed=True)
        self._open(order | {"afresh": test.afresh})
        own, passed = self.run, False
        self._wide_blocks += 1
        try:
            yield
            passed = True
        finally:
            self._wide_blocks -= 1
            if self.run is own and self._test:
                self._end_run(self._test, passed=passed, of_a_fixture=True)
                self._idle(live=not self._test.marked)

    def _end_run(self, test: _Test, *, passed: bool, of_a_fixture: bool = False) -> None:
        __tracebackhide__ = True
        if self.run is None or (self._wide_blocks and not (test.begun or of_a_fixture)):
            return
        run, self.run = self.run, None
        if self._bypass:
            self._bypass.watching = False
        outcome = self._tap().call("DELETE", "test", {"passed": passed, "expected_failure": test.expected_failure})
        run.tap._final = outcome["report"]
        if note := outcome["note"]:
            test.notes.append(note)
            properties = ((DRIFT, note.get("drift")), (SET_ASIDE, note.get("set_aside")))
            test.item.user_properties += [pair for pair in properties if pair[1]]
        if remarks := self.server.remarks():
            test.item.add_report_section("teardown", "wiretape", remarks)
        self._judge(test, outcome)

    def _judge_so_far(self, test: _Test, *, last: bool) -> None:
        __tracebackhide__ = True
        if self.run:
            self._judge(test, self._tap().call("POST", "verdict", {"last": last and test.begun}))

    def _judge(self, test: _Test, verdict: Json) -> None:
        __tracebackhide__ = True
        attempts = self._bypass.attempts if self._bypass else []
        reasons = [*attempts[:1], *filter(None, [verdict["failure"]])]
        attempts.clear()
        test.again |= verdict["again"]
        if reasons and not test.judged:
            test.judged = True
            pytest.fail("wiretape: " + "\n".join(reasons), pytrace=False)

    @staticmethod
    def _fail_on_problem(test: _Test) -> None:
        __tracebackhide__ = True
        if test.problem:
            test.judged = True
            pytest.fail(f"wiretape: {test.problem}", pytrace=False)

    def _idle(self, *, live: bool, always: bool = False) -> None:
        remote = self._tap()
        if always or live != self._is_live:
            remote.call("PUT", "idle", {"live": live})
            self._is_live = live

    def _ask(self, route: str, order: Json) -> Json:
        server = self.server
        return server.call("POST", f"{self._route}/{route}", order)

    def _tap(self) -> RemoteTap:
        if self._remote is None:
            self._remote = RemoteTap(self.server, self._ask("taps", {}))
        return self._remote

    def _close(self) -> None:
        self._while_collecting.close()
        if self._server:
            self._server.close()


def _watch_teardown(test: _Test) -> None:
    """pytest reports a failed teardown only after that of wider fixtures, and the run must have ended by then."""
    add = test.item.addfinalizer

    def watched(finalizer: Callable[[], object]) -> None:
        __tracebackhide__ = True
        try:
            finalizer()
        except BaseException:
            test.passed = test.expected_failure = False
            raise

    patch = test.cleanup.enter_context(pytest.MonkeyPatch.context())
    patch.setattr(test.item, "addfinalizer", lambda finalizer: add(lambda: watched(finalizer)))


def _has_teardown(item: pytest.Item) -> bool:
    """Whether a fixture of the user's may still make a request after the test."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    return any(
        found.scope == "function"
        and not found.func.__module__.startswith("_pytest")
        and (
            inspect.isgeneratorfunction(inspect.unwrap(found.func))
            or inspect.isasyncgenfunction(inspect.unwrap(found.func))
        )
        for *_, found in definitions
    )
