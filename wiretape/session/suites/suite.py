"""A test suite's mode and settings, and the job that they give each of its tests."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from wiretape.session.jobs import Job
from wiretape.session.jobs.choosing import replay_job
from wiretape.session.jobs.replaying import ReplayJob
from wiretape.session.suites.missing_run import MissingRunJob
from wiretape.session.suites.naming import NAMING_FIELDS, run_name
from wiretape.session.suites.orders import Order
from wiretape.settings.loading import find_file, load_settings, with_overrides
from wiretape.settings.table import Settings
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json
from wiretape_replay.matching.rules import RuleSet
from wiretape_store.store import Store

SUITE_FIELDS = ("mode", "root", "command", "options", "reruns")
_CASSETTE_FIELDS = ("cassettes", "filtered", "uncompared", "skipped_filters")
TEST_FIELDS = (*NAMING_FIELDS, *_CASSETTE_FIELDS, "label", "command", "options", "afresh", "may_ask_nothing")


class Mode(StrEnum):
    """What a suite does with the runs of its tests."""

    REPLAY = "replay"
    ONCE = "once"
    NEW = "new"
    ALL = "all"
    OFF = "off"
    ACCEPT = "accept"
    CHANGED = "changed"
    IMPORT = "import"

    @property
    def is_offline(self) -> bool:
        return self in (Mode.REPLAY, Mode.ACCEPT, Mode.IMPORT)


@dataclass(frozen=True, slots=True)
class Test:
    """A test that has begun, with the job that its tap was given."""

    run: str
    label: str
    command: str
    job: Job
    had_run: bool
    may_ask_nothing: bool
    imported: tuple[str, ...]
    """What there is to say of the cassettes that have just become its run. Empty if none has."""
    skipped_filters: tuple[str, ...]
    """The suite's own functions that cleaned its cassettes, and that no run goes through."""


class Suite:
    """One invocation of a test runner. Any number of its processes and taps may share it."""

    def __init__(self, order: Order, recording: Settings, replaying: Settings) -> None:
        try:
            self.mode = Mode(order.text("mode", Mode.REPLAY.value))
        except ValueError:
            raise UsageError(f"the mode is one of {', '.join(Mode)}, not {order.text('mode')!r}") from None
        self.root = Path(order.text("root", ".")).absolute()
        self.command = order.text("command", "WIRETAPE_MODE={mode} …")
        self.reruns = order.flag("reruns")
        self.users: Counter[str] = Counter()
        """How many tests have each run, as far as the client has told."""
        options = {"store": str(_store_of(self.root, recording, replaying))} | order.table("options")
        self._recording, self._replaying = _overridden(recording, options), _overridden(replaying, options)
        self.store = Store(self._replaying.folder.absolute())

    def idle_job(self, *, live: bool) -> Job:
        """For what is in no run: a test that is `live`, or else imports and shared fixtures."""
        between = self._replaying.passed if self.mode.is_offline else ("?*",)
        return Job(replace(self._replaying, passed=("*",) if live or self.mode is Mode.OFF else between, only=()))

    def begin(self, order: Order) -> Test:
        """Open a test's run. Any thread may call it."""
        name, options = run_name(order), order.table("options")
        recording, replaying = _overridden(self._recording, options), _overridden(self._replaying, options)
        store, command = Store(replaying.folder), order.text("command", self.command)
        skipped_filters = order.texts("skipped_filters")
        imported: tuple[str, ...] = ()
        if self.mode is Mode.IMPORT and name not in store and order.items("cassettes"):
            from wiretape.session.suites.cassettes import import_cassettes

            imported = import_cassettes(recording, name, order.texts("cassettes"), order.texts("filtered"))
        had_run = name in store
        # What a cassette holds has been paid for, so only a mode that records afresh goes past it.
        cassette = None if self.mode is Mode.IMPORT else next(filter(os.path.exists, order.texts("cassettes")), None)
        afresh = self.mode is Mode.ALL or (self.mode is Mode.CHANGED and order.flag("afresh"))
        if self.mode is Mode.OFF:
            job = self.idle_job(live=True)
        elif afresh or not (had_run or cassette or self.mode.is_offline):
            job = self._record(recording, name, afresh=afresh)
        elif had_run:
            job = self._replay(replaying, name, command, order)
        else:
            how = f"Import {cassette}" if cassette else "Record it"
            advice = f"{how}: {in_mode(command, Mode.IMPORT if cassette else Mode.ONCE)}"
            job = MissingRunJob(replaying, name, advice, like_vcrpy=bool(order.items("cassettes")) and not cassette)
        label, may_ask_nothing = order.text("label", name), order.flag("may_ask_nothing")
        return Test(name, label, command, job, had_run, may_ask_nothing, imported, skipped_filters)

    def _record(self, settings: Settings, name: str, *, afresh: bool) -> Job:
        from wiretape.session.jobs.recording import RecordJob

        if afresh and self.users[name] > 1:
            raise UsageError(f'{self.users[name]} tests would each record run "{name}". Give each a name of its own')
        RuleSet(settings.rules)  # Recording uses no rule, and a bad one should not come to light after the live calls.
        return RecordJob(replace(settings, overwrite=True), name, ())

    def _replay(self, settings: Settings, name: str, command: str, order: Order) -> Job:
        if self.mode is Mode.NEW:
            settings = replace(settings, on_miss="record")
        elif self.mode is Mode.ACCEPT:
            settings = with_overrides(settings, {"on-miss": "accept"})
        elif self.mode is Mode.CHANGED:
            # A test that cannot be run twice keeps the answers that it has had, and goes on live.
            settings = replace(settings, on_miss="fail" if self.reruns else "record", prune=not self.reruns)
        if order.items("cassettes") and self.mode is not Mode.ACCEPT:
            from wiretape.session.suites.lenient import LenientJob

            job: ReplayJob = LenientJob(settings, name, order.texts("uncompared"), lambda _: None)
        else:
            job = replay_job(settings, [name], (), lambda _: None)
        if not job.runs[0].header.forked_from:  # Recording a fork afresh would lose its edits.
            job.player.rerecord = lambda _: in_mode(command, Mode.ALL)
        return job


def in_mode(command: str, mode: Mode) -> str:
    return command.replace("{mode}", mode)


def _store_of(root: Path, recording: Settings, replaying: Settings) -> Path:
    """A suite records and replays, so it has one store whatever the file's two tables say."""
    settings = replaying if recording.store == replaying.store else load_settings({})
    is_chosen = settings.store != Settings().store or os.environ.get("WIRETAPE_STORE") or find_file(Path.cwd())
    return settings.folder.absolute() if is_chosen else root / "recordings"


def _overridden(settings: Settings, options: Json) -> Settings:
    if any(key.replace("_", "-") == "on-miss" and str(value).lower() == "accept" for key, value in options.items()):
        raise UsageError("accept rewrites runs, so it is no option of a test or a suite. Ask for it as the mode")
    return with_overrides(settings, options)
