"""An openai-agents agent with one tool. As many do, it tells the model the date and where it is."""

import sys
from datetime import date
from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
def read_notes() -> str:
    """Reads the notes in the working folder."""
    return Path("notes.txt").read_text()


instructions = f"You answer from the user's notes. Today is {date.today()}. The notes are in {Path.cwd()}."
agent = Agent(name="reader", model="stand-in", instructions=instructions, tools=[read_notes])
print(Runner.run_sync(agent, sys.argv[1]).final_output)
