"""How much input wiretape takes on."""

from typing import NamedTuple

MIB = 1024 * 1024

IN_MEMORY = 16 * MIB
"""A body up to this size is handled whole. A larger one is only ever streamed."""


class Limits(NamedTuple):
    body: int = 256 * MIB
    head: int = 64 * 1024
    json_depth: int = 1000


def human_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} {unit}" if size == int(size) else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} GiB"
