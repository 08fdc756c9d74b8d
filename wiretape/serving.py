"""A tap's life in the foreground: around a command, or standing until it is told to stop."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import orjson

from wiretape.console import say
from wiretape.jobs import Job, Result
from wiretape.launcher import SIGNALS, Command
from wiretape.pinning import Pins
from wiretape.settings import Settings
from wiretape.summary import summary
from wiretape.tap import Tap
from wiretape.trust import standing_trust, throwaway_trust
from wiretape_replay.matching.miss import Miss
from wiretape_store import files
from wiretape_store.errors import UsageError, WiretapeError

DIVERGED = 3
FAILED = 2

_MISSES_SHOWN = 20

type MakeJob = Callable[[Callable[[Miss], None]], Job]


def serve(settings: Settings, make_job: MakeJob, command: Sequence[str]) -> int:
    """Returns the exit status."""
    return run_loop(_Serving(settings, command).run(make_job))


def run_loop[T](work: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(work)
    import uvloop

    return asyncio.run(work, loop_factory=uvloop.new_event_loop)


class _Serving:
    def __init__(self, settings: Settings, words: Sequence[str]) -> None:
        self._settings = settings
        self._words = words
        self._command: Command | None = None
        self._stopped = asyncio.Event()
        self._misses = 0

    async def run(self, make_job: MakeJob) -> int:
        settings = self._settings
        if settings.sealed and not self._words:
            raise UsageError("--sealed needs a command after --, since only what wiretape starts can be sealed in")
        _on_signals(self._signalled)
        restore_limits = _raise_file_limit()
        for output in filter(None, (settings.report, settings.ready_file)):
            _clear(output)
        with ExitStack() as cleanup:
            if self._words:
                folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="wiretape-")))
                tap = Tap(settings, throwaway_trust(folder, settings.upstream_ca))
            else:
                tap = Tap(settings, standing_trust(settings.upstream_ca))
            cleanup.callback(tap.stop)
            job = make_job(self._missed)
            try:
                await tap.start(job)
                pins = Pins(settings, job, os.environ | tap.environment, cleanup)
                tap.environment |= pins.variables
                status = await self._attend(tap, restore_limits)
                remarks = pins.finish()
            except WiretapeError:
                if job.recorder:
                    job.recorder.discard()
                raise
            result = job.finish(status)
        for line in (*remarks, *summary(result, tap.door)):
            say(line)
        if settings.report and result.report:
            _write_json(settings.report, result.report.to_json() | {"passed": sorted(tap.door.passed)})
        return _exit_status(result, status)

    async def _attend(self, tap: Tap, restore_limits: Callable[[], None]) -> int | None:
        if ready := self._settings.ready_file:
            _write_json(ready, {"proxy": tap.url, "ca": str(tap.trust.bundle), "env": tap.environment})
        if not self._words:
            exports = f"HTTPS_PROXY={tap.url} WIRETAPE_URL={tap.url} SSL_CERT_FILE={tap.trust.bundle}"
            say(f"listening. Stop with Ctrl-C.\n  export {exports}")
            await self._stopped.wait()
            status = None
        elif self._stopped.is_set():
            raise WiretapeError("stopped before the command was started")
        else:

            def prepare() -> None:
                restore_limits()
                if tap.seal:
                    tap.seal.enter()

            self._command = Command(self._words, os.environ | tap.environment, prepare)
            status = await self._command.wait()
        await _settle(tap)
        return status

    def _signalled(self, number: int) -> None:
        if self._command:
            self._command.pass_on(number)
        else:
            self._stopped.set()

    def _missed(self, miss: Miss) -> None:
        self._misses += 1
        if self._settings.on_miss != "fail":
            return
        if not self._words and self._misses <= _MISSES_SHOWN:
            say(miss.message)
        elif self._misses == 1:  # In full at the end, where the command's own output cannot bury it.
            say(miss.message.partition("\n")[0])
        if self._settings.fail_fast and self._misses == 1:
            # A moment later, so that the client gets the miss first.
            asyncio.get_running_loop().call_later(0.05, self._command.stop if self._command else self._stopped.set)


async def _settle(tap: Tap) -> None:
    """Let the loop see the last bytes and hang-ups of a command that has just ended."""
    await asyncio.sleep(0.002 if tap.door.player and not tap.door.player.options.misses_go_live else 0.03)


def _exit_status(result: Result, command_status: int | None) -> int:
    if result.report and result.report.damage:
        return FAILED
    if result.report and result.report.divergence:
        return DIVERGED
    return command_status or 0


def _on_signals(handle: Callable[[int], None]) -> None:
    loop = asyncio.get_running_loop()
    for number in SIGNALS:
        if sys.platform == "win32":
            signal.signal(number, lambda number, _: loop.call_soon_threadsafe(handle, number))
        elif number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # Under nohup.
            loop.add_signal_handler(number, handle, number)


def _raise_file_limit() -> Callable[[], None]:
    """Each stream takes two descriptors. Returns what puts the limit back, for the command."""
    if sys.platform == "win32":
        return lambda: None
    import resource

    soft, hard = before = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, 10240):  # macOS has a ceiling below its hard limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            break
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, before)


def _clear(output: Path) -> None:
    """An earlier file must not pass for this tap's, and a path that cannot be written is best found now."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        if not _is_special(output):
            output.unlink(missing_ok=True)
    except OSError as error:
        raise WiretapeError(f"cannot write {output}: {error.strerror}") from None


def _write_json(output: Path, value: object) -> None:
    data = orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    try:
        if _is_special(output):
            with open(output, "ab") as file:
                file.write(data)
        else:
            files.write_atomically(output, data)
    except OSError as error:
        raise WiretapeError(f"cannot write {output}: {error.strerror}") from None


def _is_special(output: Path) -> bool:
    """Such as /dev/stdout or a pipe, which must be written to and never replaced."""
    return output.is_relative_to("/dev") or (output.exists() and not output.is_file() and not output.is_dir())
