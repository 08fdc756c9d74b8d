"""A model that has the agent read notes.txt with its own tool, and then repeats what the tool said."""

import json
import re

from support.provider import nonce, sse

HOST = "model.test"
_WORKING_FOLDER = re.compile(rb"(?:<cwd>|Workspace Directories:\*\*\\n  - )(/[^<\\]+)")


def answer(call):
    if call.header("host") != HOST:
        call.reply({"error": "only the model is here"}, 404)
    elif call.method == "GET":
        call.reply({"models": []})
    elif call.target.endswith("/responses"):
        _responses(call)
    elif call.target.endswith(":generateContent"):  # Gemini CLI asks a small model which model to use.
        call.reply(_candidate({"text": json.dumps({"complexity_reasoning": "One file.", "complexity_score": 10})}))
    else:
        _gemini(call)


def _read_notes(call):
    """By its whole path, as real models do. Elsewhere that works only if replay puts today's folder in."""
    return f"cat {_WORKING_FOLDER.search(call.body)[1].decode()}/notes.txt"


def _conclusion(tool_output):
    """The nonce is there so that only a recording can say this a second time."""
    found = re.search(r"door code is (\d+)", json.dumps(tool_output))
    return f"The code is {found[1] if found else 'unknown'}, says answer {nonce()}."


def _responses(call):
    request = call.json()
    outputs = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    if outputs:
        content = [{"type": "output_text", "text": _conclusion(outputs), "annotations": []}]
        item = {"type": "message", "id": f"msg_{nonce()}", "role": "assistant", "content": content}
    else:
        has_shell = any(tool.get("name") == "exec_command" for tool in request["tools"])
        name, arguments = ("exec_command", {"cmd": _read_notes(call)}) if has_shell else ("read_notes", {})
        item = {"type": "function_call", "id": f"fc_{nonce()}", "call_id": f"call_{nonce()}", "name": name}
        item["arguments"] = json.dumps(arguments)
    item["status"] = "completed"
    response = {"id": f"resp_{nonce()}", "object": "response", "model": request["model"], "output": [item]}
    if not request.get("stream"):
        call.reply(response)
        return
    events = [
        {"type": "response.created", "response": response | {"output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
    call.stream(sse(event, event["type"]) for event in events)


def _gemini(call):
    parts = [part for turn in call.json()["contents"] for part in turn["parts"]]
    if outputs := [part["functionResponse"] for part in parts if "functionResponse" in part]:
        part = {"text": _conclusion(outputs)}
    else:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": _read_notes(call)}}}
    call.stream([sse(_candidate(part))])


def _candidate(part):
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}
