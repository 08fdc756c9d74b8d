"""Importing many files, where one that fails stops no other."""

from collections import Counter
from pathlib import Path

from wiretape_protocols.errors import WiretapeError
from wiretape_sharing.formats.errors import NotARecording
from wiretape_sharing.formats.importing import Imported, ImportOptions, import_recording
from wiretape_sharing.formats.reading import read_file
from wiretape_sharing.formats.sources import InputFile
from wiretape_store.errors import RunExists


class Batch:
    """One import of many files. Give each to `take`, and read the totals from the attributes afterwards."""

    def __init__(self, store: Path, options: ImportOptions) -> None:
        self.runs: dict[str, Path] = {}
        self.steps = self.skipped = self.failed = 0
        self.redactions: Counter[str] = Counter()
        self._store = store
        self._options = options

    def take(self, source: InputFile) -> Imported | WiretapeError | None:
        """None if the file was skipped."""
        try:
            recording = read_file(source.path)
            if other := self.runs.get(source.name):
                raise RunExists(f'{other} has just become run "{source.name}". Import this one apart, with --as')
            imported = import_recording(self._store, source.name, recording, self._options)
        except WiretapeError as error:
            if source.skippable and isinstance(error, NotARecording):
                self.skipped += 1
                return None
            self.failed += 1
            return error
        self.runs[source.name] = source.path
        self.steps += imported.written.steps
        self.redactions.update(imported.written.redactions)
        return imported
