"""Why a file cannot be imported. A message names places and never values, which may be secrets."""

from wiretape_protocols.errors import WiretapeError


class Unreadable(WiretapeError):
    """The file is damaged, or over a limit."""


class NotARecording(Unreadable):
    """The file is in no format that wiretape reads. In a folder, such a file is skipped."""
