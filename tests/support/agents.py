"""Stand-in agents that write a run without a socket, in any provider's form, and know what their threads are."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from support.runs import write_run

URLS = {
    "chat": "v1/chat/completions",
    "responses": "v1/responses",
    "anthropic": "v1/messages",
    "gemini": "v1/models/m:generateContent",
    "converse": "model/m/converse",
    "ollama": "api/chat",
}
MARK = {"cache_control": {"type": "ephemeral"}}


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict


class User(NamedTuple):
    text: str
    image: str = ""


class Said(NamedTuple):
    text: str = ""
    calls: tuple = ()
    reasoning: str = ""


class Results(NamedTuple):
    pairs: tuple
    """Each is a call and its output."""


def _chat(turn):
    match turn:
        case User(text, ""):
            return [{"role": "user", "content": text}]
        case User(text, image):
            shown = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}
            return [{"role": "user", "content": [{"type": "text", "text": text}, shown]}]
        case Said(text, calls, reasoning):
            made = [{"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments)}} for c in calls]
            return [{"role": "assistant", "content": text, "reasoning_content": reasoning, "tool_calls": made}]
    return [{"role": "tool", "tool_call_id": call.id, "content": output} for call, output in turn.pairs]


def _ollama(turn):
    match turn:
        case User(text, image):
            return [{"role": "user", "content": text, "images": [image] if image else []}]
        case Said(text, calls, reasoning):
            made = [{"function": {"name": call.name, "arguments": call.arguments}} for call in calls]
            return [{"role": "assistant", "content": text, "thinking": reasoning, "tool_calls": made}]
    return [{"role": "tool", "content": output} for _, output in turn.pairs]


def _responses(turn):
    match turn:
        case User(text, image):
            shown = [{"type": "input_image", "image_url": f"data:image/png;base64,{image}"}] if image else []
            return [{"role": "user", "content": [{"type": "input_text", "text": text}, *shown]}]
        case Said(text, calls, reasoning):
            items = (
                [{"type": "reasoning", "summary": [{"type": "summary_text", "text": reasoning}]}] if reasoning else []
            )
            items += [{"role": "assistant", "content": [{"type": "output_text", "text": text}]}] if text else []
            made = ({"call_id": c.id, "name": c.name, "arguments": json.dumps(c.arguments)} for c in calls)
            return items + [{"type": "function_call"} | each for each in made]
    return [{"type": "function_call_output", "call_id": call.id, "output": output} for call, output in turn.pairs]


def _anthropic(turn):
    match turn:
        case User(text, ""):
            return [{"role": "user", "content": text}]
        case User(text, image):
            shown = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}}
            return [{"role": "user", "content": [{"type": "text", "text": text}, shown]}]
        case Said(text, calls, reasoning):
            blocks = [{"type": "thinking", "thinking": reasoning}] if reasoning else []
            blocks += [{"type": "text", "text": text}] if text else []
            blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
            return [{"role": "assistant", "content": blocks}]
    blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": output} for call, output in turn.pairs]
    return [{"role": "user", "content": blocks}]


def _gemini(turn):
    match turn:
        case User(text, image):
            shown = [{"inlineData": {"mimeType": "image/png", "data": image}}] if image else []
            return [{"role": "user", "parts": [{"text": text}, *shown]}]
        case Said(text, calls, reasoning):
            parts = [{"text": reasoning, "thought": True}] if reasoning else []
            parts += [{"text": text}] if text else []
            parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls]
            return [{"role": "model", "parts": parts}]
    parts = [{"functionResponse": {"name": call.name, "response": output}} for call, output in turn.pairs]
    return [{"role": "user", "parts": parts}]


def _converse(turn):
    match turn:
        case User(text, image):
            shown = [{"image": {"format": "png", "source": {"bytes": image}}}] if image else []
            return [{"role": "user", "content": [{"text": text}, *shown]}]
        case Said(text, calls, reasoning):
            blocks = [{"reasoningContent": {"reasoningText": {"text": reasoning}}}] if reasoning else []
            blocks += [{"text": text}] if text else []
            blocks += [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in calls]
            return [{"role": "assistant", "content": blocks}]
    blocks = [{"toolResult": {"toolUseId": call.id, "content": [{"text": output}]}} for call, output in turn.pairs]
    return [{"role": "user", "content": blocks}]


_SPELL = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "converse": _converse,
    "ollama": _ollama,
}


def request_of(dialect, system, tools, turns):
    """Anthropic's and Bedrock's have a cache mark on the last message, which makes a list of a string."""
    listed = [item for turn in turns for item in _SPELL[dialect](turn)]
    named = [{"name": name} for name in tools]
    match dialect:
        case "anthropic":
            blocks = listed[-1]["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            listed[-1]["content"] = [*blocks[:-1], blocks[-1] | MARK]
            return {"model": "m", "system": system, "messages": listed, "tools": named}
        case "converse":
            listed[-1]["content"].append({"cachePoint": {"type": "default"}})
            specs = [{"toolSpec": tool} for tool in named]
            return {"system": [{"text": system}], "messages": listed, "toolConfig": {"tools": specs}}
        case "responses":
            return {"model": "m", "instructions": system, "input": listed, "tools": named}
        case "gemini":
            about = {"systemInstruction": {"parts": [{"text": system}]}, "tools": [{"functionDeclarations": named}]}
            return about | {"contents": listed}
    tools = [{"type": "function", "function": tool} for tool in named]
    return {"model": "m", "messages": [{"role": "system", "content": system}, *listed], "tools": tools}


def answer_of(dialect, said, number):
    first, *_ = items = _SPELL[dialect](said)
    return {
        "chat": {"choices": [{"message": first, "finish_reason": "stop"}]},
        "responses": {"id": f"resp_{number}", "object": "response", "status": "completed", "output": items},
        "anthropic": first | {"type": "message", "stop_reason": "end_turn"},
        "gemini": {"candidates": [{"content": first, "finishReason": "STOP"}]},
        "converse": {"output": {"message": first}, "stopReason": "end_turn"},
        "ollama": {"model": "m", "done": True, "message": first},
    }[dialect]


@dataclass
class Script:
    """The exchanges of a run. Make agents with `agent`, let them talk, and then `write` it."""

    dialect: str
    ids: str = "call"
    """What the ids of tool calls begin with."""
    exchanges: list = field(default_factory=list)

    def agent(self, task, system="You are a careful engineer.", tools=("read", "task"), sends=list):
        """`sends` makes the turns that are sent out of those that the agent remembers."""
        return Agent(self, system, tools, [User(task)], sends)

    def add(self, request, answer, status=200):
        self.exchanges.append((request, answer, {"url": f"https://a.test/{URLS[self.dialect]}", "status": status}))
        return len(self.exchanges)

    def write(self, store, name="r", policy=None):
        return write_run(store, name, self.exchanges, policy)


@dataclass
class Agent:
    script: Script
    system: str
    tools: tuple
    turns: list
    sends: object
    steps: list = field(default_factory=list)

    def ask(self, text="", *calls, reasoning=""):
        """Make one model call, which answers with the text and the calls. A call is a name and its arguments."""
        number = len(self.script.exchanges) + 1
        said = Said(
            text, tuple(Call(f"{self.script.ids}_{number}_{n}", *call) for n, call in enumerate(calls)), reasoning
        )
        self.steps.append(self.script.add(self.request(), answer_of(self.script.dialect, said, number)))
        self.turns.append(said)
        return number

    def fail(self):
        self.steps.append(self.script.add(self.request(), {"error": {"message": "slow down"}}, 429))
        return self.steps[-1]

    def tell(self, *outputs):
        """Give the results of the latest answer's calls."""
        self.turns.append(Results(tuple(zip(self.turns[-1].calls, outputs, strict=True))))

    def work(self, *names):
        for name in names:
            self.ask("", ("read", {"path": name}))
            self.tell(f"The text of {name} is here.")

    def request(self):
        return request_of(self.script.dialect, self.system, self.tools, self.sends(self.turns))
