"""Objects: content stored once, compressed, under its SHA-256."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from wiretape_protocols.limits import MIB
from wiretape_store import files
from wiretape_store.errors import Damage

MAX_SIZE = MIB
_SUFFIX = ".zst"


class Objects:
    """The `objects` folder of a store. Content is checked against its name whenever it is read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unsynced = False

    def path(self, digest: str) -> Path:
        return self.folder / (digest + _SUFFIX)

    def __contains__(self, digest: str) -> bool:
        return os.path.exists(f"{self.folder}/{digest}{_SUFFIX}")

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self.folder.glob("*" + _SUFFIX))

    def put(self, content: bytes) -> str:
        """Store the content. Call `sync` before writing a line that refers to it."""
        from wiretape_protocols.wire import zstd

        digest = hashlib.sha256(content).hexdigest()
        try:
            self.get(digest)
        except Damage:  # Absent, or harmed: recording the same content again mends the store.
            files.write_atomically(self.path(digest), zstd.compress(content, level=3), durable=True)
            self._unsynced = True
        return digest

    def sync(self) -> None:
        if self._unsynced:
            self._unsynced = False
            files.sync_folder(self.folder)

    def get(self, digest: str) -> bytes:
        return self.unpack(digest, self.packed(digest), self.path(digest))

    def packed(self, digest: str) -> bytes:
        """The object's file, unchecked."""
        try:
            return self.path(digest).read_bytes()
        except FileNotFoundError:
            raise self.missing(digest) from None
        except OSError as error:
            raise Damage(f"object {self.path(digest)} cannot be read: {error.strerror}") from None

    @staticmethod
    def unpack(digest: str, packed: bytes, where: object) -> bytes:
        from wiretape_protocols.wire import zstd

        try:
            reader = zstd.ZstdDecompressor()
            content = reader.decompress(packed, MAX_SIZE + 1)
        except zstd.ZstdError as error:
            raise Damage(f"object {where} is damaged: {error}") from None
        if not reader.eof or reader.unused_data or hashlib.sha256(content).hexdigest() != digest:
            raise Damage(f"object {where} is damaged: its content does not match its name")
        return content

    def missing(self, digest: str) -> Damage:
        return Damage(f"object {self.path(digest)} is missing. If the store is in git, commit its objects folder too")
