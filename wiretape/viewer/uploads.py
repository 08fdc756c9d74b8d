"""The files in a body: their names, the fields of a form, and the pieces of an upload to S3."""

import re
from email.message import Message
from urllib.parse import unquote

from wiretape.describe import readable
from wiretape_protocols.wire import multipart
from wiretape_protocols.wire.headers import Headers, boundary_of, header, media_type
from wiretape_protocols.wire.loose import Json
from wiretape_store.step import Body

_LONGEST_FIELD = 64 * 1024
"""A longer value is offered as a file."""
_MOST_FIELDS = 500
_FORM_ESCAPE = re.compile("%22|%0D|%0A")
"""A form escapes only these in the name of a field or a file. Any other percent sign is part of the name."""
_AWS_CHUNK = re.compile(rb"([0-9a-fA-F]{1,16})(?:;[^\r\n]*)?\r\n")


def file_name(headers: Headers) -> str:
    """As it was sent. The page makes it fit for a disk."""
    plain, message = tuple(readable(headers)), Message()
    message["content-disposition"] = header(plain, "content-disposition")
    try:
        return message.get_filename() or unquote(header(plain, "x-goog-upload-file-name"))
    except (ValueError, TypeError):  # Pieces of a name that do not fit together.
        return ""


def form_fields(headers: Headers, body: Body) -> list[Json] | None:
    """Each has either its `text`, or the `start` and `size` of its file in the body. None if it is no whole form."""
    if not (boundary := boundary_of(headers)):
        return None
    try:
        parts = multipart.parts(data := body.read(), boundary)
    except ValueError:
        return None
    return [_field(part, data) for part in parts] if len(parts) <= _MOST_FIELDS else None


def aws_pieces(headers: Headers, body: Body) -> list[tuple[int, int]] | None:
    """The start and the end of each piece of a file that was sent as `aws-chunked`. None unless all are there."""
    if "aws-chunked" not in header(headers, "content-encoding").lower():
        return None
    data, pieces, at = body.read(), list[tuple[int, int]](), 0
    while line := _AWS_CHUNK.match(data, at):
        if not (size := int(line[1], 16)):
            return pieces
        pieces.append((line.end(), line.end() + size))
        at = min(line.end() + size + len(b"\r\n"), len(data))
    return None


def _field(part: multipart.FormPart, data: bytes) -> Json:
    name = _unescaped(multipart.field_name(tuple(readable(part.headers))))
    filename, size = _unescaped(file_name(part.headers)), part.end - part.start
    if not filename and size <= _LONGEST_FIELD:
        try:
            return {"name": name, "text": data[part.start : part.end].decode()}
        except UnicodeDecodeError:
            pass
    return {"name": name, "filename": filename, "type": media_type(part.headers), "start": part.start, "size": size}


def _unescaped(name: str) -> str:
    return _FORM_ESCAPE.sub(lambda escape: unquote(escape[0]), name)
