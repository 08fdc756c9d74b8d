"""wiretape's own voice. Around a command it uses stderr alone."""

import sys
from contextlib import suppress

from wiretape_protocols.printable import printable


def say(message: str) -> None:
    with suppress(OSError):  # A closed terminal or a full disk must not stop a recording.
        print(f"wiretape: {printable(message, keep='\n')}", file=sys.stderr, flush=True)
