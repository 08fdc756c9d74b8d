"""An agent on openai-agents."""

import sys

from agents import Agent, Runner, function_tool
from local_tools import INSTRUCTIONS, TOOLS

agent = Agent(name="mender", model="stand-in", instructions=INSTRUCTIONS, tools=list(map(function_tool, TOOLS)))
print(Runner.run_sync(agent, sys.argv[1], max_turns=30).final_output)
