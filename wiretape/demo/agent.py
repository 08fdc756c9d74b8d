"""A refund agent with three tools. It knows nothing of wiretape, and needs only the standard library."""

import json
import os
import sys
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from inspect import signature
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

PROMPT = "You are a support agent. Refund damaged orders of up to $100."
QUESTION = "Order 1017 arrived broken. Can I have my money back?"


def send(url: str, body: object = None, **headers: str) -> HTTPResponse:
    data = None if body is None else json.dumps(body).encode()
    response: HTTPResponse = urlopen(Request(url, data, {"Content-Type": "application/json", **headers}), timeout=30)
    return response


def ask_shop(path: str, body: object = None) -> str:
    with send(os.environ["SHOP_URL"] + quote(path), body) as response:
        return response.read().decode()


def look_up_order(order: str) -> str:
    """What was ordered, and what it cost."""
    return ask_shop(f"/orders/{order}")


def read_policy(topic: str) -> str:
    """The shop's terms."""
    return ask_shop(f"/policies/{topic}")


def refund(order: str, amount: str) -> str:
    """Pay the customer back."""
    try:
        return ask_shop("/refunds", {"order": order, "amount": amount})
    except HTTPError:
        time.sleep(0.05)
        return ask_shop("/refunds", {"order": order, "amount": amount})


TOOLS: dict[str, Callable[..., str]] = {"look_up_order": look_up_order, "read_policy": read_policy, "refund": refund}


def offer(name: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in signature(TOOLS[name]).parameters}}
    return {"type": "function", "function": {"name": name, "description": TOOLS[name].__doc__, "parameters": schema}}


def run_tool(call: dict[str, Any]) -> dict[str, str]:
    began = time.perf_counter()
    result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
    if "--audit" in sys.argv:
        audit = {"audit_id": str(uuid.uuid4()), "took": f"{time.perf_counter() - began:.4f}s"}
        result = json.dumps(json.loads(result) | audit)
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


def ask_model(messages: list[dict[str, Any]], **options: Any) -> HTTPResponse:
    body = {"model": "gpt-4.1", "messages": messages, "tools": list(map(offer, TOOLS)), **options}
    key = f"Bearer {os.environ['OPENAI_API_KEY']}"
    return send(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, Authorization=key)


def main() -> None:
    print(f"customer: {QUESTION}")
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": QUESTION}]
    for _ in ("find out", "act"):
        with ask_model(messages) as response:
            messages.append(decision := json.load(response)["choices"][0]["message"])
        for call in decision["tool_calls"]:
            print(f"tool:     {call['function']['name']} {call['function']['arguments']}")
        with ThreadPoolExecutor() as pool:
            messages += pool.map(run_tool, decision["tool_calls"])

    print("agent:    ", end="")
    with ask_model(messages, stream=True, stream_options={"include_usage": True}) as response:
        for line in response:
            if line.startswith(b"data: {"):
                for choice in json.loads(line.removeprefix(b"data: "))["choices"]:
                    print(choice["delta"].get("content", ""), end="", flush=True)
    print()


if __name__ == "__main__":
    try:
        main()
    except HTTPError as error:
        sys.exit(f"agent:    giving up after HTTP {error.code}")
