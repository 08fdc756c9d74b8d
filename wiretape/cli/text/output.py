"""Printing tables and JSON to stdout."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

import click
import orjson

from wiretape.console import takes_unicode
from wiretape_calls.numbers import with_labels
from wiretape_protocols.printable import printable
from wiretape_protocols.wire.loose import with_integers_spelled


def print_json(value: object) -> None:
    text = orjson.dumps(with_integers_spelled(with_labels(value)), option=orjson.OPT_INDENT_2).decode()
    if not takes_unicode(sys.stdout):  # JSON's own escapes mean the same to whoever reads it, in any encoding.
        text = re.sub("[^\0-~]+", lambda found: json.dumps(found[0])[1:-1], text)
    # orjson leaves DEL and the C1 controls as they are, and a terminal acts on some of them.
    click.echo(text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}))


def print_text(text: str) -> None:
    click.echo(printable(text, keep="\n\t"))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()) -> None:
    """No cell is wrapped or cut short, so that the output can be searched and copied."""
    cells = [[title.upper() for title in titles], *([printable(str(cell)) for cell in row] for row in rows)]
    from rich.cells import cell_len

    widths = [max(cell_len(row[column]) for row in cells) for column in range(len(titles))]
    for number, row in enumerate(cells):
        padded = []
        for title, cell, width in zip(titles, row, widths, strict=True):
            gap = " " * (width - cell_len(cell))
            padded.append(gap + cell if title in right else cell + gap)
        line = "  ".join(padded).rstrip()
        click.echo(click.style(line, bold=True) if number == 0 and sys.stdout.isatty() else line)


def duration(microseconds: int | None) -> str:
    if microseconds is None:
        return "-"
    seconds = microseconds / 1e6
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
