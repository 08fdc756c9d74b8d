"""The answers that a tap gives in its own name."""

from typing import NamedTuple
from urllib.parse import quote

import orjson

from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.headers import Headers
from wiretape_store.errors import Damage


class Answer(NamedTuple):
    """A whole response that comes from the tap and from no run: a refusal, or a reply of the control API."""

    status: int
    headers: Headers
    body: bytes
    message: str = ""


def json_answer(value: object, status: int = 200, headers: Headers = ()) -> Answer:
    return Answer(status, (("content-type", "application/json"), *headers), orjson.dumps(value))


def refusal(kind: str, message: str, status: int = 400, request_body: bytes = b"") -> Answer:
    """An error in a form that every provider's SDK shows to its user and none retries.

    OpenAI, Anthropic and Google read `error.message`; AWS reads `message` and `x-amzn-errortype`; an
    MCP client waits until it sees its own `id`.
    """
    message = message.encode(errors="backslashreplace").decode()
    error = {"type": kind, "code": status, "status": kind.upper(), "message": message}
    body = {"type": "error", "message": message} | json_rpc.error_response(json_rpc.id_of(request_body), error)
    headers = (("x-should-retry", "false"), ("x-amzn-errortype", kind.title().replace("_", "")))
    challenge = (("proxy-authenticate", 'Basic realm="wiretape"'),) if status == 407 else ()
    return json_answer(body, status, headers + challenge)._replace(message=message)


def for_grpc(answer: Answer) -> Answer:
    """FAILED_PRECONDITION, which no client retries. Clients drop headers of more than 8 KiB."""
    message = quote(answer.message, safe=" !\"#$&'()*+,/:;<=>?@[]{}")[:3000]
    return Answer(200, (("content-type", "application/grpc"), ("grpc-status", "9"), ("grpc-message", message)), b"")


def missed(message: str, status: int = 400, request_body: bytes = b"") -> Answer:
    return refusal("replay_miss", message, status, request_body)


def damaged(damage: Damage) -> Answer:
    return refusal("replay_damage", f"wiretape: {damage}")


def blocked(rule: str) -> Answer:
    return refusal("blocked", f"wiretape refused this request, because of --block {rule}", 403)
