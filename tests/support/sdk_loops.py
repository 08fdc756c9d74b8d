"""One tool loop on each real SDK. Each gives the tool calls that it ran and then the model's last words."""

import json

import anthropic
import boto3
import botocore.config
import openai
from google import genai

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = ("count", "verify")


def openai_chat(url, question, streamed):
    client, ran = openai.OpenAI(api_key="dummy", base_url=f"{url}/v1"), []
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]
    messages = [{"role": "user", "content": question}]
    while True:
        if streamed:
            with client.chat.completions.stream(model="m", messages=messages, tools=tools) as stream:
                answer = stream.get_final_completion().choices[0].message
        else:
            answer = client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
        if not answer.tool_calls:
            return [*ran, answer.content]
        messages.append(answer.model_dump(exclude_none=True))
        for call in answer.tool_calls:
            ran.append((call.function.name, json.loads(call.function.arguments)))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(ran[-1])})


def openai_responses(url, question, streamed):
    """The streamed one leaves the conversation with the provider."""
    client, ran = openai.OpenAI(api_key="dummy", base_url=f"{url}/v1"), []
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS]
    items, earlier = [{"role": "user", "content": question}], {}
    while True:
        if streamed:
            with client.responses.stream(model="m", input=items, tools=tools, **earlier) as stream:
                answer = stream.get_final_response()
            items, earlier = [], {"previous_response_id": answer.id}
        else:
            answer = client.responses.create(model="m", input=items, tools=tools)
            items += answer.output
        if not (calls := [item for item in answer.output if item.type == "function_call"]):
            return [*ran, answer.output_text]
        for call in calls:
            ran.append((call.name, json.loads(call.arguments)))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": str(ran[-1])})


def anthropic_messages(url, question, streamed):
    client, ran = anthropic.Anthropic(api_key="dummy", base_url=url), []
    asked = {"model": "m", "max_tokens": 99, "tools": [{"name": name, "input_schema": SCHEMA} for name in TOOLS]}
    messages = [{"role": "user", "content": [{"type": "text", "text": question}]}]
    while True:
        marked = [message["content"][-1] for message in messages[::-2][:2]]
        for block in marked:
            block["cache_control"] = {"type": "ephemeral"}
        if streamed:
            with client.messages.stream(messages=messages, **asked) as stream:
                answer = stream.get_final_message()
        else:
            answer = client.messages.create(messages=messages, **asked)
        for block in marked:
            del block["cache_control"]
        if not (calls := [block for block in answer.content if block.type == "tool_use"]):
            return [*ran, answer.content[0].text]
        ran += [(call.name, call.input) for call in calls]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": str(call.input)} for call in calls]
        messages += [{"role": "assistant", "content": answer.content}, {"role": "user", "content": results}]


def gemini(url, question, streamed):
    options, ran = {"base_url": url, "retry_options": {"attempts": 2, "initial_delay": 0.01, "jitter": 0.01}}, []
    tools = [{"function_declarations": [{"name": name, "parameters": SCHEMA} for name in TOOLS]}]
    with genai.Client(api_key="dummy", vertexai=False, http_options=options) as client:
        chat, message = client.chats.create(model="m", config={"tools": tools}), question
        while True:
            chunks = list(chat.send_message_stream(message)) if streamed else [chat.send_message(message)]
            if not (calls := [call for chunk in chunks for call in chunk.function_calls or ()]):
                return [*ran, "".join(chunk.text or "" for chunk in chunks)]
            ran += [(call.name, call.args) for call in calls]
            message = [genai.types.Part.from_function_response(name=call.name, response=call.args) for call in calls]


def bedrock(url, question, streamed):
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
    config, ran = botocore.config.Config(proxies={}), []
    client = boto3.client("bedrock-runtime", endpoint_url=url, config=config, **keys)
    tools = {"tools": [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in TOOLS]}
    messages = [{"role": "user", "content": [{"text": question}]}]
    while True:
        if streamed:
            content = _blocks(client.converse_stream(modelId="m", messages=messages, toolConfig=tools)["stream"])
        else:
            content = client.converse(modelId="m", messages=messages, toolConfig=tools)["output"]["message"]["content"]
        if not (calls := [block["toolUse"] for block in content if "toolUse" in block]):
            return [*ran, content[0]["text"]]
        ran += [(call["name"], call["input"]) for call in calls]
        results = [
            {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"json": call["input"]}]}} for call in calls
        ]
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


def _blocks(events):
    starts, texts = {}, {}
    for event in events:
        if start := event.get("contentBlockStart"):
            starts[start["contentBlockIndex"]] = start["start"]["toolUse"]
        elif delta := event.get("contentBlockDelta"):
            piece = delta["delta"].get("text") or delta["delta"]["toolUse"]["input"]
            texts[delta["contentBlockIndex"]] = texts.get(delta["contentBlockIndex"], "") + piece
    return [
        {"toolUse": starts[index] | {"input": json.loads(text)}} if index in starts else {"text": text}
        for index, text in texts.items()
    ]


LOOPS = [
    (loop, streamed)
    for loop in (openai_chat, openai_responses, anthropic_messages, gemini, bedrock)
    for streamed in (False, True)
]
