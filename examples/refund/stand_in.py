"""A shop, and a model that forgets to verify the customer the first time. Run it with a port, or it picks one."""

import json
import secrets
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

decisions = count()


def reply_to(messages: list[dict]) -> dict:
    called = [call["function"]["name"] for message in messages for call in message.get("tool_calls", ())]
    if "issue_refund" in called:
        failed = "error" in messages[-1]["content"]
        return {"content": "Sorry, I could not refund order 1017." if failed else "Order 1017 is refunded."}
    if not called:
        tool = "look_up_order"
    else:
        tool = "issue_refund" if "verify_customer" in called or next(decisions) == 0 else "verify_customer"
    function = {"name": tool, "arguments": json.dumps({"order": "1017"})}
    return {"tool_calls": [{"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": function}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({"order": "1017", "item": "teapot", "total": 42})

    def do_POST(self) -> None:
        request = json.loads(body := self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": None} | reply_to(request["messages"])
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": len(json.dumps(message)) // 4}
        about = {"id": f"chatcmpl-{secrets.token_hex(8)}", "object": "chat.completion", "model": request["model"]}
        self.answer(about | {"choices": [choice], "usage": usage})

    def answer(self, value: object) -> None:
        data = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
