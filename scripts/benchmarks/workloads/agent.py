"""A synthetic coding agent. Each request resends the conversation, and each answer ends in a tool call."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from uuid import UUID

from benchmarks.calls import Call
from benchmarks.workloads.forms import Anthropic, Block, Input, OpenAI, Reply, made_up_id
from benchmarks.workloads.text import Endless, prose, source

RULES = "--mask date --mask uuid --mask path --ignore $.metadata.trace_id"
"""What a replay needs to answer the agent on another day."""

_TOOLS = ("read", "write", "edit", "bash", "grep", "glob", "list", "fetch", "search", "plan", "task", "ask")
_SCREENSHOT_BYTES = 150_000
_SCREENSHOTS_KEPT = 3


@dataclass(frozen=True)
class Agent:
    """One session of the agent, which `calls` plays.

    The model's answers depend only on the form and the numbers of steps and threads. The date, the folder and the
    UUIDs show only in what the agent sends, so `a_day_later` asks for the same answers with other bytes.
    """

    folder: Path
    form: type[OpenAI | Anthropic] = OpenAI
    steps: int = 200
    threads: int = 1
    """Conversations that share the system prompt and take turns."""
    screenshots: bool = False
    """Each tool result is a screenshot, and all but the latest few are dropped. Only in Anthropic's form."""
    date: str = "2026-04-12"
    manner: str = "careful"
    """A word of the system prompt."""
    noisy: bool = False
    """Each tool result also holds a duration, a fresh id and the time."""

    def a_day_later(self, folder: Path) -> "Agent":
        return replace(self, folder=folder, date=str(datetime.fromisoformat(self.date).date() + timedelta(days=1)))

    def calls(self) -> Iterator[Call]:
        """They are made one at a time, since together they can be gigabytes."""
        random, today = Random(0), Random(self.date)
        code, words = Endless(source()), Endless(prose())
        form = self.form(self._system_prompt(words), [_tool(name, words) for name in _TOOLS])
        inputs = [[Input(f"Task {thread + 1}: {words.read(600)}")] for thread in range(self.threads)]
        histories: list[list[bytes]] = [[] for _ in inputs]
        for step in range(self.steps):
            given, history = inputs[step % self.threads], histories[step % self.threads]
            if self.screenshots and (old := len(given) - 1 - _SCREENSHOTS_KEPT) > 0:
                given[old] = Input(f"{given[old].text} [screenshot dropped]", given[old].call_id)
                history[2 * old] = form.input(given[old], newest=False)
            reply = self._reply(random, code, words)
            messages = [*history, form.input(given[-1], newest=True)]
            yield form.call(messages, today.randbytes(8).hex(), reply, random, step)
            history += [form.input(given[-1], newest=False), form.reply(reply)]
            given.append(self._result(reply, random, today, code, words))

    def _system_prompt(self, words: Endless) -> str:
        return (
            f"You are a {self.manner} coding agent. {words.read(9000)}\n\n"
            f"Today is {self.date}. The user is dana.reyes@example.com. The working folder is {self.folder}.\n\n"
            f"{words.read(1000)}"
        )

    def _reply(self, random: Random, code: Endless, words: Endless) -> Reply:
        path = f"src/module_{random.randrange(30)}.py"
        tool = "screenshot" if self.screenshots else random.choices(["read", "edit", "bash", "fetch"], [9, 3, 4, 4])[0]
        match tool:
            case "edit":
                arguments = {"path": path, "old": code.read(200), "new": code.read(300)}
            case "bash":
                arguments = {"command": f"pytest -q {path}"}
            case "screenshot":
                arguments = {"click": f"{random.randrange(1280)},{random.randrange(800)}"}
            case _:
                arguments = {"path": path}
        return Reply(words.read(random.randint(40, 300)), made_up_id(random, "call"), tool, arguments)

    def _result(self, reply: Reply, random: Random, today: Random, code: Endless, words: Endless) -> Input:
        match reply.tool:
            case "read":
                text = code.read(random.randint(800, 3600))
            case "edit":
                text = f"Updated {self.folder}/{reply.arguments['path']}:\n{reply.arguments['new']}"
            case "bash":
                job = UUID(bytes=today.randbytes(16), version=4)
                text = f"job {job} started on {self.date}\nrootdir: {self.folder}\n{code.read(900)}\n1 test failed"
            case "fetch":
                text = words.read(random.randint(800, 3000))
            case _:
                png = b"\x89PNG\r\n\x1a\n" + random.randbytes(_SCREENSHOT_BYTES)
                return Input(f"Clicked at {reply.arguments['click']}.", reply.call_id, b64encode(png).decode())
        if self.noisy:
            clock = f"{self.date}T{datetime.now(UTC):%H:%M}:{today.randrange(60):02}.{today.randrange(1000):03}"
            text = f"[{clock}] run_{today.randbytes(6).hex()}\n{text}\nfinished in {today.uniform(0.01, 3):.2f}s"
        return Input(text, reply.call_id)


def _tool(name: str, words: Endless) -> Block:
    properties = {field: {"type": "string", "description": words.read(80)} for field in ("path", "old", "new")}
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    return {"name": name, "description": words.read(550), "parameters": schema}
