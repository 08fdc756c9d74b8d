"""Content-Encoding: removing it as bytes arrive, in bounded steps, and putting it back."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire import grpc
from wiretape_protocols.wire.headers import Headers, header

_STEP = 256 * 1024
_MAX_MESSAGE = 64 * MIB


class Undecodable(Exception):
    """The bytes are not what their Content-Encoding says."""


class _Decompressor(Protocol):
    @property
    def finished(self) -> bool: ...
    def feed(self, data: bytes) -> Iterator[bytes]: ...


class _Members:
    """gzip, deflate and zstd, whose bodies may be several compressed members in a row."""

    def __init__(self, start: Callable[[int], Any], error: type[Exception]) -> None:
        self._start = start
        self._error = error
        self._member: Any = None

    @property
    def finished(self) -> bool:
        return self._member is None or bool(self._member.eof)

    def feed(self, data: bytes) -> Iterator[bytes]:
        more = bool(data)
        while more:
            if self.finished:
                self._member = self._start(data[0])
            member = self._member
            try:
                plain = member.decompress(data, _STEP)
            except self._error as error:
                raise Undecodable(str(error)) from None
            yield plain
            data = member.unused_data if member.eof else getattr(member, "unconsumed_tail", b"")
            more = bool(data) or (len(plain) == _STEP and not member.eof)


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self._error = brotli.error
        self._reader = brotli.Decompressor()

    @property
    def finished(self) -> bool:
        return bool(self._reader.is_finished())

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            yield self._reader.process(data, output_buffer_limit=_STEP)
            while not self.finished and (plain := self._reader.process(b"", output_buffer_limit=_STEP)):
                yield plain
        except self._error as error:
            raise Undecodable(str(error)) from None


class _GrpcMessages:
    """gRPC compresses each message on its own. One that is marked as plain is lawful under any encoding."""

    def __init__(self) -> None:
        self._held = bytearray()

    @property
    def finished(self) -> bool:
        return not self._held

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._held += data
        while len(self._held) >= (end := grpc.frame_size(self._held)):
            message = bytes(self._held[:end])
            del self._held[:end]
            if message[0]:
                reader = zlib.decompressobj(47)
                try:
                    plain = reader.decompress(message[grpc.PREFIX :], _MAX_MESSAGE)
                except zlib.error as error:
                    raise Undecodable(str(error)) from None
                if not reader.eof:
                    raise Undecodable("a gRPC message is cut short, or too large")
                message = grpc.write_message(plain)
            yield message


def _gzip() -> _Decompressor:
    return _Members(lambda _: zlib.decompressobj(31), zlib.error)


def _deflate() -> _Decompressor:
    # Some servers leave out the zlib wrapper, whose first byte names method 8.
    return _Members(lambda first: zlib.decompressobj(15 if first & 0x8F == 8 else -15), zlib.error)


def _zstd() -> _Decompressor:
    from wiretape_protocols.wire import zstd

    return _Members(lambda _: zstd.ZstdDecompressor(), zstd.ZstdError)


_STAGES: dict[str, Callable[[], _Decompressor]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _Brotli,
    "zstd": _zstd,
    "grpc": _GrpcMessages,
}


def codings(headers: Headers) -> list[str]:
    if header(headers, "grpc-encoding") in ("gzip", "deflate"):
        return ["grpc"]
    names = (name.strip() for name in header(headers, "content-encoding").lower().split(","))
    return [name for name in names if name not in ("", "identity")]


class Decoder:
    """Decodes one body. One that only claims to be encoded is passed on as it is."""

    def __init__(self, names: list[str]) -> None:
        known = all(name in _STAGES for name in names)
        self._stages = [_STAGES[name]() for name in reversed(names)] if known else []
        self._unproven: list[bytes] = []
        self.decoded = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Raises Undecodable when the bytes go wrong after some were decoded."""
        if not self.decoded:
            self._unproven.append(data)
        try:
            for plain in _through(self._stages, [data]):
                if self._stages:
                    self.decoded = True
                self._unproven.clear()
                yield plain
        except Undecodable:
            if self.decoded:
                raise
            self._stages = []
            yield self._take_unproven()

    def finish(self) -> bytes:
        """Call at the end of a whole body. Raises Undecodable when the encoding was cut short."""
        if all(stage.finished for stage in self._stages):
            self.decoded |= any(self._unproven)
            return b""
        if self.decoded:
            raise Undecodable("it ends too soon")
        return self._take_unproven()

    def _take_unproven(self) -> bytes:
        raw, self._unproven = b"".join(self._unproven), []
        return raw


def _through(stages: list[_Decompressor], blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in filter(None, blocks):
        if stages:
            yield from _through(stages[1:], stages[0].feed(block))
        else:
            yield block


def encode(data: bytes, names: list[str]) -> bytes:
    for name in names:
        if name == "br":
            import brotli

            data = brotli.compress(data, quality=4)
        elif name == "zstd":
            from wiretape_protocols.wire import zstd

            data = zstd.compress(data)
        else:
            data = zlib.compress(data, wbits=15 if name == "deflate" else 31)
    return data
