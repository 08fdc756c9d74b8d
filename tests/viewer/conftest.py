import os
import threading
from contextlib import ExitStack

import pytest

from support.browser import CHROMIUM, chromium
from wiretape.settings.table import Settings
from wiretape.viewer.api import Api
from wiretape.viewer.server import ViewerServer


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, its event loop is in the way of async tests."""
    if not CHROMIUM:
        reason = "there is no chromium on the PATH"
        (pytest.fail if os.environ.get("CI") or os.environ.get("WIRETAPE_CI") else pytest.skip)(reason)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def watched(browser):
    """One page for all tests, since a new one starts a process. Each test's server is an origin of its own."""
    page, faults = browser.new_context().new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
    own = ("/viewer.js", "/viewer.css", "/api/", "/?token=", "file://", "data:")
    page.on("request", lambda request: any(part in request.url for part in own) or faults.append(request.url))
    return page, faults


@pytest.fixture
def page(watched):
    """Every test also holds that no script failed, the policy blocked nothing and nothing else was fetched."""
    page, faults = watched
    faults.clear()
    page.context.clear_cookies()
    page.context.set_offline(False)
    page.set_viewport_size({"width": 1400, "height": 900})
    yield page
    page.evaluate("0")  # What the page has reported arrives only during a call.
    assert faults == []


@pytest.fixture
def serve(store):
    with ExitStack() as cleanup:

        def start(report=None, **settings):
            server = cleanup.enter_context(ViewerServer(("127.0.0.1", 0), Api(store, Settings(**settings), report)))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            cleanup.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def visit(page, serve):
    def go(address="", **options):
        page.goto(f"{serve(**options).url}#/{address}")
        return page

    return go
