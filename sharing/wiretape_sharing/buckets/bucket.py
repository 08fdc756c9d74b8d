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

from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.limits import MIB, human_size
from wiretape_sharing.buckets.address import Address, address_of
from wiretape_store import files
from wiretape_store.errors import Damage

AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Fetched:
    """A key's content, with what a conditional request needs to refer to this version of it."""

    content: bytes
    etag: str
    version: str | None = None
    """Google's conditions go by this, and not by the ETag."""


class Bucket:
    """The keys under one prefix of S3, Google Cloud Storage, Azure or a folder.

    It knows nothing of runs. Any thread may use it, and a request that fails raises `BucketFailed`.
    """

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
                if re.search(_NO_BUCKET, str(error)):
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
            raise _failure(self.address, error) from None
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


class BucketFailed(WiretapeError):
    """The bucket cannot be reached, or refuses."""


_CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
    "file": "the folder's permissions",
}

_NO_BUCKET = r"NoSuchBucket|ContainerNotFound|UnableToCanonicalize"

# The first pattern that the client's error holds decides.
_CAUSES = (
    (_NO_BUCKET, "there is no such bucket. Check the URL, or create the bucket"),
    (r"/latest/api/token|computeMetadata|/oauth2/|MissingAccount", "there are no credentials. Set {credentials}"),
    (r"ExpiredToken", "the credentials have expired. Renew them"),
    (r"BareRedirect|PermanentRedirect|AuthorizationHeaderMalformed", "it is in another region. Set AWS_REGION"),
    (r"PermissionDenied|Unauthenticated|status: 40[13]", "access is denied. Check {credentials}, and what they may do"),
    (r"status: 501", "{server} lacks conditional writes, which keep writers from overwriting each other"),
    (r"InvalidCertificate", "the certificate of {server} is not trusted. Name its authority's in SSL_CERT_FILE"),
    (r"kind: Timeout|TimedOut", "{server} did not answer in time. Try again"),
    (r"kind: (Connect|Request|Interrupted|Decode)", "{server} cannot be reached. Check that it is up, and try again"),
    (r"InvalidPath|BadSegment|EmptySegment", "it holds a key with an empty part, '..' or a control character"),
)


def _failure(address: Address, error: Exception) -> BucketFailed:
    """The server's own words are left out, since they can repeat a key or a token."""
    text = f"{type(error).__name__} {error}"
    cause = next((cause for pattern, cause in _CAUSES if re.search(pattern, text)), None)
    if cause:
        cause = cause.format(credentials=_CREDENTIALS[address.scheme], server=address.endpoint or "the server")
    elif address.scheme == "file":
        cause = str(error).partition("\n")[0]
    else:
        said = re.findall(r"status: (\d{3})\b", text)[:1] + re.findall(r"<Code>([A-Za-z]{1,40})</Code>", text)[:1]
        cause = (
            f"the server answered {' '.join(said)}" if said else "the request failed. Check the URL and the settings"
        )
    return BucketFailed(f"cannot use {address.url}: {cause}")
