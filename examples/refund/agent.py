"""A refund agent on the openai SDK. It exits with 1 if the customer did not get their money back."""

import json
import os
import sys
from urllib.parse import quote
from urllib.request import urlopen

from openai import OpenAI

PROMPT = "You are a support agent. Refund damaged orders of up to $100."
QUESTION = "Order 1017 arrived broken. Can I have my money back?"

verified: set[str] = set()
refunded: set[str] = set()


def look_up_order(order: str) -> object:
    with urlopen(f"{os.environ['SHOP_URL']}/orders/{quote(order)}", timeout=30) as response:
        return json.load(response)


def verify_customer(order: str) -> object:
    verified.add(order)
    return {"verified": True}


def issue_refund(order: str) -> object:
    if order not in verified:
        return {"error": "the customer is not verified"}
    refunded.add(order)
    return {"refunded": True}


TOOLS = {tool.__name__: tool for tool in (look_up_order, verify_customer, issue_refund)}
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}


def main() -> int:
    client = OpenAI()
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": QUESTION}]
    while True:
        answer = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=tools).choices[0].message
        if not answer.tool_calls:
            print(answer.content)
            return 0 if refunded else 1
        messages.append(answer.model_dump(exclude_none=True))
        for call in answer.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


if __name__ == "__main__":
    sys.exit(main())
