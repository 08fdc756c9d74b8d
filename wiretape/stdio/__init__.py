"""`wiretape mcp`: an MCP server's stdin and stdout, carried through a tap as HTTP calls.

    client -> front -> tap -> back -> server

Each call is then a step like any other, and the tap alone decides whether the server is needed. Both ends live
in one process, on threads: pipes cannot be polled on Windows.
"""
