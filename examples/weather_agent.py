"""A tool-using agent on the openai SDK. Nothing in it knows of wiretape."""

import json
import os
import sys

from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
PROMPT = "You help travellers pack. Check the forecast first, then answer in two sentences."
MAX_TURNS = 6

FORECASTS = {"bergen": "9 C, rain all day", "lisbon": "24 C, clear", "oulu": "-12 C, snow"}

TOOL: ChatCompletionFunctionToolParam = {
    "type": "function",
    "function": {
        "name": "forecast",
        "description": "Tomorrow's weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}


def forecast(city: str) -> str:
    return FORECASTS.get(city.lower(), "no forecast for that city")


def answer(question: str) -> str:
    client = OpenAI()
    messages: list[ChatCompletionMessageParam] = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": question},
    ]
    for _ in range(MAX_TURNS):
        message = client.chat.completions.create(model=MODEL, messages=messages, tools=[TOOL]).choices[0].message
        calls = [call for call in message.tool_calls or () if call.type == "function"]
        if not calls:
            return message.content or ""
        messages.append(message.to_dict())  # type: ignore[arg-type]
        for call in calls:
            city = json.loads(call.function.arguments)["city"]
            found = forecast(city)
            print(f"forecast({city}): {found}")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": found})
    sys.exit(f"no answer after {MAX_TURNS} turns")


if __name__ == "__main__":
    print(answer(" ".join(sys.argv[1:]) or "What should I pack for Bergen?"))
