"""Making a test's run from the cassettes that another recorder kept for it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wiretape.settings.table import Settings
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire.headers import without
from wiretape_sharing.formats.exchange import ImportedExchange, Recording
from wiretape_sharing.formats.importing import ImportOptions, import_recording
from wiretape_sharing.formats.reading import read_file


def import_cassettes(settings: Settings, name: str, files: Sequence[str], filtered: Sequence[str]) -> tuple[str, ...]:
    """Those of the files that exist become one run. Returns them, and then each step that cannot be replayed.

    `filtered` are the request headers whose values in the files are not the ones that were sent.
    """
    found = [file for file in dict.fromkeys(files) if os.path.exists(file)]
    unknown = frozenset(header.lower() for header in filtered)
    exchanges = tuple(_without(exchange, unknown) for file in found for exchange in _exchanges(file))
    if not exchanges:
        return ()
    options = ImportOptions(settings.policy, settings.limits)
    imported = import_recording(settings.folder, name, Recording(exchanges), options)
    return (", ".join(found), *imported.written.unreplayable)


def _exchanges(file: str) -> tuple[ImportedExchange, ...]:
    try:
        return read_file(Path(file)).exchanges
    except WiretapeError as error:
        raise UsageError(f"cannot import {file}: {error}") from None


def _without(exchange: ImportedExchange, names: frozenset[str]) -> ImportedExchange:
    return replace(exchange, request=replace(exchange.request, headers=without(exchange.request.headers, names)))
