"""The container: a tar archive in a Zstandard frame, written and read in one pass."""

import io
import sys
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from wiretape_protocols.limits import MIB

if sys.version_info >= (3, 14):
    from compression.zstd import CompressionParameter, ZstdError, ZstdFile
else:
    from backports.zstd import CompressionParameter, ZstdError, ZstdFile

MAGIC = b"\x28\xb5\x2f\xfd"

# tarfile holds a member's extended headers in memory, however large they claim to be.
_BETWEEN_MEMBERS = 64 * 1024
_OPTIONS: dict[int, int] = {CompressionParameter.compression_level: 9, CompressionParameter.checksum_flag: 1}


@dataclass(frozen=True, slots=True)
class TarMember:
    """A file or a folder in the archive."""

    name: str
    size: int
    blocks: Iterator[bytes] | None
    """None for a folder. Otherwise it must be read to its end before the next member is asked for."""


def write_members(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> None:
    """With no time and no owner, so that the same runs give the same bytes."""
    with ZstdFile(file, "w", options=_OPTIONS) as compressed, tarfile.open(fileobj=compressed, mode="w|") as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


def read_members(head: bytes, file: IO[bytes]) -> Iterator[TarMember]:
    """`head` has been read from the file already. Raises ValueError on damage."""
    source = _Metered(ZstdFile(cast(IO[bytes], _Rejoined(head, file))))
    try:
        with tarfile.open(fileobj=cast(IO[bytes], source), mode="r|") as archive:
            for info in archive:
                plain = info.type in (tarfile.REGTYPE, tarfile.AREGTYPE) and not info.issparse() and info.size >= 0
                if not (plain or info.isdir()):
                    raise ValueError(f"{info.name[:100]!r} is a link or a special file")
                size = info.size if plain else 0
                source.allowed = _BETWEEN_MEMBERS + size
                yield TarMember(info.name, size, _blocks(archive, info) if plain else None)
    except (tarfile.TarError, IndexError, OverflowError, RecursionError) as error:
        raise ValueError(f"its tar archive cannot be read: {error}") from None
    while rest := source.read(_BETWEEN_MEMBERS):  # To the end, where the frame's checksum is.
        if any(rest):
            raise ValueError("something follows its tar archive")


def _blocks(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[bytes]:
    file = archive.extractfile(info)
    try:
        while file and (block := file.read(MIB)):
            yield block
    except tarfile.TarError:
        raise ValueError(f"it ends within {info.name[:100]!r}") from None


class _Rejoined:
    def __init__(self, head: bytes, file: IO[bytes]) -> None:
        self._head, self._file = io.BytesIO(head), file

    def read(self, size: int) -> bytes:
        return self._head.read(size) or self._file.read(size)


class _Metered:
    def __init__(self, file: Any) -> None:
        self.allowed = _BETWEEN_MEMBERS
        self._file = file

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._file.read(size)
        except EOFError:
            raise ValueError("it is cut short") from None
        except ZstdError as error:
            raise ValueError(str(error)) from None
        self.allowed -= len(data)
        if self.allowed < 0:
            raise ValueError("it holds too much that is no member")
        return data
