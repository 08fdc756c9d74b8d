"""Exchanges for `write_run` in which an agent resends a great deal."""

import base64
from random import Random

ANTHROPIC = {"url": "https://api.anthropic.com/v1/messages"}
MARK = {"cache_control": {"type": "ephemeral"}}


def words(random, count):
    return " ".join(f"w{random.randrange(5000)}" for _ in range(count))


def interleaved(threads, turns):
    """Conversations that take turns. Their system prompt tells the time, and their tools have one id."""
    random, exchanges = Random(0), []
    instructions = words(random, 600)
    histories = [[{"role": "user", "content": f"Task {number}: {words(random, 60)}"}] for number in range(threads)]
    for step in range(threads * turns):
        history = histories[step % threads]
        call = {"id": "call_0", "function": {"name": f"tool_{step}", "arguments": "{}"}}
        said = {"role": "assistant", "content": words(random, 20), "tool_calls": [call]}
        system = {"role": "system", "content": f"It is {step} o'clock. {instructions}"}
        request = {"model": "m", "messages": [system, *history], "metadata": {"trace": random.random()}}
        exchanges.append((request, {"choices": [{"message": said}]}, {"url": "https://api.test/v1/chat/completions"}))
        history += [said, {"role": "tool", "tool_call_id": "call_0", "content": words(random, 200)}]
    return exchanges


def with_screenshots(turns, size):
    """A conversation with a moving cache mark that keeps its last three screenshots, and those in base64."""
    random, exchanges, said = Random(0), [], []
    images = [base64.b64encode(random.randbytes(size)).decode() for _ in range(turns)]
    for step in range(turns):
        messages = [{"role": "user", "content": "Buy a hat."}]
        for earlier in range(step):
            image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": images[earlier]}}
            shown = image if earlier >= step - 3 else {"type": "text", "text": "(dropped)"}
            block = {"type": "tool_result", "tool_use_id": f"t{earlier}", "content": [shown]}
            messages += [said[earlier], {"role": "user", "content": [block | MARK if earlier == step - 1 else block]}]
        call = {"type": "tool_use", "id": f"t{step}", "name": "click", "input": {"x": step}}
        said.append({"role": "assistant", "content": [call]})
        answer = said[-1] | {"type": "message", "stop_reason": "tool_use"}
        exchanges.append(({"model": "m", "max_tokens": 9, "messages": messages}, answer, ANTHROPIC))
    return exchanges, images[:-1]
