"""The lines of a run file, each chained by SHA-256 to the ones before it."""

import codecs
from binascii import hexlify
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import IO, Any

import orjson

from wiretape_protocols.limits import MIB
from wiretape_protocols.patterns import regex
from wiretape_store.errors import Damage, NewerFormat

FORMAT = 2

_MAX_HEADER = 16 * MIB
_CHECK_DIGITS = 16
_TAIL = b',"chain":"%b"}'
_TAIL_SIZE = len(_TAIL % (b"0" * _CHECK_DIGITS))
_ANY_TAIL = regex(rb',"chain":"[0-9a-f]{16}"\}')


class Chain:
    """The running hash of one run file, for writing it or for reading it."""

    def __init__(self) -> None:
        self._hash = bytes(32)

    @property
    def digest(self) -> str:
        return self._hash.hex()

    def seal(self, line: Mapping[str, object]) -> bytes:
        """The next line of the file, with its hash and its line end."""
        content = orjson.dumps(line)[:-1]
        self._hash = sha256(self._hash + content).digest()
        return content + _TAIL % hexlify(self._hash[: _CHECK_DIGITS // 2]) + b"\n"

    def read(self, file: Iterable[bytes], where: str) -> Iterator[tuple[int, bytes]]:
        """The checked lines with their numbers, unparsed. A last line that a crash tore is left out."""
        for number, raw in enumerate(file, 1):
            text = raw.rstrip(b"\r\n")
            if number == 1:
                text = text.removeprefix(codecs.BOM_UTF8)
            if text.startswith(b"<<<<<<<"):
                raise Damage(
                    f"{where} is damaged at line {number}: it has git's conflict marks, and runs cannot be merged. "
                    "Take one side whole, with git checkout --ours or --theirs"
                )
            if number == 1:
                _check_format(text, where)
            if not text:
                continue
            following = sha256(self._hash + text[:-_TAIL_SIZE]).digest()
            if text.endswith(_TAIL % hexlify(following[: _CHECK_DIGITS // 2])):
                self._hash = following
                yield number, text
            elif raw.endswith(b"\n") or self._starts_with_whole_line(text):
                raise Damage(
                    f"{where} is damaged at line {number}: the line does not match its hash. "
                    "Restore the file, or record the run again"
                )

    @staticmethod
    def _starts_with_whole_line(text: bytes) -> bool:
        """A crash leaves a line short. One that reaches its end and is still wrong was changed."""
        return _ANY_TAIL.search(text) is not None


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    """A file that is no run may have no line end at all, and is not read whole to find that out."""
    if first := file.readline(_MAX_HEADER):
        yield first
        yield from file


def parse_line(text: bytes, where: str, number: int) -> Any:
    """One of the types in `lines`, if the run is sound. The caller reports what does not fit as damage."""
    try:
        line = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Damage(f"{where}, line {number} is not JSON: {error}") from None
    del line["chain"]
    return line


def _check_format(text: bytes, where: str) -> None:
    """Asked before the hash is, since a later format may hash its lines in another way."""
    try:
        version = orjson.loads(text)["format"]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise Damage(f"{where} is damaged at line 1: that is not the header of a run") from None
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormat(
            f"{where} has format version {version}, and this wiretape reads up to {FORMAT}. Upgrade wiretape"
        )
