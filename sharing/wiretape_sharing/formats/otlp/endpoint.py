"""Sending spans over OTLP/HTTP. A message names the host alone: a path, a header or an answer may hold a key."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import requests
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.util.re import parse_env_headers

from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.loose import get, parse
from wiretape_protocols.wire.urls import DEFAULT_PORTS, Url, parse_url

BATCH_BYTES = 1 << 20
BATCH_SPANS = 512

_PATH = "/v1/traces"
_HEADERS = "OTEL_EXPORTER_OTLP_HEADERS"
_EXAMPLE = "Give an OTLP/HTTP URL, such as http://localhost:4318"
_CHECK_ADDRESS = "Check that the URL is that of an OTLP/HTTP receiver"
_ADVICE = {
    401: f"Check the credentials in {_HEADERS}",
    403: f"Check the credentials in {_HEADERS}",
    413: "Raise its limit on a request's size, or leave out --include-prompts",
    **dict.fromkeys((429, 500, 502, 503, 504), "Try again later"),
}
# The first that fits counts.
_FAULTS: dict[type[Exception], str] = {
    requests.exceptions.SSLError: "the TLS handshake failed. For a private CA, set OTEL_EXPORTER_OTLP_CERTIFICATE",
    requests.exceptions.ProxyError: "the proxy cannot be reached. Check HTTP_PROXY and HTTPS_PROXY",
    requests.exceptions.Timeout: "it did not answer in time. To wait longer, set OTEL_EXPORTER_OTLP_TIMEOUT",
    requests.exceptions.InvalidHeader: f"a header cannot be sent. Check {_HEADERS}",
    UnicodeEncodeError: f"a header cannot be sent. Check {_HEADERS}",
    requests.RequestException: f"the connection failed. {_CHECK_ADDRESS}, and that it is running",
    OSError: "a certificate file cannot be read. Check the OTEL_EXPORTER_OTLP_* variables that name one",
    Exception: "the request cannot be made. Check the URL and the OTEL_EXPORTER_OTLP_* variables",
}


def is_address(target: str) -> bool:
    """Also one that cannot be used, such as `localhost:4318`: nobody means it as a file's name."""
    return bool(re.match(r"\s*[A-Za-z][\w+.-]+://|(?:[\w.-]{2,}|\[[\w:]+\]):\d+(?:/|$)", target))


def send(spans: Iterable[ReadableSpan], target: str) -> int:
    url, sent = _traces_url(target.strip()), 0
    _check_headers()
    with _Session() as session:
        exporter = OTLPSpanExporter(endpoint=str(url), session=session)
        for batch in _batches(spans):
            session.fault = "a span is too large to send. Leave out --include-prompts"
            if exporter.export(batch) is not SpanExportResult.SUCCESS or session.fault:
                before = f" after {counted(sent, 'span')}" if sent else ""
                raise WiretapeError(f"cannot export to {url.scheme}://{url.authority}{before}: {session.fault}")
            sent += len(batch)
    return sent


class _Session(requests.Session):
    """Sees what the exporter does not report: it takes a redirect or a partial rejection for success."""

    fault = ""
    _reached = False

    def request(self, *args: Any, **options: Any) -> requests.Response:
        # Left to itself, requests prefers REQUESTS_CA_BUNDLE to the session's CA, and .netrc to a header.
        options |= {"verify": self.verify, "auth": lambda request: request, "allow_redirects": False}
        try:
            response = super().request(*args, **options)
        except Exception as error:
            self.fault = next(words for kind, words in _FAULTS.items() if isinstance(error, kind))
            if self._reached:
                raise
            # The exporter would retry until its timeout, which is of no use with a wrong address.
            raise WiretapeError(self.fault) from None
        self.fault, self._reached = _refusal(response), True
        return response


def _refusal(response: requests.Response) -> str:
    if response.status_code >= 300:
        return f"it answered HTTP {response.status_code}. {_ADVICE.get(response.status_code, _CHECK_ADDRESS)}"
    if "html" in response.headers.get("content-type", "").lower() and response.content.lstrip().startswith(b"<"):
        return f"it answered with a web page. {_CHECK_ADDRESS}"
    rejected = 0
    with suppress(DecodeError, TypeError, ValueError):
        if (answer := parse(response.content)) is None:
            rejected = ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans
        else:
            rejected = int(get(answer, "partialSuccess", "rejectedSpans"))
    return f"it rejected {counted(rejected, 'span')}. Its log may say why" if rejected else ""


def _traces_url(target: str) -> Url:
    try:
        url = parse_url(target.partition("#")[0])
    except ValueError:
        raise UsageError(f"the endpoint is not a URL. {_EXAMPLE}") from None
    if url.scheme not in DEFAULT_PORTS:
        raise UsageError(f"cannot export over {url.scheme}. {_EXAMPLE}")
    if re.match(r"[^/]*//[^/?]*@", target):
        raise UsageError(f"the endpoint's URL has a login. Put credentials in {_HEADERS}")
    return url._replace(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH)


def _check_headers() -> None:
    """The exporter would go on without a malformed one."""
    name = next(filter(os.environ.get, ["OTEL_EXPORTER_OTLP_TRACES_HEADERS"]), _HEADERS)
    for number, pair in enumerate(os.environ.get(name, "").split(","), 1):
        if pair.strip() and not parse_env_headers(pair, liberal=True):
            raise UsageError(f"item {number} of {name} is malformed. Write it as NAME=VALUE,NAME=VALUE")


def _batches(spans: Iterable[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    """A span that is larger than a batch goes alone."""
    batch, filled = list[ReadableSpan](), 0
    for span in spans:
        size = encode_spans([span]).ByteSize()
        if batch and (filled + size > BATCH_BYTES or len(batch) == BATCH_SPANS):
            yield batch
            batch, filled = [], 0
        batch.append(span)
        filled += size
    if batch:
        yield batch
