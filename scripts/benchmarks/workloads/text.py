"""Real source code and prose, from the standard library, so that nothing compresses better than it would in use."""

import io
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics


def source() -> io.StringIO:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return io.StringIO("".join(path.read_text("utf-8") for path in files))


def prose() -> io.StringIO:
    # The help topics repeat whole paragraphs, which a store would get for nothing.
    paragraphs = (" ".join(part.split()) for name in sorted(topics) for part in topics[name].split("\n\n"))
    return io.StringIO("\n\n".join(dict.fromkeys(paragraphs)))
