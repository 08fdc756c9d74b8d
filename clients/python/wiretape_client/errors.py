"""The errors that the control API names. Inside the full package they are the engine's own classes."""

from typing import TYPE_CHECKING

__all__ = ["BY_TYPE", "IN_FULL_PACKAGE", "Damage", "RunExists", "RunNotFound", "UsageError", "WiretapeError"]

IN_FULL_PACKAGE = __name__ == "wiretape.client.errors"

if IN_FULL_PACKAGE:
    from wiretape_protocols.errors import UsageError, WiretapeError
    from wiretape_store.errors import Damage, NewerFormat, RunExists, RunNotFound, WriteFailed
elif not TYPE_CHECKING:

    class WiretapeError(Exception):
        """wiretape could not do its job."""

    class UsageError(WiretapeError):
        """An option, a setting or an argument is wrong."""

    class RunNotFound(WiretapeError):
        """The store has no run of that name."""

    class RunExists(WiretapeError):
        """The name is taken."""

    class Damage(WiretapeError):
        """Stored bytes are missing or are not the bytes that were written."""

    class NewerFormat(WiretapeError):
        """A later release wrote this run."""

    class WriteFailed(WiretapeError):
        """The store could not be written to."""


BY_TYPE: dict[str, type[WiretapeError]] = {
    "usage_error": UsageError,
    "run_not_found": RunNotFound,
    "run_exists": RunExists,
    "damage": Damage,
    "newer_format": NewerFormat,
    "write_failed": WriteFailed,
}
