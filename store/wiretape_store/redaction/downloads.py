"""Published files that a client checks by their hash or their size, and refuses if a byte has changed."""

import base64
import hashlib
import re
from collections import deque
from collections.abc import Iterator

from wiretape_protocols.limits import MIB
from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.urls import parse_url

ENOUGH_SIGNS, ALL_SIGNS = 2, 3

_ROOM = 8 * MIB
_MOST_KEPT = 256
_MEANT_FOR_ALL = regex(
    r"(?i)\.(?:metadata|pom|gemspec|nuspec)$"
    r"|^(?:readme|licen[cs]e|copying|notice|authors|metadata|pkg-info|citation)(?:\.(?:md|rst|txt|cff))?$"
)


class Downloads:
    """The latest answers that can vouch for a file: an index with its hash, a listing or a `HEAD` with its size."""

    def __init__(self) -> None:
        self._latest: deque[bytes] = deque()
        self._size = 0

    def add(self, text: bytes) -> None:
        self._latest.append(text)
        self._size += len(text)
        while len(self._latest) > 1 and (self._size > _ROOM or len(self._latest) > _MOST_KEPT):
            self._size -= len(self._latest.popleft())

    def signs_of_being_public(self, url: str, content: bytes, *, is_anonymous: bool) -> int:
        """How many of three hold: no credential was needed, it is a README or the like, and it is vouched for."""
        name = parse_url(url).path.rpartition("/")[2]
        signs = is_anonymous + bool(_MEANT_FOR_ALL.search(name))
        return signs and signs + self._vouches_for(url, name.encode(), content)

    def _vouches_for(self, url: str, name: bytes, content: bytes) -> bool:
        """A registry of images names a file by its hash, so the URL may vouch for it too."""
        size = re.compile(rb"(?i)(?:size|length|bytes)\W{1,8}%d\b" % len(content))
        digests = list(_digests(content))
        return any(digest in url.encode() for digest in digests) or any(
            any(digest in text for digest in digests) or (name and name in text and size.search(text))
            for text in self._latest
        )


def _digests(content: bytes) -> Iterator[bytes]:
    as_git_blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
    plain = (
        hashlib.new(name, content, usedforsecurity=False) for name in ("md5", "sha1", "sha256", "sha384", "sha512")
    )
    for each in (as_git_blob, *plain):
        yield from (each.hexdigest().encode(), base64.b64encode(each.digest()))
