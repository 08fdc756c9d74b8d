"""Wrapping a method of one of mitmproxy's classes, or a function of one of its modules."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from mitmproxy.proxy.layer import CommandGenerator

type OriginalMethod = Callable[..., CommandGenerator[None]]
"""The usual kind of method: it yields commands for the connection's handler."""


class Patch(NamedTuple):
    """`wrapper` is called in place of the method, with the original method and then that method's own arguments."""

    owner: type | ModuleType
    method: str
    wrapper: Callable[..., Any]


PATCHES: list[Patch] = []


def patch[F: Callable[..., Any]](owner: type | ModuleType, method: str) -> Callable[[F], F]:
    """Register a function as the wrapper of a method. Nothing changes until `apply`."""

    def register(wrapper: F) -> F:
        PATCHES.append(Patch(owner, method, wrapper))
        return wrapper

    return register


def apply() -> None:
    for owner, method, wrapper in PATCHES:
        setattr(owner, method, _wrapped(getattr(owner, method), wrapper))


def _wrapped(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **options: Any) -> Any:
        return wrapper(original, *args, **options)

    return method
