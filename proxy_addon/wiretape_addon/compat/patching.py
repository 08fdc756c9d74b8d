"""Wrapping a method of one of mitmproxy's classes."""

import functools
from collections.abc import Callable
from typing import Any

_repairs: list[tuple[type, str, Callable[..., Any]]] = []


def repair[F: Callable[..., Any]](owner: type, method: str) -> Callable[[F], F]:
    """The function takes the original method, then that method's own arguments."""

    def register(function: F) -> F:
        _repairs.append((owner, method, function))
        return function

    return register


def apply() -> None:
    while _repairs:
        owner, method, function = _repairs.pop()
        if __debug__ or hasattr(owner, method):  # Some exist only without -O.
            setattr(owner, method, _wrapped(getattr(owner, method), function))


def _wrapped(original: Callable[..., Any], function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **options: Any) -> Any:
        return function(original, *args, **options)

    return method
