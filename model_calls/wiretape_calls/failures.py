"""Tool results that tell of a failure without being marked as one. Some dialects have no such mark."""

from wiretape_protocols.wire.loose import fields, parse

# What may stand beside `error`. With any other key, the tool is taken to have given something too.
_BESIDE = frozenset(
    {"code", "detail", "details", "error_code", "error_description", "error_type", "hint", "message", "ok", "reason"}
    | {"retry_after", "retryable", "status", "status_code", "success", "traceback", "type"}
)
_LONGEST = 16 * 1024


def tells_of_failure(result: str) -> bool:
    """Whether it is a JSON object with an `error` and little else. An `error` that is a number is a measurement."""
    said = fields(parse(result)) if len(result) <= _LONGEST and '"error"' in result else {}
    given = {key for key, value in said.items() if value not in (None, "")}
    is_error = isinstance(said.get("error"), str | dict | bool) and bool(said["error"])
    return is_error and given - {"error"} <= _BESIDE and True not in (said.get("ok"), said.get("success"))
