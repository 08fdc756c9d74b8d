"""The name of a test's run."""

import hashlib
import re

from wiretape.session.suites.orders import Order
from wiretape_protocols.errors import UsageError

NAMING_FIELDS = ("file", "titles", "name", "folder", "case")

_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=\[\]-]+")
_SOURCE_SUFFIX = re.compile(r"\.(?:py|[cm]?[jt]sx?)$")
_LONGEST = 80


def run_name(test: Order) -> str:
    """A test's own `name`, or else its titles under its `folder` or its file."""
    titles = [part(title) for title in test.texts("titles")]
    if name := test.text("name"):
        return "/".join([name + (part(case) if (case := test.text("case")) else ""), *titles])
    above = [test.text("folder")] if test.text("folder") else parts_of_path(test.text("file"))
    if not (above and titles):
        raise UsageError('a test has a "name", or "titles" and either a "file" or a "folder"')
    return "/".join([*above, *titles])


def parts_of_path(relative_path: str) -> list[str]:
    return [part(each) for each in _SOURCE_SUFFIX.sub("", relative_path).split("/") if each not in ("", ".")]


def part(text: str) -> str:
    """Readable where it can be, and never the same for two texts."""
    if len(text) <= _LONGEST and not _UNSAFE.search(text) and text not in ("", ".", ".."):
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{_UNSAFE.sub('_', text)[:_LONGEST]}~{digest}"
