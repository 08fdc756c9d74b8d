"""Other recorders' cassettes (vcrpy, pydantic-ai's vcrpy, Ruby VCR, go-vcr, Polly.js HAR) as plain exchanges."""

import base64
import gzip
import json
import re
from dataclasses import dataclass

import yaml

FRAMING = frozenset({"connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding"})


@dataclass(frozen=True)
class Message:
    headers: tuple
    """Without the framing ones, which a cassette often has stale."""
    body: bytes
    """Decoded."""
    gzipped: bool
    chunked: bool

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), "")


@dataclass(frozen=True)
class Exchange:
    source: str
    method: str
    url: str
    request: Message
    status: int
    response: Message


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    pass


_Loader.add_constructor("!binary", yaml.SafeLoader.construct_yaml_binary)


def read_corpus(folder):
    readers = {".yaml": _cassette, ".yml": _cassette, ".har": _har}
    return [
        Exchange(f"{path.relative_to(folder)}#{number}", method.upper(), _url(url), request, status, response)
        for path in sorted(folder.rglob("*"))
        if path.suffix in readers
        for number, (method, url, request, status, response) in enumerate(readers[path.suffix](path.read_bytes()), 1)
    ]


def _cassette(text):
    document = yaml.load(text, _Loader)
    for entry in document.get("interactions") or document["http_interactions"]:
        request, response = entry["request"], entry["response"]
        status = response.get("code") or response["status"]["code"]
        url = request.get("uri") or request["url"]
        yield request["method"], url, _cassette_message(request), status, _cassette_message(response)


def _cassette_message(message):
    body = json.dumps(message["parsed_body"]) if "parsed_body" in message else message.get("body")
    headers = [(name, value) for name, values in (message.get("headers") or {}).items() for value in values]
    return _message(headers, body["string"] if isinstance(body, dict) else body)


def _har(text):
    for entry in json.loads(text)["log"]["entries"]:
        request, response = entry["request"], entry["response"]
        sent, received = _har_message(request, "postData"), _har_message(response, "content")
        yield request["method"], request["url"], sent, response["status"], received


def _har_message(message, field):
    content = message.get(field, {})
    body = content.get("text", "")
    if content.get("encoding") == "base64":
        body = b"".join(map(base64.b64decode, json.loads(body) if body.startswith("[") else [body]))
    return _message([(header["name"], header["value"]) for header in message["headers"]], body)


def _message(headers, body):
    headers = [(name, value.decode("latin-1") if isinstance(value, bytes) else value) for name, value in headers]
    stated = {name.lower(): value for name, value in headers}
    body = body.encode() if isinstance(body, str) else body or b""
    gzipped = stated.get("content-encoding") == "gzip"
    if gzipped and body.startswith(b"\x1f\x8b"):  # Some cassettes say gzip over a body that is already plain.
        body = gzip.decompress(body)
    kept = tuple(pair for pair in headers if pair[0].lower() not in FRAMING | {"host"})
    return Message(kept, body, gzipped, "transfer-encoding" in stated)


def _url(url):
    """Fills placeholders in, and renames local servers: a request that strayed must not reach one that runs here."""
    url = re.sub(r"<(\w+)>", lambda match: match[1].lower().replace("_", "-"), url)
    url = url if "://" in url else "http://" + url.replace("/", ".test/", 1)
    return re.sub(r"(?<=://)(?:localhost|127\.0\.0\.1)\b", "local.test", url)
