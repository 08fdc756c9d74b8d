"""Where a fork's model calls go. One is known by its shape alone, so a tool's call can pass for it."""

from collections.abc import Callable
from functools import cached_property

from wiretape_store.format.run import Run
from wiretape_store.step import Ending


class Places:
    def __init__(self, parent: Run, warn: Callable[[str], None]) -> None:
        self._parent = parent
        self._warn = warn

    def warn_if_new(self, url: str) -> None:
        """Once for each host and path. The URL is redacted, as the parent's are."""
        if (place := _place(url)) not in self._known:
            self._known.add(place)
            self._warn(
                f'warning: run "{self._parent.name}" never called {place}. This request has the shape of a model call, '
                "so it goes live. --block HOST/PATH would refuse it"
            )

    @cached_property
    def _known(self) -> set[str]:
        return {_place(step.request.url) for step in self._parent.steps if step.ending is not Ending.BLOCKED}


def _place(url: str) -> str:
    return url.partition("?")[0].partition("://")[2]
