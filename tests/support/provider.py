"""A provider on loopback that says exactly what a test tells it to.

It speaks HTTP/1.1 with and without TLS on one port. It also takes CONNECT and then answers as whatever
host was asked for, so that a tap which has it as its upstream proxy can record real host names.
"""

import json
import os
import socket
import ssl
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from wiretape_replay.tap.authority import Authority

AUTHORITY = Authority.create(timedelta(days=2))


@dataclass
class Call:
    """One request, and the means to answer it."""

    method: str
    target: str
    headers: list
    body: bytes
    sock: socket.socket = field(repr=False)
    tunnel: str = ""

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), None)

    def json(self):
        return json.loads(self.body)

    def send(self, data):
        self.sock.sendall(data)

    def head(self, status=200, headers=()):
        lines = [f"HTTP/1.1 {status} Fine", *(f"{name}: {value}" for name, value in headers), "", ""]
        self.send("\r\n".join(lines).encode("latin-1"))

    def reply(self, body=b"", status=200, headers=()):
        """`body` is bytes, or a value to send as JSON."""
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), [("Content-Type", "application/json"), *headers]
        self.head(status, [*headers, ("Content-Length", len(body))])
        if self.method != "HEAD":
            self.send(body)

    def stream(self, chunks, headers=(("Content-Type", "text/event-stream"),), gap=0.0, end=True, status=200):
        self.head(status, [*headers, ("Transfer-Encoding", "chunked")])
        for chunk in chunks:
            self.chunk(chunk)
            time.sleep(gap)
        if end:
            self.send(b"0\r\n\r\n")

    def chunk(self, data):
        self.send(b"%x\r\n%b\r\n" % (len(data), data))

    def close(self):
        raise ConnectionAbortedError

    def reset(self):
        time.sleep(0.05)
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def wait_for_hang_up(self):
        self.sock.recv(1)
        self.close()


def nonce():
    return os.urandom(4).hex()


def sse(value, event=None):
    data = value if isinstance(value, str) else json.dumps(value)
    return ((f"event: {event}\n" if event else "") + f"data: {data}\n\n").encode()


def openai_events(words):
    base = {"id": f"chatcmpl-{nonce()}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    deltas = [({"content": word}, None) for word in words] + [({}, "stop")]
    choices = [{"index": 0, "delta": delta, "finish_reason": reason} for delta, reason in deltas]
    return [*(sse(base | {"choices": [choice]}) for choice in choices), sse("[DONE]")]


def anthropic_message(content):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content, "usage": usage}


def anthropic_events(words):
    events = [
        {"type": "message_start", "message": anthropic_message([])},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": w}} for w in words),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    return [sse(event, event["type"]) for event in events]


def model(call, words=None):
    """Answers as OpenAI or Anthropic would, and never twice the same. Anything else gets an echo."""
    words = words or ["answer ", nonce(), " done"]
    path = call.target.partition("?")[0]
    if path.endswith("/chat/completions"):
        if call.json().get("stream"):
            return call.stream(openai_events(words), gap=0.002)
        message = {"role": "assistant", "content": "".join(words)}
        return call.reply({"id": "c", "model": "m", "choices": [{"index": 0, "message": message}]})
    if path.endswith("/messages"):
        if call.json().get("stream"):
            return call.stream(anthropic_events(words), gap=0.002)
        return call.reply(anthropic_message([{"type": "text", "text": "".join(words)}]))
    return call.reply({"path": path, "size": len(call.body), "nonce": nonce()})


class Provider:
    def __init__(self):
        self.answer = model
        self.calls = []
        self.connects = []
        self.connections = 0
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.port = self._listener.getsockname()[1]
        self.http = f"http://127.0.0.1:{self.port}"
        self.https = f"https://localhost:{self.port}"
        self.also_on(self._listener)

    def also_on(self, listener):
        listener.listen(2048)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def stop(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                sock, _ = listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections += 1
                threading.Thread(target=self._serve, args=(sock,), daemon=True).start()

    def _serve(self, sock, tunnel=""):
        with suppress(OSError, ValueError), sock:
            if sock.recv(1, socket.MSG_PEEK) == b"\x16":
                host = tunnel.rpartition(":")[0] or "localhost"
                sock = AUTHORITY.server_context(host, ("http/1.1",)).wrap_socket(sock, server_side=True)
            with sock, sock.makefile("rb") as reader:
                while line := reader.readline():
                    call = _read_call(line, reader, sock, tunnel)
                    if call.method == "CONNECT":
                        self.connects.append(call)
                        call.head()
                        return self._serve(sock.dup(), call.target)
                    self.calls.append(call)
                    self.answer(call)
                    if call.header("connection") == "close":
                        break
        return None


def _read_call(line, reader, sock, tunnel):
    method, target, _ = line.decode("latin-1").split(" ")
    lines = iter(lambda: reader.readline().rstrip(b"\r\n"), b"")
    headers = [tuple(part.strip() for part in field.decode("latin-1").split(":", 1)) for field in lines]
    call = Call(method, target, headers, b"", sock, tunnel)
    if call.header("transfer-encoding") == "chunked":
        parts = []
        while size := int(reader.readline(), 16):
            parts.append(reader.read(size + 2)[:-2])
        while reader.readline().strip():
            pass
        call.body = b"".join(parts)
    else:
        call.body = reader.read(int(call.header("content-length") or 0))
    return call


def trusting_provider():
    return ssl.create_default_context(cadata=AUTHORITY.certificate_pem.decode())
