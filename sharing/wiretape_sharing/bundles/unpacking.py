"""Opening a bundle, which may come from a stranger, as a private store. Nothing else is written to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import orjson

from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import MIB, human_size
from wiretape_protocols.wire import zstd
from wiretape_sharing.bundles import manifest
from wiretape_sharing.bundles.container import MAGIC, TarMember, read_members
from wiretape_sharing.bundles.manifest import Manifest, object_member
from wiretape_store.bodies import objects
from wiretape_store.errors import Damage, WriteFailed
from wiretape_store.format.chain import Chain
from wiretape_store.store import Store

MAX_SIZE = 1024 * MIB
HEAD = 64
"""So many bytes tell what a file is."""

_VALUES_FOR_A_FILE = 16
_CHECKED_AFTERWARDS = 32 * MIB
"""So much of runs is unpacked unchecked, since damage can be traced to its step only in a whole run."""

_DECRYPT = "Decrypt it first: {} | wiretape import -"
_AGE = "it is encrypted with age. " + _DECRYPT.format("age -d -i KEY FILE")
_FOREIGN = {
    b"age-encryption.org/": _AGE,
    b"-----BEGIN AGE ENCRYPTED FILE": _AGE,
    b"-----BEGIN PGP MESSAGE": "it is encrypted with PGP. " + _DECRYPT.format("gpg -d FILE"),
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the file with git lfs pull",
    b"PK\x03\x04": "it is a zip archive. Unzip it first",
    b"\x1f\x8b": "it is compressed with gzip. Try: gzip -dc FILE | wiretape import -",
    b"\xff\xfe(\x00": "a shell saved it as text, which spoils it. Export it again with -o FILE.wiretape",
}


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    """Unpacked. Whether its runs are sound is for `checking` to say."""

    where: str
    store: Store
    manifest: Manifest
    max_size: int


def is_bundle(head: bytes) -> bool:
    return head.startswith(MAGIC)


def foreign(head: bytes) -> str:
    """What to do about a file that may hold a bundle, but is not one."""
    return next((advice for start, advice in _FOREIGN.items() if head.startswith(start)), "")


@contextmanager
def unpacked(file: IO[bytes], where: str, max_size: int = MAX_SIZE) -> Iterator[Bundle]:
    head = file.read(HEAD)
    if not is_bundle(head):
        why = foreign(head) or ("wiretape export NAME -o FILE.wiretape makes one" if head else "it is empty")
        raise UsageError(f"{where} is not a bundle: {why}")
    store = Store(tempfile.mkdtemp(prefix="wiretape-bundle-"))
    try:
        try:
            listed = _unpack(read_members(head, file), store, where, max_size)
        except ValueError as error:
            raise Damage(f"{where} is damaged: {error}. Get it again from its sender") from None
        except OSError as error:
            raise WriteFailed(
                f"cannot unpack {where} in {store.root.parent}: {error.strerror}. Name another folder in TMPDIR"
            ) from None
        yield Bundle(where, store, listed, max_size)
    finally:
        shutil.rmtree(store.root, ignore_errors=True)


def too_large(where: str, what: str, limit: str) -> UsageError:
    return UsageError(f"{where} is over the limit of {limit} for {what}. wiretape import --max-size raises that")


def _unpack(members: Iterator[TarMember], store: Store, where: str, max_size: int) -> Manifest:
    max_files = max(max_size // 8192, 1000)
    listed = _manifest(next(members, None), where, max(max_size // 16, MIB), max_files)
    # A member's name is only ever looked up here, and never becomes a path.
    runs = {entry.member: store.path(entry.name) for entry in listed.runs}
    digests = {object_member(digest): digest for digest in listed.objects}
    waiting = runs | {name: store.objects.path(digest) for name, digest in digests.items()}
    folders = {"objects", *(folder.as_posix() for name in runs for folder in Path(name).parents)}
    if len(waiting) + len(folders) > max_files + 3:
        raise too_large(where, "runs, folders and objects", str(max_files))
    store.objects.folder.mkdir()
    total = of_runs = 0
    for member in members:
        if member.blocks is None and member.name in folders:
            folders.remove(member.name)
            continue
        if member.blocks is None or (path := waiting.pop(member.name, None)) is None:
            raise ValueError(f"{member.name[:100]!r} is not in its manifest, or is there twice")
        if member.name in digests and member.size > 2 * objects.MAX_SIZE:
            raise ValueError(f"{member.name} is larger than an object can be")
        size = member.size
        if total + size <= max_size:
            if member.name in digests:
                _write(path, member.blocks)
                size = max(size, _content_size(store, digests[member.name]))
            elif (of_runs := of_runs + size) <= _CHECKED_AFTERWARDS:
                _write(path, member.blocks)
            else:
                _write_checked(path, member.blocks, f"{where}: {member.name}", max_size // 16)
        if (total := total + size) > max_size:
            raise too_large(where, "its unpacked size", human_size(max_size))
    return listed


def _manifest(first: TarMember | None, where: str, max_size: int, max_files: int) -> Manifest:
    if first is None or first.blocks is None or first.name != manifest.MEMBER:
        raise ValueError(f"it does not begin with {manifest.MEMBER}")
    if first.size > max_size:
        raise too_large(where, "its manifest", human_size(max_size))
    text = b"".join(first.blocks)
    if text.count(b",") > _VALUES_FOR_A_FILE * max_files:  # Parsed, a value takes twenty times its room.
        raise too_large(where, "runs, folders and objects", str(max_files))
    try:
        fields = orjson.loads(text)
        match fields:
            case {"runs": list(runs), "objects": list(digests)} if len(runs) + len(digests) > max_files:
                raise too_large(where, "runs, folders and objects", str(max_files))
        return Manifest.from_json(fields, where)
    except ValueError as error:
        raise ValueError(f"in its manifest, {error}") from None


def _write(path: Path, blocks: Iterator[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb") as file:
        file.writelines(blocks)


def _write_checked(path: Path, blocks: Iterator[bytes], where: str, max_line: int) -> None:
    """Stops at the first line that is wrong, so that a small bundle cannot fill the disk with what is no run."""

    def lines(file: IO[bytes]) -> Iterator[bytes]:
        begun = bytearray()
        for block in blocks:
            if block.count(b"\n") > MIB // 16:
                raise Damage(f"{where} is damaged: it is mostly blank lines")
            if b"\0" in block:
                raise Damage(f"{where} is damaged: it is not text")
            if len(begun) > max_line:
                raise too_large(where, "one line", human_size(max_line))
            file.write(block)
            *ended, rest = block.split(b"\n")
            for end in ended:
                yield bytes(begun) + end + b"\n"
                begun.clear()
            begun += rest

    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb") as file:
        for _ in Chain().read(lines(file), where):
            pass


def _content_size(store: Store, digest: str) -> int:
    """As its frame states it, which unpacking holds it to. Damage is reported with the step that it belongs to."""
    with suppress(Damage, zstd.ZstdError):
        stated = zstd.get_frame_info(store.objects.packed(digest)).decompressed_size
        return len(store.objects.get(digest)) if stated is None else min(stated, objects.MAX_SIZE)
    return 0
