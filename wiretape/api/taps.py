"""Blocks that record, replay or fork."""

import base64
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, Unpack

from wiretape.api.options import ForkOptions, RecordOptions, ReplayOptions, as_settings, settings_for
from wiretape.api.reading import Step, public_step
from wiretape.api.remote import RemoteTap
from wiretape.api.reports import ReplayDiverged, Report
from wiretape.console import say
from wiretape.launch.preloads.proxy import sitecustomize as preload
from wiretape.settings.table import Settings
from wiretape.stores import in_bundle, locate_all, open_store
from wiretape_store.store import Store


class Tap:
    """A tap that is recording or replaying. It is had from `record`, `replay`, `fork` or the pytest fixture."""

    def __init__(self, remote: RemoteTap, settings: Settings, names: Sequence[str] = ()) -> None:
        self.url = remote.url
        """Put `/https/HOST/...` after it for a base URL. It is also the proxy, unless the tap has a token."""
        self.env: Mapping[str, str] = remote.env
        """The variables that send a program through the tap."""
        self.ca: Path = remote.ca
        self._remote = remote
        self._settings = settings
        self._names = names
        self._final: dict[str, Any] | None = None

    @property
    def report(self) -> Report:
        """So far; after the block, the final one."""
        return Report._from_json(self._final or self._remote.report())

    @property
    def steps(self) -> tuple[Step, ...]:
        """Those recorded so far, or those played, in the order in which they were asked for."""
        report = self._final or self._remote.report()
        store = open_store(self._settings)
        if report["recorded"]:
            return tuple(map(public_step, store.open(report["recorded"]["run"]).steps))
        bundles = [name for name in self._names if in_bundle(self._settings, name)]
        elsewhere = {name: bundle for bundle, name in locate_all(self._settings, bundles)}
        runs = {name: elsewhere.get(name, store).open(name) for name in report["runs"]}
        return tuple(public_step(runs[name].step(number)) for name, number in report["played"])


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
    edits: Sequence[tuple[Literal["say", "call", "body", "fail", "insert", "result"], int | str, str | bytes]] = (),
    set_environment: bool = True,
    **options: Unpack[ForkOptions],
) -> AbstractContextManager[Tap]:
    """Fork a run around the block. An edit is a kind, a step and what its flag takes; for `body`, the content.

    For `result`, the step may name a tool too: `("result", "3:run_tests", "2 passed")`.
    """
    listed = [(kind, step, _base64(value) if kind == "body" else str(value)) for kind, step, value in edits]
    return _tap("fork", [name], set_environment, options, {"as": new, "at": at, "edits": listed})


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
    settings = settings_for(own.get("store"))
    may_replace = mode == "replay" or own.get("overwrite") or _is_taken(settings, (more or {}).get("as", names[0]))
    with closing(
        RemoteTap({"upstream-ca": os.fspath(own.pop("upstream_ca"))} if "upstream_ca" in own else {})
    ) as remote:
        remote.switch(mode, names, own | {"store": settings.store}, **more or {})
        tap = Tap(remote, settings, names if mode == "replay" else ())
        try:
            with environment(tap.env) if set_environment else nullcontext():
                yield tap
        except BaseException as error:
            tap._final = remote.switch("idle", [], {}, keep=False if may_replace else None)
            if isinstance(error, Exception) and tap.report.diverged and tap.report.misses:
                raise ReplayDiverged(tap.report) from error
            raise
        tap._final = remote.switch("idle", [], {})
        if set_aside := (tap._final["recorded"] or {}).get("set_aside"):
            say(set_aside["message"])
        if tap.report.diverged:
            raise ReplayDiverged(tap.report)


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


def _is_taken(settings: Settings, name: object) -> bool:
    return isinstance(name, str) and isinstance(settings.store, Path) and name in Store(settings.store)


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
