"""The Python API. `wiretape/__init__.py` lists what is public."""

import base64
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from wiretape.configuration import load_settings, with_overrides
from wiretape.preloads.proxy import sitecustomize as preload
from wiretape.remote import RemoteTap
from wiretape_store.errors import Damage
from wiretape_store.run import Run
from wiretape_store.step import Step
from wiretape_store.store import Store

type _Path = str | os.PathLike[str]


class _Options(TypedDict, total=False):
    store: _Path
    upstream_ca: _Path
    pass_hosts: Sequence[str]
    only: Sequence[str]
    block: Sequence[str]
    redact: Literal["off", "secrets", "standard", "strict"]
    redact_pattern: Sequence[str]
    redact_key: Sequence[str]
    redact_path: Sequence[str]
    redact_keep: Sequence[str]
    max_body: int | str


class RecordOptions(_Options, total=False):
    overwrite: bool


class RuleOptions(TypedDict, total=False):
    ignore: Sequence[str]
    mask: Sequence[str]
    profile: Sequence[str]
    match_header: Sequence[str]
    ignore_header: Sequence[str]


class ForkOptions(RecordOptions, RuleOptions, total=False):
    live: Sequence[str]
    offline: bool


class ReplayOptions(_Options, RuleOptions, total=False):
    speed: float
    reuse: bool
    require_all: bool
    on_miss: Literal["fail", "live", "record"]
    prune: bool


@dataclass(frozen=True, slots=True)
class Miss:
    cause: str
    method: str
    url: str
    step: int | None
    """The nearest step, if there is one."""
    path: str | None
    """Where the request first differs from that step's."""
    message: str


@dataclass(frozen=True, slots=True)
class Report:
    hits: int
    misses: tuple[Miss, ...]
    unplayed: tuple[tuple[str, int], ...]
    """Run names and step numbers."""
    recorded: int
    """How many steps were written."""
    diverged: bool
    summary: str
    """What the command line would print."""

    @classmethod
    def _from_json(cls, report: Mapping[str, Any]) -> Self:
        if report["damage"]:
            raise Damage(report["damage"][0])
        misses = tuple(Miss(*(miss[name] for name in Miss.__slots__)) for miss in report["misses"])
        unplayed = tuple((step["run"], step["step"]) for step in report["unplayed"])
        recorded = report["recorded"]["steps"] if report["recorded"] else 0
        return cls(report["hits"], misses, unplayed, recorded, report["diverged"], report["summary"])


@dataclass(frozen=True, slots=True)
class Difference:
    step: int | None
    """None if only the way the runs ended differs."""
    path: str
    description: str


class ReplayDiverged(AssertionError):
    def __init__(self, report: Report) -> None:
        super().__init__(report.summary)
        self.report = report


class Tap:
    """A tap that is recording or replaying. It is had from `record`, `replay`, `fork` or the pytest fixture."""

    def __init__(self, remote: RemoteTap, store: Store) -> None:
        self.url = remote.url
        """Put `/https/HOST/...` after it for a base URL. It is also the proxy, unless the tap has a token."""
        self.env: Mapping[str, str] = remote.env
        """The variables that send a program through the tap."""
        self.ca: Path = remote.ca
        self._remote = remote
        self._store = store
        self._final: dict[str, Any] | None = None

    @property
    def report(self) -> Report:
        """So far; after the block, the final one."""
        return Report._from_json(self._final or self._remote.report())

    @property
    def steps(self) -> tuple[Step, ...]:
        """Those recorded so far, or those played, in the order in which they were asked for."""
        report = self._final or self._remote.report()
        if report["recorded"]:
            return tuple(self._store.open(report["recorded"]["run"]).steps)
        runs = {name: self._store.open(name) for name in report["runs"]}
        return tuple(runs[name].step(number) for name, number in report["played"])


def record(name: str, *, set_environment: bool = True, **options: Unpack[RecordOptions]) -> AbstractContextManager[Tap]:
    """Record what the block does as a run. A block that raises does not replace an existing one."""
    return _tap("record", [name], set_environment, options)


def replay(
    name: str, *more: str, set_environment: bool = True, **options: Unpack[ReplayOptions]
) -> AbstractContextManager[Tap]:
    """Answer the block's requests from runs. Leaving it raises `ReplayDiverged` after a miss."""
    return _tap("replay", [name, *more], set_environment, options)


def fork(
    name: str,
    new: str,
    *,
    at: int | None = None,
    edits: Sequence[tuple[Literal["say", "call", "body", "fail", "insert"], int, str | bytes]] = (),
    set_environment: bool = True,
    **options: Unpack[ForkOptions],
) -> AbstractContextManager[Tap]:
    """Fork a run around the block. An edit is a kind, a step and what its flag takes; for `body`, the content."""
    listed = [(kind, step, _base64(value) if kind == "body" else str(value)) for kind, step, value in edits]
    return _tap("fork", [name], set_environment, options, {"as": new, "at": at, "edits": listed})


def diff(
    a: str,
    b: str,
    *,
    structure: bool = False,
    arguments: bool = False,
    store: _Path | None = None,
    **rules: Unpack[RuleOptions],
) -> Difference | None:
    """The first difference between two runs, if they have one."""
    from wiretape.comparing import compare_runs

    settings, own = with_overrides(load_settings({}), rules), _store(store)
    first = compare_runs(
        settings, (own, own.open(a)), (own, own.open(b)), structure=structure, arguments=arguments
    ).first
    return Difference(first.step, first.path, first.description) if first else None


def runs(store: _Path | None = None) -> list[str]:
    """The names of the runs in a store; by default, in the configured one."""
    return _store(store).names()


def load(name: str, store: _Path | None = None) -> Run:
    return _store(store).open(name)


@contextmanager
def _tap(
    mode: str,
    names: list[str],
    set_environment: bool,
    options: Mapping[str, Any],
    more: Mapping[str, Any] | None = None,
) -> Iterator[Tap]:
    __tracebackhide__ = True
    own = as_settings(options)
    store = _store(own.get("store"))
    with closing(
        RemoteTap({"upstream-ca": os.fspath(own.pop("upstream_ca"))} if "upstream_ca" in own else {})
    ) as remote:
        remote.switch(mode, names, own | {"store": store.root}, **more or {})
        tap = Tap(remote, store)
        try:
            with environment(tap.env) if set_environment else nullcontext():
                yield tap
        except BaseException as error:
            tap._final = remote.switch(
                "idle", [], {}, keep=None if mode != "replay" and not own.get("overwrite") else False
            )
            if isinstance(error, Exception) and tap.report.diverged and tap.report.misses:
                raise ReplayDiverged(tap.report) from error
            raise
        tap._final = remote.switch("idle", [], {})
        if tap.report.diverged:
            raise ReplayDiverged(tap.report)


def as_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """`pass` is a word of Python's own."""
    return {"pass" if key == "pass_hosts" else key: value for key, value in options.items()}


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Send this process's clients, and its children, through a tap."""
    before = {name: os.environ.get(name) for name in variables}
    # urllib keeps the proxy that it first saw.
    opener = getattr(sys.modules.get("urllib.request"), "_opener", None)
    os.environ.update(variables)
    preload.aim()
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        preload.aim()
        if opener is None and "urllib.request" in sys.modules:
            sys.modules["urllib.request"].install_opener(None)


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def _store(store: _Path | None) -> Store:
    return Store(Path(load_settings({}).folder if store is None else store).absolute())
