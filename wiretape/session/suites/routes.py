"""The routes under `suites/ID` that need no tap. Each reads the disk, so each runs in a thread."""

from collections import Counter
from collections.abc import Callable

from wiretape.session.suites.closing import sections
from wiretape.session.suites.naming import NAMING_FIELDS, run_name
from wiretape.session.suites.orders import Order
from wiretape.session.suites.suite import Suite
from wiretape.session.suites.unused import prune, unused_runs
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json


def _survey(suite: Suite, body: object) -> Json:
    order = Order(body, "tests", "within")
    runs = [run_name(Order(test, *NAMING_FIELDS, what="a test")) for test in order.items("tests")]
    suite.users = Counter(runs)
    return {"runs": runs, "unused": unused_runs(suite, suite.users, order.texts("within"))}


def _summary(suite: Suite, body: object) -> Json:
    order = Order(body, "notes", "unused")
    try:
        found = list(sections(suite, list(filter(None, order.items("notes"))), order.texts("unused")))
    except (LookupError, TypeError):
        raise UsageError("notes is a list of the notes that tests ended with, unchanged") from None
    return {"sections": [{"title": title, "lines": lines} for title, lines in found]}


def _prune(suite: Suite, body: object) -> Json:
    order = Order(body, "unused", "files", "patterns", "partial")
    if why := order.text("partial"):
        raise UsageError(f"nothing was pruned, because only a part of the suite ran: {why}")
    return {"lines": prune(suite, order.texts("unused"), order.texts("files"), order.texts("patterns"))}


ROUTES: dict[str, Callable[[Suite, object], Json]] = {"survey": _survey, "summary": _summary, "prune": _prune}
