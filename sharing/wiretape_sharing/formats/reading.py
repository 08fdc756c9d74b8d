"""Telling a file's format from its content, and reading it. Adding a format is adding a module to `READERS`."""

import json
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire.json_depth import nests_deeper
from wiretape_protocols.wire.user_text import NotText, decode_text, read_at_most
from wiretape_sharing.formats import go_vcr, har, large_yaml, mitmproxy_flows, plain_yaml, ruby_vcr, tnetstring, vcrpy
from wiretape_sharing.formats.errors import NotARecording, Unreadable
from wiretape_sharing.formats.exchange import Recording
from wiretape_sharing.formats.node import Node

# go-vcr stands before vcrpy, whose top-level key it shares.
READERS = (har, ruby_vcr, go_vcr, vcrpy, mitmproxy_flows)
MAX_FILE = 512 * MIB

_NONE_OF_THEM = "it is not a vcrpy, Ruby VCR or go-vcr cassette, a HAR file or a mitmproxy flow file"
_IN_A_FENCE = "it is in a Markdown fence. Keep only what stands between the two lines of the fence"
_FENCED = re.compile(r"((?:.*\n){0,40}?) {0,3}(?:```|~~~).*\n")
_FLOWS = re.compile(rb"[0-9]{1,12}:[0-9]{1,3}:[a-z_]+[;,]")
_SIGNS = re.compile(
    r"""(?m)^["']?(?:http_)?interactions["']? *:"""
    r"""|\A(?:\s*+(?://|#|```).*\n)*+\s*+(?:---\s*)?\{[\s\S]*?(?:\b(?:http_)?interactions["']?\s*:|"log"\s*:\s*\{)"""
)


def read_file(path: Path) -> Recording:
    try:
        with open(path, "rb") as file:
            head = file.read(MIB)
            if len(head) == MIB:
                _recognise(head)
                _check_large_json(head, file)
            return read(read_at_most(file, MAX_FILE, head))
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    except MemoryError:
        pass  # The exception holds on to all that was read, so the next is raised once it is gone.
    raise Unreadable("it is too large for the memory that wiretape may use")


def read(data: bytes) -> Recording:
    _recognise(data[:MIB])
    if _FLOWS.match(data):
        return _recording(tnetstring.load(data))
    try:
        return _recording(_parse(_text(data)))
    except Unreadable as error:
        if "is not valid" in str(error) and (mark := data.find(b"\n<<<<<<< ")) >= 0:
            line = data.count(b"\n", 0, mark) + 2
            raise Unreadable(f"line {line}: it has git's conflict marks. Take one side of the conflict") from None
        raise


def _recording(value: Any) -> Recording:
    root = Node(value)
    for reader in READERS:
        if reader.recognises(root):
            recording: Recording = reader.read(root)
            return recording
    raise NotARecording(_NONE_OF_THEM)


def _check_large_json(head: bytes, file: BinaryIO) -> None:
    """What can be told from its two ends, before the rest is read."""
    if not re.match(rb'\s*\{\s*"', head) or not MIB < (size := os.fstat(file.fileno()).st_size) <= MAX_FILE:
        return
    _check_depth(head)
    file.seek(size - 1024)
    if file.read().rstrip()[-1:] not in b"}":
        raise Unreadable("it is not valid JSON: it is cut short, or something follows its last }")
    file.seek(len(head))


def _check_depth(data: bytes) -> None:
    if nests_deeper(data, plain_yaml.MAX_DEPTH):
        raise Unreadable(f"it nests deeper than {plain_yaml.MAX_DEPTH} levels")


def _recognise(head: bytes) -> None:
    """Before parsing, so that a damaged cassette is told from a file that never was one."""
    if head.startswith(b"version https://git-lfs"):
        raise Unreadable("it is a Git LFS pointer. Fetch the file with git lfs pull")
    text = decode_text(head, "replace")
    if (fenced := _FENCED.match(text)) and _SIGNS.search(text[fenced.end() :]) and not _SIGNS.search(fenced[1]):
        # A README that shows a cassette is not a damaged one.
        raise (NotARecording if fenced[1].strip() else Unreadable)(_IN_A_FENCE)
    if not (_FLOWS.match(head) or _SIGNS.search(text)):
        raise NotARecording(_NONE_OF_THEM if head.strip() else "it is empty")


def _text(data: bytes) -> str:
    try:
        return decode_text(data)
    except NotText as error:
        raise Unreadable(str(error)) from None


def _check_excerpt(excerpt: large_yaml.Excerpt) -> None:
    try:
        _recording(excerpt.value)
    except NotARecording:
        pass
    except Unreadable as error:
        if not (excerpt.is_cut and str(error).endswith("missing")):
            raise Unreadable(str(error).replace("[0]", f"[{excerpt.skipped}]", 1)) from None


def _parse(text: str) -> Any:
    if not re.match(r'\s*\{\s*"', text):
        return large_yaml.load(text, "(?:http_)?interactions", _check_excerpt)
    _check_depth(text.encode())
    try:
        return json.loads(text)
    except ValueError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
