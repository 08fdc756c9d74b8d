"""A recorded step made ready to be sent, with headers that agree with its bytes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from wiretape_replay.request import Head
from wiretape_store.editing import Finder, apply, apply_to_chunks, scan_for
from wiretape_store.editing.addresses import header_edits
from wiretape_store.encodings import codings, encode
from wiretape_store.headers import Headers, header, without
from wiretape_store.limits import IN_MEMORY
from wiretape_store.step import Body, Chunk, Ending, Response, Step

_HOP_BY_HOP = frozenset({"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"})
# These vouch for the bytes that were on the wire, and botocore for one checks them.
_CHECKSUM = re.compile(r"content-md5|(?:content-|repr-)?digest|x-goog-hash|x-amz-(?:crc32|checksum-.*)")
_UNSAFE_NAME = re.compile(r"[^!#$%&'*+.^_`|~0-9A-Za-z-]")
_UNSAFE_VALUE = re.compile(r"[^\t\x20-\x7e\x80-\xff]")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    reason: str
    headers: Headers
    size: int | None
    """What Content-Length says; None when the body's end is marked in another way."""
    chunks: Iterable[tuple[Chunk, bytes]]
    trailers: Headers = ()


@dataclass(slots=True)
class Play:
    step: Step
    head: Head
    finders: tuple[Finder, ...] = ()
    """Each changes something in the answer to suit today's request."""

    def reply(self, response: Response) -> Reply:
        headers = without(response.headers, _HOP_BY_HOP)
        for finder in self.finders:
            headers = header_edits(finder, headers)[0]
        headers = _sendable(headers)
        reason = _UNSAFE_VALUE.sub(" ", response.reason)
        if has_no_body(self.head.method, response.status):
            return Reply(response.status, reason, headers, 0, ())
        body = self.edited(response)
        chunks: Iterable[tuple[Chunk, bytes]] = body.by_chunk()
        size = body.size
        if body.decoded and self._unasked_encoding(response):
            data = encode(body.read(), codings(headers))
            chunks, size = [(Chunk(len(data), body.chunks[-1].at if body.chunks else 0), data)], len(data)
        elif body.decoded:
            headers = tuple(pair for pair in headers if pair[0].lower() != "content-encoding")
        if body.decoded or body.redacted:
            headers = tuple(pair for pair in headers if not _CHECKSUM.fullmatch(pair[0].lower()))
        stated = self._stated_size(response, size)
        return Reply(
            response.status, reason, tuple(_with_length(headers, stated)), stated, chunks, _sendable(response.trailers)
        )

    def edited(self, response: Response) -> Body:
        body = response.body
        for finder in self.finders if body.size <= IN_MEMORY else ():
            data = body.read()
            ends = (lambda _: accumulate(chunk.size for chunk in body.chunks)) if response.status == 101 else None  # noqa: B023
            if edits := scan_for(finder, response.headers, response=True, message_ends=ends).scan(data, True)[1]:
                body = body.holding(apply(data, edits), apply_to_chunks(body.chunks, edits))
        return body

    def _stated_size(self, response: Response, size: int) -> int | None:
        recorded = header(response.headers, "content-length")
        if not recorded.isdecimal() or response.trailers:
            return None
        if self.step.ending is Ending.COMPLETE:
            return size
        # A body that was cut must still fall short of what it promises.
        changed = response.body.decoded or response.body.redacted
        return int(recorded) if not changed and int(recorded) >= size else None

    def _unasked_encoding(self, response: Response) -> bool:
        """A client that got gzip without asking for it, as from S3, takes it off itself and needs it on."""
        accepted = header(self.step.request.headers, "accept-encoding").lower()
        unasked = "*" not in accepted and any(name not in accepted for name in codings(response.headers))
        return unasked and self.step.ending is Ending.COMPLETE and response.body.size <= IN_MEMORY


def has_no_body(method: str, status: int) -> bool:
    return method == "HEAD" or status in (101, 204, 304)


def _sendable(headers: Headers) -> Headers:
    """A run may come from anywhere, and a line break in it must not become a header of its own."""
    return tuple(
        (name, _UNSAFE_VALUE.sub(" ", value)) for name, value in headers if name and not _UNSAFE_NAME.search(name)
    )


def _with_length(headers: Headers, size: int | None) -> Iterator[tuple[str, str]]:
    for name, value in headers:
        if name.lower() != "content-length":
            yield name, value
        elif size is not None:
            yield name, str(size)
