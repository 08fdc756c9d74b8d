"""An MCP server on the official SDK: `mcp_server.py stdio`, or `mcp_server.py http|sse DESCRIPTOR` of a listener.

It notes its start and each tool call in `server.log`, in the current folder.
"""

import asyncio
import os
import socket
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("shop", log_level="ERROR")
later = set()


class Size(BaseModel):
    size: str


def note(text):
    with open("server.log", "a") as log:
        print(text, file=log)


@server.tool()
def add(a: int, b: int) -> str:
    note(f"add {a} {b}")
    return str(a + b)


@server.tool()
async def count(to: int, ctx: Context) -> str:
    for done in range(1, to + 1):
        await ctx.report_progress(done, to)
        await anyio.sleep(0.01)
    return f"counted to {to}"


@server.tool()
async def restock(ctx: Context) -> str:
    """Tells of a change after it has answered, so that the news is no part of the call."""

    async def tell():
        await anyio.sleep(0.1)
        await (ctx.notify_tools_changed() if ctx.protocol_version >= "2026" else ctx.session.send_tool_list_changed())

    later.add(asyncio.create_task(tell()))
    return "restocked"


@server.tool()
async def order(ctx: Context) -> str:
    return f"ordered {(await ctx.elicit('Which size?', Size)).data.size}"


@server.tool()
def crash() -> str:
    os._exit(7)


note("started")
if sys.argv[1] == "stdio":
    server.run()
else:
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(sys.argv[2]))])
