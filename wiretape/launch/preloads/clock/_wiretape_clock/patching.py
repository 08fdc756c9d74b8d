"""Replacing a function so that nothing but its result changes."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from functools import update_wrapper
from types import ModuleType
from typing import Any


class _Function:
    """Like a built-in, it does not become a method in a class, as in logging's `converter = time.localtime`."""

    def __init__(self, module: ModuleType, name: str, call: Callable[..., Any]) -> None:
        self._original = getattr(module, name)
        update_wrapper(self, self._original)
        self.__module__ = module.__name__
        self._name = name
        self._call = call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(self._original, *args, **kwargs)

    def __reduce__(self) -> str:
        return self._name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def replace_function(module: ModuleType, name: str, call: Callable[..., Any]) -> None:
    """`call` gets the original, then the arguments."""
    if hasattr(module, name):
        setattr(module, name, _Function(module, name, call))


def replace_class_method(kind: type, name: str, function: Callable[..., Any]) -> None:
    """In the built-in type itself. A subclass in its place would show in type(), repr, pickles and validators."""
    function.__name__ = name
    try:
        setattr(kind, name, classmethod(function))
    except TypeError:
        gc.get_referents(kind.__dict__)[0][name] = classmethod(function)
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
