"""Telling a file's format from its content, and reading it. Adding a format is adding a module to `READERS`."""

import json
import re
from pathlib import Path
from typing import Any

from wiretape_protocols.limits import MIB, human_size
from wiretape_protocols.wire.json_depth import nests_deeper
from wiretape_protocols.wire.user_text import NotText, decode_text
from wiretape_sharing.formats import go_vcr, har, mitmproxy_flows, plain_yaml, ruby_vcr, tnetstring, vcrpy
from wiretape_sharing.formats.errors import NotARecording, Unreadable
from wiretape_sharing.formats.exchange import Recording
from wiretape_sharing.formats.node import Node

# go-vcr stands before vcrpy, whose top-level key it shares.
READERS = (har, ruby_vcr, go_vcr, vcrpy, mitmproxy_flows)
MAX_FILE = 512 * MIB

_NONE_OF_THEM = "it is not a vcrpy, Ruby VCR or go-vcr cassette, a HAR file or a mitmproxy flow file"
_FLOWS = re.compile(rb"[0-9]{1,12}:[0-9]{1,3}:[a-z_]+[;,]")
_SIGNS = re.compile(
    r"""(?m)^["']?(?:http_)?interactions["']? *:"""
    r"""|\A(?:\s*+(?://|#|```).*\n)*+\s*+(?:---\s*)?\{[\s\S]*?(?:\b(?:http_)?interactions["']?\s*:|"log"\s*:\s*\{)"""
)


def read_file(path: Path) -> Recording:
    try:
        with open(path, "rb") as file:
            data = file.read(MIB)
            if len(data) == MIB:
                _recognise(data)
                data += file.read(MAX_FILE - MIB + 1)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    if len(data) > MAX_FILE:
        raise Unreadable(f"it is over the limit of {human_size(MAX_FILE)}")
    return read(data)


def read(data: bytes) -> Recording:
    _recognise(data[:MIB])
    root = Node(tnetstring.load(data) if _FLOWS.match(data) else _parse(_text(data)))
    for reader in READERS:
        if reader.recognises(root):
            recording: Recording = reader.read(root)
            return recording
    raise NotARecording(_NONE_OF_THEM)


def _recognise(head: bytes) -> None:
    """Before parsing, so that a damaged cassette is told from a file that never was one."""
    if head.startswith(b"version https://git-lfs"):
        raise Unreadable("it is a Git LFS pointer. Fetch the file with git lfs pull")
    if not (_FLOWS.match(head) or _SIGNS.search(decode_text(head, "replace"))):
        raise NotARecording(_NONE_OF_THEM if head.strip() else "it is empty")


def _text(data: bytes) -> str:
    try:
        return decode_text(data)
    except NotText as error:
        raise Unreadable(str(error)) from None


def _parse(text: str) -> Any:
    if not re.match(r'\s*\{\s*"', text):
        return plain_yaml.load(text)
    if nests_deeper(text.encode(), plain_yaml.MAX_DEPTH):
        raise Unreadable(f"it nests deeper than {plain_yaml.MAX_DEPTH} levels")
    try:
        return json.loads(text)
    except ValueError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
