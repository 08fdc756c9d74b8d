"""The errors a user can meet. Each names its cause; anything else that escapes is a bug of ours."""


class WiretapeError(Exception):
    """wiretape could not do its job. The command line prints the message and exits with 2."""


class UsageError(WiretapeError):
    """An option, a setting or an argument is wrong."""
