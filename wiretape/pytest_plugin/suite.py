"""One tap for a whole pytest process, on one port, switched from test to test."""

import inspect
import os
import shlex
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from wiretape.api.options import as_settings
from wiretape.api.remote import RemoteTap
from wiretape.api.taps import Tap, environment
from wiretape.pytest_plugin import DRIFT, SET_ASIDE, is_marked, shortened
from wiretape.pytest_plugin.bypass import Bypass
from wiretape.pytest_plugin.naming import prefix_of, run_name
from wiretape.settings.loading import find_file, load_settings, with_overrides
from wiretape.settings.table import Settings
from wiretape_protocols.errors import WiretapeError
from wiretape_protocols.printable import printable
from wiretape_replay.matching.rules import RuleKind, RuleSet
from wiretape_store.store import Store


@dataclass
class _Test:
    item: pytest.Item
    tap: Tap | None = None
    problem: str = ""
    """Why the test cannot be run."""
    passed: bool = False
    judged: bool = False
    subtest_failed: bool = False
    replaces: bool = False
    cleanup: ExitStack = field(default_factory=ExitStack)


class Suite:
    def __init__(self, config: pytest.Config, mode: str) -> None:
        self._config = config
        self._mode = mode
        self._remote: RemoteTap | None = None
        self._bypass: Bypass | None = None
        self._while_collecting = ExitStack()
        self._test: _Test | None = None
        self._passing: list[str] | None = None
        self._users: Counter[str] = Counter()
        try:
            configured = find_file(Path.cwd()) or os.environ.get("WIRETAPE_STORE")
            self._store = Store((load_settings({}).folder if configured else config.rootpath / "recordings").absolute())
            self._always_passed = list(load_settings({}, "replay").passed)
        except WiretapeError as error:
            raise pytest.UsageError(f"wiretape: {error}") from None
        config.add_cleanup(self._close)

    def start(self) -> None:
        """Before the tests: the variables stay set until the first one begins."""
        if self._mode != "off" and self._remote is None:
            self._while_collecting.enter_context(environment(self._tap().env))
            self._idle(self._between_tests())

    def survey(self, marked: list[pytest.Item]) -> list[str]:
        """Returns the runs that no test uses, among those that the files and folders asked for could have."""
        config, prefixes = self._config, []
        for argument in () if config.getoption("lf", False) or config.getoption("ignore", None) else config.args:
            path = Path(config.invocation_params.dir, argument).resolve()
            if "::" not in argument and path.is_relative_to(config.rootpath):
                prefixes.append("".join(f"{part}/" for part in prefix_of(path.relative_to(config.rootpath).as_posix())))
        used = self._users = Counter(map(run_name, marked))
        names = (name for name in self._store.names() if name.startswith(tuple(prefixes)) and name not in used)
        return shortened(list(map(printable, names)))

    def begin(self, item: pytest.Item) -> Tap | None:
        """As late as can be, so that the traffic of wider fixtures is in no test's run."""
        test = self._test
        if self._mode == "off" or test is None or test.item is not item:
            test = self._test = _Test(item)
        if test.tap is None and self._mode != "off":
            remote = self._tap()
            test.tap = Tap(remote, Settings(store=self._store.root))
            test.cleanup.enter_context(environment(remote.env))
            item.addfinalizer(lambda: self._end(test))
            _watch_teardown(test)
            test.problem = self._load(test)
        return test.tap

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._while_collecting.close()
        self._test = _Test(item) if is_marked(item) and self._mode != "off" else None
        if self._remote:  # A test without the marker is live, also through a client that it shares.
            self._idle(self._between_tests() if self._test else ["*"], only_if_changed=True)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[Any]") -> Generator[None, object, object]:
        if fixturedef.scope == "function" and self._test:
            self.begin(self._test.item)
        # A wider fixture may make a client that marked tests go on to use, whichever test it is made for.
        wide = fixturedef.scope != "function" and self._mode != "off"
        with environment(self._tap().env) if wide else nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        test = self._test
        if test is None:
            return (yield)
        self.begin(item)
        if test.problem:
            test.judged = True
            pytest.fail(f"wiretape: {test.problem}", pytrace=False)
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):
            self._judge(test, self._tap().report(), last=False)
            raise
        self._judge(test, self._tap().report(), last=not _has_teardown(item))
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
            good = report.passed or (expected and report.skipped and not test.replaces)
            test.passed = good and not test.subtest_failed
        return report

    def _load(self, test: _Test) -> str:
        item, name, remote = test.item, run_name(test.item), self._tap()
        options: dict[str, Any] = {"store": self._store.root}
        for mark in reversed(list(item.iter_markers("wiretape"))):
            for key, value in as_settings(mark.kwargs).items():
                many = isinstance(value, list | tuple) or key.replace("_", "-") in (*RuleKind, "block")
                options[key] = (
                    [*options.get(key, ()), *([value] if isinstance(value, str) else value)] if many else value
                )
        options.pop("name", None)
        self._passing = None
        try:
            exists = test.replaces = name in self._store
            if self._mode == "all" and self._users[name] > 1:
                return f'{self._users[name]} tests would each record run "{name}". Give each a name of its own'
            if self._mode == "all" or (self._mode in ("once", "new") and not exists):
                # Recording uses no rule, and a bad one should not come to light only after the live calls.
                RuleSet(with_overrides(Settings(), options).rules)
                remote.switch("record", [name], options | {"overwrite": True})
            elif exists:
                remote.switch("replay", [name], options | ({"on-miss": "record"} if self._mode == "new" else {}))
                self._bypass = self._bypass or Bypass()
                self._bypass.watching = True
            else:
                self._idle([])
                return f'there is no run "{name}" in {self._store.root}. Record it: {_command(item, "once")}'
        except WiretapeError as error:
            return str(error)
        return ""

    def _judge(self, test: _Test, report: dict[str, Any], *, last: bool) -> None:
        """Unplayed steps count only once nothing more can be asked."""
        __tracebackhide__ = True
        attempts = self._bypass.attempts if self._bypass else []
        failed = report["damage"] or (report["diverged"] and (last or report["misses"]))
        if (attempts or failed) and not test.judged:
            test.judged = True
            summary = _with_command(report["summary"], _command(test.item, "all"))
            pytest.fail("wiretape: " + "\n".join([*attempts[:1], summary]), pytrace=False)

    def _end(self, test: _Test) -> None:
        __tracebackhide__ = True
        if self._bypass:
            self._bypass.watching = False
        try:
            # As on the command line, a recording of nothing does not replace a run.
            report = self._idle(self._between_tests(), keep=None if test.passed else False)
            if test.tap:
                test.tap._final = report
            if kinds := Counter(entry["kind"] for entry in report.get("drift", ())):
                test.item.user_properties.append((DRIFT, ", ".join(f"{kind} ({n})" for kind, n in kinds.items())))
            if set_aside := (report["recorded"] or {}).get("set_aside"):
                test.item.user_properties.append((SET_ASIDE, set_aside["message"]))
            if remarks := self._tap().remarks():
                test.item.add_report_section("teardown", "wiretape", remarks)
            self._judge(test, report, last=test.passed)
        finally:
            test.cleanup.close()
            if self._bypass:
                self._bypass.attempts.clear()

    def _between_tests(self) -> list[str]:
        """What imports and wider fixtures may reach. In a replay, only what the [replay] table lets through."""
        return self._always_passed if self._mode == "replay" else ["?*"]

    def _idle(self, passing: list[str], *, keep: bool | None = None, only_if_changed: bool = False) -> dict[str, Any]:
        if only_if_changed and passing == self._passing:
            return {}
        self._passing = passing
        return self._tap().switch("idle", [], {"pass": passing}, keep=keep)

    def _tap(self) -> RemoteTap:
        if self._remote is None:
            try:
                self._remote = RemoteTap()
            except WiretapeError as error:
                raise pytest.UsageError(f"wiretape: {error}") from None
            self._idle(self._between_tests() if self._test else ["*"])
        return self._remote

    def _close(self) -> None:
        self._while_collecting.close()
        if self._remote:
            self._remote.close()


def _watch_teardown(test: _Test) -> None:
    """pytest reports a failed teardown only after that of wider fixtures, and the run must have ended by then."""
    add = test.item.addfinalizer

    def watched(finalizer: Callable[[], object]) -> None:
        __tracebackhide__ = True
        try:
            finalizer()
        except BaseException:
            test.passed = False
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


def _command(item: pytest.Item, mode: str) -> str:
    file = os.path.relpath(item.path, item.config.invocation_params.dir)
    test = "::".join([file, *(node.name for node in item.listchain() if isinstance(node, pytest.Class)), item.name])
    return f"pytest {shlex.quote(test)} --wiretape={mode}"


def _with_command(summary: str, command: str) -> str:
    lines = (line.partition("wiretape record ") for line in summary.splitlines())
    return "\n".join(before + command if found else before for before, found, _ in lines)
