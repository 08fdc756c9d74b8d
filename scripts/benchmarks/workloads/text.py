"""Real source code and prose, from the standard library, so that nothing compresses better than it would in use."""

import io
import re
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics


def source() -> io.StringIO:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    text = "".join(path.read_text("utf-8") for path in files)
    # An author's address in an answer would replay as a placeholder, and so as a wrong answer.
    return io.StringIO(re.sub(r"(?<=\w)@(?=[\w-]+\.\w)", " at ", text))


def prose() -> io.StringIO:
    # The help topics repeat whole paragraphs, which a store would get for nothing.
    paragraphs = (" ".join(part.split()) for name in sorted(topics) for part in topics[name].split("\n\n"))
    return io.StringIO("\n\n".join(dict.fromkeys(paragraphs)))


class Endless:
    """Reads a text in pieces. Once it is used up it is read again, and each piece says which pass it is from."""

    def __init__(self, text: io.StringIO) -> None:
        self._text, self._passes = text, 0

    def read(self, size: int) -> str:
        if len(piece := self._text.read(size)) < size:
            self._passes += 1
            self._text.seek(0)
            piece = self._text.read(size)
        return f"{self._passes or ''}{piece}"
