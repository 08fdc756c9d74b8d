"""What a bucket's refusals mean. The server's own words are left out, since they can repeat a key or a token."""

import re

from wiretape_protocols.errors import WiretapeError
from wiretape_sharing.buckets.address import Address


class BucketFailed(WiretapeError):
    """The bucket cannot be reached, or refuses."""


_CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
    "file": "the folder's permissions",
}

NO_BUCKET = r"NoSuchBucket|ContainerNotFound|UnableToCanonicalize"

# The first pattern that the client's error holds decides.
_CAUSES = (
    (NO_BUCKET, "there is no such bucket. Check the URL, or create the bucket"),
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


def failure(address: Address, error: Exception) -> BucketFailed:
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
