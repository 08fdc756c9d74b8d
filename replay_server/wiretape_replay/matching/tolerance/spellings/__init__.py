"""How the facts of a machine are written in text. Each module explains one sort of them where two texts part."""

ESCAPE = r"\\[nrt]|%[0-7][0-9A-Fa-f]|(?:\x1b|\\u001[bB]|\\x1b)\[[\d;]{0,16}[mK]"
"""What ends in a letter or a digit and is still no part of the next word: `\\n` in JSON, `%20`, a terminal's colour."""


def start_together(ours: str, theirs: str) -> bool:
    """Whether two values start at the same place, given what each has before the place at which they part.

    That is the same text, unless a shorter value was explained there already, as the home folder is in the working one.
    """
    return ours == theirs or not (ours.endswith(theirs) or theirs.endswith(ours))
