"""AWS event streams as a list, without the lengths and checksums that an edit would break."""

import base64
import re
from typing import Any

from wiretape_debugger.text_form.content import CONTENT, dump_content, load_content
from wiretape_debugger.text_form.emitting import flow
from wiretape_debugger.text_form.fields import Field
from wiretape_protocols.wire.aws_messages import aws_message
from wiretape_protocols.wire.framing import Framing, frames

# Bedrock's InvokeModel puts the model's own event, in base64, inside the event.
_INNER = re.compile(rb'(?<="bytes":")[A-Za-z0-9+/=]*(?=")')


def dump_events(data: bytes) -> list[dict[str, Any]] | None:
    """None unless the list gives the same bytes back."""
    try:
        return [_dump_event(frame) for frame in frames(data, Framing.AWS_EVENTS)]
    except (ValueError, IndexError):
        return None


def load_events(field: Field) -> bytes:
    events = []
    for item in field.items():
        fields = item.keys("headers", "wrapper", *CONTENT)
        headers = {name: value.text() for name, value in fields["headers"].pairs().items()}
        try:
            events.append(_frame(headers, fields["wrapper"].text(), load_content(fields)))
        except OverflowError:
            raise fields["headers"].fault("a header of this event is too long") from None
    return b"".join(events)


def _dump_event(frame: bytes) -> dict[str, Any]:
    at, end, headers = 12, 12 + int.from_bytes(frame[4:8]), {}
    while at < end:
        name_end = at + 1 + frame[at]
        name, at = frame[at + 1 : name_end], name_end + 3 + int.from_bytes(frame[name_end + 1 : name_end + 3])
        headers[name.decode()] = frame[name_end + 3 : at].decode()
    wrapper, payload = "", frame[end:-4]
    if inner := _INNER.search(payload):
        wrapper, payload = _INNER.sub(b"", payload, count=1).decode(), base64.b64decode(inner[0])
    if _frame(headers, wrapper, payload) != frame:
        raise ValueError
    return {"headers": flow(headers)} | ({"wrapper": wrapper} if wrapper else {}) | dump_content(payload)


def _frame(headers: dict[str, str], wrapper: str, payload: bytes) -> bytes:
    if wrapper:
        payload = _INNER.sub(base64.b64encode(payload), wrapper.encode(), count=1)
    return aws_message(headers, payload)
