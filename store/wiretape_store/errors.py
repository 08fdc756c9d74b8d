"""What can go wrong with a store or a run."""

from wiretape_protocols.errors import WiretapeError


class RunNotFound(WiretapeError):
    """The store has no run of that name."""


class RunExists(WiretapeError):
    """The name is taken."""


class Damage(WiretapeError):
    """Stored bytes are missing or are not the bytes that were written."""


class NewerFormat(WiretapeError):
    """A later release wrote this run, and it cannot be read rightly by this one."""


class WriteFailed(WiretapeError):
    """The store could not be written to: the disk is full, say, or the folder is read-only."""
