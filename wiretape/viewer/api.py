"""The JSON routes. They are the page's own, and no interface for other programs."""

import threading
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import orjson

from wiretape.comparing import diff_options
from wiretape.describe import describe_run
from wiretape.settings import Settings
from wiretape.viewer import comparisons, reports, runs, steps
from wiretape.viewer.catalog import Catalog
from wiretape.viewer.entries import sketch_of
from wiretape.viewer.shelf import Opened, Shelf
from wiretape_calls.loose import Json, items, text
from wiretape_debugger.diffing import Comparison, compare
from wiretape_store.errors import UsageError, WiretapeError
from wiretape_store.store import Store

type Query = Mapping[str, list[str]]

_SKETCHED_FROM = 300
_SKETCHED_ENDS = 30


class Api:
    def __init__(self, store: Store, settings: Settings, report: Json | None = None) -> None:
        self._store, self._settings, self._report = store, settings, report
        self._shelf, self._catalog = Shelf(store), Catalog(store)
        options = diff_options(settings)
        self._compared: Callable[[Opened, Opened], Comparison] = lru_cache(2)(
            lambda a, b: compare(a.run, b.run, options)
        )
        self._lock = threading.Lock()  # A run's cache of bodies is for one thread at a time.
        self.reads: dict[str, Callable[[Query], Json]] = {
            "about": lambda _: {"report": report is not None},
            "runs": self._locked(self._runs),
            "run": self._locked(self._run),
            "step": self._locked(self._step),
            "raw": self._locked(lambda query: steps.raw_page(self._open(query).run.step(_number(query, "step")))),
            "entry": self._locked(lambda query: steps.entry_page(self._open(query).rows, _one(query, "key"))),
            "compare": self._locked(self._compare),
            "pair": self._locked(lambda query: comparisons.pair_page(self._comparison(query), _number(query, "pair"))),
            "report": self._locked(self._miss_report),
        }
        self.posts: dict[str, Callable[[Json], Json]] = {
            "plan": self._locked(self._plan),
            "resend": self._resend,
            "fork-command": self._locked(self._fork_command),
        }

    def list_ahead(self) -> None:
        with self._lock:
            self._catalog.look()

    def _locked[T](self, route: Callable[[T], Json]) -> Callable[[T], Json]:
        def answer(asked: T) -> Json:
            with self._lock:
                return route(asked)

        return answer

    def _open(self, query: Query, field: str = "name") -> Opened:
        return self._shelf.open(_one(query, field))

    def _runs(self, query: Query) -> Json:
        return self._catalog.news(_number(query, "since") if "since" in query else 0, query.get("want", ()))

    def _run(self, query: Query) -> Json:
        opened = self._open(query)
        run, origin = opened.run, opened.run.header.forked_from
        if query.get("known") == [runs.version_of(describe_run(self._store, run))]:
            return {"unchanged": True}
        parent = self._catalog.name_of(origin.id, origin.name) if origin else None
        if "quick" in query and len(run.steps) > _SKETCHED_FROM:
            return runs.run_page(self._store, run, sketch_of(run, _SKETCHED_ENDS), parent=parent, whole=False)
        return runs.run_page(self._store, run, opened.rows, parent=parent)

    def _step(self, query: Query) -> Json:
        run = self._open(query).run
        return steps.step_page(run, run.step(_number(query, "step")))

    def _comparison(self, query: Query) -> Comparison:
        return self._compared(self._open(query, "a"), self._open(query, "b"))

    def _compare(self, query: Query) -> Json:
        lines = [self._line(_one(query, side)) for side in "ab"]
        return comparisons.comparison_page(self._comparison(query), lines)

    def _line(self, name: str) -> Json:
        try:
            opened = self._shelf.open(name)
            return runs.run_line(self._store, opened.run, opened.rows)
        except WiretapeError as error:
            return {"name": name, "status": "unreadable", "error": str(error)}

    def _miss_report(self, _: Query) -> Json:
        if self._report is None:
            raise UsageError("no report was given. Open one: wiretape ui --report FILE")

        @cache
        def labels(name: str) -> dict[int | None, str]:
            try:
                return {row.entry.step: row.label[0] for row in self._shelf.open(name).rows}
            except WiretapeError:
                return {}

        lines = [self._line(str(name)) for name in items(self._report, "runs")]
        return reports.report_page(self._report, lines, lambda name, step: labels(name).get(step, f"step {step}"))

    def _plan(self, asked: Json) -> Json:
        from wiretape.viewer.resending import plan_page

        return plan_page(self._shelf.open(text(asked, "name")).run, asked)

    def _resend(self, asked: Json) -> Json:
        """With a copy of the run to itself, so that a slow provider holds nothing else up."""
        from wiretape.viewer.resending import resent_page

        return resent_page(self._store.read(text(asked, "name")), asked, self._settings)

    def _fork_command(self, asked: Json) -> Json:
        from wiretape.viewer.forking import fork_page

        return fork_page(self._store, self._shelf.open(text(asked, "name")).run, asked)


def encoded(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # Half a surrogate pair, a huge number or deep nesting.
        import json

        return json.dumps(value, default=str).encode()


def _one(query: Query, field: str) -> str:
    if field not in query:
        raise UsageError(f"this address lacks a value for {field}")
    return query[field][0]


def _number(query: Query, field: str) -> int:
    if not ((digits := _one(query, field)).isascii() and digits.isdecimal() and len(digits) < 16):
        raise UsageError(f"{field} must be a whole number")
    return int(digits)
