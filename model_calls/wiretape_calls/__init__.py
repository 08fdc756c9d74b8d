"""Model calls and tool calls, read out of steps by their shape. A view: the bytes remain the record."""
