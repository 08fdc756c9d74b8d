"""Which bucket a URL means, and whether the environment is fit to reach it. Nothing here makes a request."""

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from wiretape_protocols.errors import UsageError

# For each scheme, the variables that say which server is meant. The first that is set counts.
_ENDPOINTS = {
    "s3": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "gs": ("GOOGLE_BASE_URL",),
    "az": ("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"),
    "file": (),
}
_ALLOW_HTTP = {"s3": "AWS_ALLOW_HTTP", "gs": "GOOGLE_ALLOW_HTTP", "az": "AZURE_ALLOW_HTTP"}
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_AWS_ROLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_FORM = "Write it as s3://BUCKET/PREFIX, gs://BUCKET/PREFIX, az://CONTAINER/PREFIX or file:///FOLDER"


@dataclass(frozen=True, slots=True)
class Address:
    """Where a bucket is: its URL in parts, and the server that the environment names."""

    url: str
    scheme: str
    bucket: str
    prefix: str
    endpoint: str = ""
    """Empty for the provider's own."""

    @property
    def folder(self) -> Path:
        from urllib.request import url2pathname

        return Path(url2pathname("/" + self.prefix))

    @property
    def identity(self) -> str:
        """Equal only for the same bucket: a name is unique within one server, and on Azure one account."""
        return "\n".join((self.url, self.endpoint, os.environ.get("AZURE_STORAGE_ACCOUNT_NAME", "")))


def is_url(word: str) -> bool:
    return "://" in word


def address_of(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower()
    bucket, _, prefix = rest.rstrip("/").partition("/")
    # What is refused may hold a key, so it is not repeated.
    if scheme not in _ENDPOINTS:
        raise UsageError(f"that is not the URL of a bucket. {_FORM}. Another S3 server goes in AWS_ENDPOINT_URL")
    if re.search(r"[:@]", bucket) or "?" in rest:
        raise UsageError(f"a bucket's URL takes no login, port or query: the environment holds those. {_FORM}")
    named = (not bucket and prefix) if scheme == "file" else re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", bucket)
    if not named or not prefix.isprintable() or (prefix and {"", ".", ".."} & set(prefix.split("/"))):
        raise UsageError(f"{url!r} names no bucket, or has an empty part, '.' or '..'. {_FORM}")
    endpoint = _endpoint(scheme)
    if scheme == "s3":
        _check_aws_credentials(endpoint)
    return Address(f"{scheme}://{bucket}/{prefix}".rstrip("/"), scheme, bucket, prefix, endpoint)


def _endpoint(scheme: str) -> str:
    variable = next((name for name in _ENDPOINTS[scheme] if os.environ.get(name)), None)
    if variable is None:
        return ""
    endpoint = os.environ[variable].strip().rstrip("/")
    found = re.fullmatch(r"(https?)://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?(?:/[\w./~-]*)?", endpoint, re.ASCII)
    if not found or int(found[2] or 0) > 65535:
        raise UsageError(f"{variable} must have the form https://HOST or https://HOST:PORT")
    if found[1] == "http" and not _is_loopback(endpoint) and not _is_on(_ALLOW_HTTP[scheme]):
        raise UsageError(
            f"{variable} is plain HTTP, so runs would cross the network unencrypted. "
            f"Use https://, or set {_ALLOW_HTTP[scheme]}=true"
        )
    return endpoint


def _check_aws_credentials(endpoint: str) -> None:
    """Without credentials the client asks the machine's cloud for a role, which is slow to fail where there is none."""
    for variable in _AWS_KEYS:
        if not re.fullmatch(r"[ -~]*", os.environ.get(variable, "")):
            raise UsageError(f"{variable} holds a line break or another character that no key has")
    keys = [bool(os.environ.get(variable)) for variable in _AWS_KEYS[:2]]
    if all(keys) or _is_on("AWS_SKIP_SIGNATURE") or any(map(os.environ.get, _AWS_ROLES)):
        return
    if os.environ.get("AWS_PROFILE"):
        raise UsageError(
            'AWS_PROFILE is not read. Export its keys: eval "$(aws configure export-credentials --format env)"'
        )
    if any(keys) or _is_loopback(endpoint) or _is_on("AWS_EC2_METADATA_DISABLED"):
        raise UsageError("there are no credentials for the bucket. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "on", "yes", "y")


def _is_loopback(endpoint: str) -> bool:
    try:
        host = urlsplit(endpoint).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
