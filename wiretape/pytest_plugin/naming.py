"""The name of a test's run."""

import hashlib
import re

import pytest

_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=\[\]-]+")
_LONGEST = 80


def run_name(item: pytest.Item) -> str:
    """A name on a test is its run's. A name on a class or a module is a folder for its tests' runs."""
    for node, mark in item.iter_markers_with_node("wiretape"):
        if name := mark.args[0] if mark.args else mark.kwargs.get("name"):
            if node is not item:
                inner = item.listchain()[item.listchain().index(node) + 1 :]
                return "/".join([str(name), *(_part(each.name) for each in inner)])
            own_parameter = mark in getattr(getattr(item, "callspec", None), "marks", ())
            _, bracket, parameters = item.name.partition("[")
            return str(name) + (_part(bracket + parameters) if bracket and not own_parameter else "")
    file, *classes = (item.parent.nodeid if item.parent else "").split("::")
    return "/".join([*prefix_of(file or item.path.name), *map(_part, [*classes, item.name])])


def prefix_of(relative_path: str) -> list[str]:
    return [_part(part) for part in relative_path.removesuffix(".py").split("/") if part not in ("", ".")]


def _part(text: str) -> str:
    """Readable where it can be, and never the same for two texts."""
    if len(text) <= _LONGEST and not _UNSAFE.search(text) and text != "..":
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{_UNSAFE.sub('_', text)[:_LONGEST]}~{digest}"
