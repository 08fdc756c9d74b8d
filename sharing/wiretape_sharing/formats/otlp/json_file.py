"""OTLP/JSON: one export request on one line."""

import base64
import sys
from collections.abc import Iterable
from pathlib import Path

import orjson
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped, unused-ignore]
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan

from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import printable
from wiretape_store.errors import WriteFailed
from wiretape_store.files import write_atomically


def write(spans: Iterable[ReadableSpan], target: str) -> int:
    path = Path(target)
    try:
        if target != "-" and path.is_dir():
            raise UsageError(f"{printable(str(path))} is a folder. Name a file, such as spans.json")
        every = list(spans)
        data = _document(every)
        if target == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():
            # A rename would put a file in the place of the pipe or device.
            path.write_bytes(data)
        else:
            write_atomically(path.resolve(), data, durable=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteFailed(f"cannot write {printable(target)}: {error.strerror}") from None
    return len(every)


def _document(spans: list[ReadableSpan]) -> bytes:
    """OTLP departs from protobuf's JSON in two ways: enums are numbers, and ids are hex."""
    document = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for resource in document.setdefault("resourceSpans", []):
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for holder in (span, *span.get("links", ())):
                for name in holder.keys() & {"traceId", "spanId", "parentSpanId"}:
                    holder[name] = base64.b64decode(holder[name]).hex()
    return orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
