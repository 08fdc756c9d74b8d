"""An agent on LangGraph: a model and its tools in a loop."""

import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from local_tools import INSTRUCTIONS, TOOLS

model = ChatOpenAI(model="stand-in", streaming=True).bind_tools(TOOLS)
graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode(TOOLS))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
state = graph.compile().invoke({"messages": [("system", INSTRUCTIONS), ("user", sys.argv[1])]}, {"recursion_limit": 60})
print(state["messages"][-1].content)
