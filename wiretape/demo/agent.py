"""A refund agent with one tool. It knows nothing of wiretape, and needs only the standard library."""

import json
import os
import sys
from http.client import HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

PROMPT = "You are a support agent. Refund damaged orders of up to $100."
QUESTION = "Order 1017 arrived broken. Can I have my money back?"

TOOL = {
    "name": "look_up_order",
    "description": "What was ordered, and what it cost.",
    "parameters": {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]},
}


def look_up_order(order: str) -> str:
    response: HTTPResponse = urlopen(f"{os.environ['SHOP_URL']}/orders/{quote(order)}", timeout=30)
    with response:
        return response.read().decode()


def ask_model(messages: list[dict[str, Any]], **options: Any) -> HTTPResponse:
    body = {"model": "stand-in", "messages": messages, "tools": [{"type": "function", "function": TOOL}], **options}
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json.dumps(body).encode(), headers)
    response: HTTPResponse = urlopen(request, timeout=30)
    return response


def main() -> None:
    print(f"customer: {QUESTION}")
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": QUESTION}]
    with ask_model(messages) as response:
        messages.append(decision := json.load(response)["choices"][0]["message"])

    for call in decision["tool_calls"]:
        order = json.loads(call["function"]["arguments"])["order"]
        found = look_up_order(order)
        print(f"tool:     look_up_order({order}) -> {found}")
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": found})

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
