"""The few requests that wiretape makes of a bucket. The only importer of obstore."""

import hashlib
import re
import shlex
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import MIB, human_size
from wiretape_sharing.buckets.address import address_of
from wiretape_sharing.buckets.failures import NO_BUCKET, BucketFailed, failure
from wiretape_store import files
from wiretape_store.errors import Damage

AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Fetched:
    content: bytes
    etag: str
    version: str | None = None
    """Google's conditions go by this, and not by the ETag."""


class Bucket:
    def __init__(self, url: str, *, writing: bool = False) -> None:
        self.address = address_of(url)
        self.url = self.address.url
        self.requests: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._writing = writing
        try:
            import obstore.exceptions
        except ImportError:
            raise UsageError(f"buckets need the obstore package. Install it: {_install_command()}") from None
        self._errors = obstore.exceptions
        self._client = self._connect(patience=10)
        # A server that has just started can take 15 s to find room for a write, and refuse it once.
        self._writer = self._connect(patience=30) if writing else self._client

    def get(self, key: str, limit: int, known: Fetched | None = None) -> Fetched | None:
        """None if there is no such key. `known` comes back, without a download, if its ETag is still the key's."""
        with self._request("GET"):
            try:
                found = self._client.get(key, options={"if_none_match": known.etag} if known and known.etag else {})
            except self._errors.NotModifiedError:
                return known
            except FileNotFoundError as error:
                if re.search(NO_BUCKET, str(error)):
                    raise
                return None
            meta = found.meta
            if meta["size"] > limit:
                raise Damage(f"{self.url}/{key} is larger than the {human_size(limit)} that such a file may take")
            return Fetched(bytes(found.bytes()), meta["e_tag"] or "", meta["version"])

    def as_stored(self, content: bytes) -> Fetched | None:
        """What `get` would give for this content. S3's ETag is as a rule its MD5; a wrong guess costs a download."""
        if self.address.scheme != "s3":
            return None
        return Fetched(content, f'"{hashlib.md5(content, usedforsecurity=False).hexdigest()}"')

    def has(self, key: str) -> bool:
        with self._request("HEAD"):
            try:
                self._client.head(key)
            except FileNotFoundError:
                return False
            return True

    def keys(self, folder: str) -> list[str]:
        with self._request("LIST"):
            return [meta["path"] for page in self._client.list(folder, chunk_size=1000) for meta in page]

    def put(self, key: str, content: bytes) -> None:
        self._put(key, content, "overwrite")

    def swap(self, key: str, content: bytes, old: Fetched | None) -> bool:
        """Write only if the key still holds `old`, or for None nothing. False if it does not."""
        if old is None:
            return self._put(key, content, "create")
        if self.address.scheme != "file":
            return self._put(key, content, {"e_tag": old.etag} | ({"version": old.version} if old.version else {}))
        # obstore has no if-match for folders.
        with files.locked(self.address.folder, exclusive=True):
            return self.get(key, sys.maxsize, old) is old and self._put(key, content, "overwrite")

    def _put(self, key: str, content: bytes, mode: object) -> bool:
        # No answer begins until the upload ends, so a large one needs longer.
        client = self._writer if len(content) < MIB // 4 else self._connect(patience=30 + len(content) // 50_000)
        with self._request("PUT"):
            try:
                client.put(key, content, mode=mode, use_multipart=False)
            except (self._errors.AlreadyExistsError, self._errors.PreconditionError):
                if mode == "overwrite":
                    raise
                return False
            return True

    def _connect(self, patience: int) -> Any:
        """`patience` is how many seconds a server may stay silent, and how long a request is retried."""
        from obstore import store

        address = self.address
        with self._translating():
            if address.scheme == "file":
                return store.LocalStore(address.folder, mkdir=self._writing)
            kinds: dict[str, Any] = {"s3": store.S3Store, "gs": store.GCSStore, "az": store.AzureStore}
            client: dict[str, object] = {"connect_timeout": "3s", "read_timeout": f"{patience}s", "timeout": "1h"}
            if address.endpoint.startswith("http:"):
                client["allow_http"] = True
            return kinds[address.scheme](
                address.bucket,
                prefix=address.prefix or None,
                config={"endpoint": address.endpoint} if address.endpoint and address.scheme == "s3" else None,
                client_options=client,
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=patience)},
            )

    @contextmanager
    def _request(self, kind: str) -> Iterator[None]:
        with self._counting:
            self.requests[kind] += 1
        with self._translating():
            yield

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (self._errors.BaseError, OSError, ValueError, NotImplementedError) as error:
            raise failure(self.address, error) from None
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported.
                raise
            raise BucketFailed(f"cannot use {self.url}: its region or endpoint is not valid") from None


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The first failure calls off what has not begun."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(function, items))


def _install_command() -> str:
    source = Path(__file__).parents[3]
    where = source if (source / "sharing").is_dir() else "PATH-TO-WIRETAPE"
    return shlex.join([sys.executable, "-m", "pip", "install", f"{where}[buckets]"])
