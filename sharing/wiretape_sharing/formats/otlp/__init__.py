"""Runs as OpenTelemetry spans. The SDK is an extra, so nothing imports it until spans are exported."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wiretape_protocols.errors import UsageError
from wiretape_store.format.run import Run


def export_spans(runs: Sequence[Run], target: str, *, prompts: bool, version: str) -> int:
    """To an http(s) URL, a file, or `-` for stdout. `version` is wiretape's own. Returns the number of spans."""
    try:
        from wiretape_sharing.formats.otlp import endpoint, json_file, sdk
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("opentelemetry", "google", "requests"):
            raise
        raise UsageError(
            "exporting spans needs the OpenTelemetry SDK. In your clone of wiretape, run: pip install '.[otel]'"
        ) from None
    distinct = {(run.header.id, run.digest): run for run in runs}.values()
    with _sdk_silenced():
        spans = sdk.readable_spans(distinct, prompts=prompts, version=version)
        return endpoint.send(spans, target) if endpoint.is_address(target) else json_file.write(spans, target)


@contextmanager
def _sdk_silenced() -> Iterator[None]:
    """Its log lines quote malformed headers, which may hold keys."""
    logger = logging.getLogger("opentelemetry")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
