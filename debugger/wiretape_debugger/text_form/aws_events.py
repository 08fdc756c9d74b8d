"""AWS event streams as a list, without the lengths and checksums that an edit would break."""

import base64
from typing import Any

from wiretape_debugger.text_form.content import CONTENT, dump_content, load_content
from wiretape_debugger.text_form.emitting import flow
from wiretape_debugger.text_form.fields import Field
from wiretape_protocols.wire import aws_event_stream

# Where a `wrapper` has had the model's own event taken out of it.
_HOLE = b'"bytes":""'


def dump_events(data: bytes) -> list[dict[str, Any]] | None:
    """None unless the list gives the same bytes back."""
    try:
        events = [_taken_apart(message) for _, message in aws_event_stream.read_messages(data)]
        if b"".join(_put_together(*event) for event in events) != data:
            return None
    except (ValueError, OverflowError):
        return None
    return [
        {"headers": flow(headers)} | ({"wrapper": wrapper} if wrapper else {}) | dump_content(payload)
        for headers, wrapper, payload in events
    ]


def load_events(field: Field) -> bytes:
    events = []
    for item in field.items():
        fields = item.keys("headers", "wrapper", *CONTENT)
        headers = {name: value.text() for name, value in fields["headers"].pairs().items()}
        try:
            events.append(_put_together(headers, fields["wrapper"].text(), load_content(fields)))
        except OverflowError:
            raise fields["headers"].fault("a header of this event is too long") from None
    return b"".join(events)


def _taken_apart(message: aws_event_stream.AwsMessage) -> tuple[dict[str, str], str, bytes]:
    """Its headers, what stands around the model's own event if it wraps one, and its content."""
    inner = aws_event_stream.inner_event(message.payload)
    if inner and _HOLE in (wrapper := inner.payload_with(b"")):
        return message.headers, wrapper.decode(), inner.data
    return message.headers, "", message.payload


def _put_together(headers: dict[str, str], wrapper: str, payload: bytes) -> bytes:
    if wrapper:
        payload = wrapper.encode().replace(_HOLE, b'"bytes":"%b"' % base64.b64encode(payload), 1)
    return aws_event_stream.write_message(headers, payload)
