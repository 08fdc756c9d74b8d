"""The redacted values in a run's answers that a replay may not be able to put back, and then serves as placeholders."""

from wiretape.describe import first_bytes
from wiretape_calls.numbers import CallNumber
from wiretape_calls.unfolding import carriers_of
from wiretape_protocols.wire.loose import Json
from wiretape_replay.matching.rewriter import Served
from wiretape_store.format.run import Run
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.editing.edits import A_NUMBER
from wiretape_store.step import Response, Step

_SEARCHED = 4 << 20
_BODY = "response"


def unrestored_by_step(run: Run) -> dict[str, list[Json]]:
    """For each answer that has such values: their rules, where each stands, and how to keep it.

    A replay puts a value back if a request has shown it, or if the run keeps it. Give a run that is `unfolded`.
    """
    if not run.redaction_counts:
        return {}
    found, known, carriers = {}, set[bytes](), carriers_of(run)
    for step in run.steps:
        if not step.response or step.number in carriers:
            continue
        known |= {name.encode() for name, value in step.served_as if _is_the_value(name, value)}
        held = _in_response(step, step.response)
        if held.keys() - known:
            known |= _in_request(step)
        if places := _places_by_rule(step, {name: place for name, place in held.items() if name not in known}):
            served = (Served("", step.number, rule, place) for rule, place in sorted(places.items()))
            found[str(step.number)] = [{"rule": it.rule, "place": it.place, "advice": it.advice} for it in served]
    return found


def _is_the_value(placeholder: str, served: object) -> bool:
    """The stand-in for a JWT or for base64 decodes, and is still not what was recorded."""
    return isinstance(served, str) and served != placeholders.in_base64(placeholder)


def _in_response(step: Step, response: Response) -> dict[bytes, str]:
    """Each placeholder, and the part of the response that holds it. A cookie is only sent back, so is left out."""
    headers = ((name.lower(), value) for name, value in response.headers if name.lower() != "set-cookie")
    parts = [(f"response header {name}", value.encode(errors="replace")) for name, value in headers]
    if response.body.redacted or isinstance(step.number, CallNumber):
        parts.append((_BODY, first_bytes(response.body, _SEARCHED)))
    return {name: place for place, data in parts for name in _placeholders(data)}


def _in_request(step: Step) -> set[bytes]:
    request = step.request
    head = "\n".join([request.url, *(value for _, value in request.headers)])
    # What is sent on a WebSocket may only repeat what came before on it.
    is_socket = step.response and step.response.status == 101
    return _placeholders(head.encode(errors="replace")) | _placeholders(b"" if is_socket else request.body.read())


def _places_by_rule(step: Step, unknown: dict[bytes, str]) -> dict[str, str]:
    """The step's own list of redactions has the path within a body, and the numbers, which leave no placeholder."""
    places = {name.strip(b"[]").split(b":")[1].decode(): place for name, place in unknown.items()}
    for rule, place in step.redactions:
        is_in_body = place.startswith(_BODY) and " header " not in place
        if is_in_body and (places.get(rule) == _BODY or place.endswith(A_NUMBER)):
            places[rule] = place
    return places


def _placeholders(data: bytes) -> set[bytes]:
    return set(map(placeholders.written, placeholders.ANY.finditer(data))) if b"redacted" in data else set()
