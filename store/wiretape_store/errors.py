"""The errors a user can meet. Each names its cause; anything else that escapes is a bug of ours."""


class WiretapeError(Exception):
    """wiretape could not do its job. The command line prints the message and exits with 2."""


class UsageError(WiretapeError):
    """An option, a setting or an argument is wrong."""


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
