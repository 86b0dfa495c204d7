"""A loopback server that speaks OpenAI's and Anthropic's protocols, and replies as scripted.

    with ScriptedServer(lambda call: "Answer: 7") as server:
        cli("run", "some-model", "starter", "--base-url", server.url)

A script takes a `Call` and returns text, a `Say`, a `Fail`, a `Raw` or a `Break`. It runs on the
connection's own thread, so it may block.
"""

import json
import socket
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Call:
    path: str
    headers: dict
    """By lower-case name."""
    body: dict
    attempt: int = 0
    """How many times the same prompt came before, with the same seed."""

    @property
    def prompt(self):
        """The last message, or the text to complete."""
        return (
            self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]
        )


@dataclass
class Say:
    content: str | None
    finish: str | None = "stop"
    fields: dict = field(default_factory=dict)
    """More of the message, such as `reasoning`."""
    top_logprobs: dict | None = None
    """Of the first token. They are sent only when asked for."""


@dataclass
class Fail:
    status: int
    message: str = "Scripted failure."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: bytes | dict


Break = Enum("Break", "HANG HALF CLOSE")


class ScriptedServer:
    def __init__(self, script, port=0, tls=None):
        """`tls` is an `SSLContext`."""
        self.script = script if callable(script) else lambda call: script
        self.calls = []
        self.in_flight = self.most_in_flight = 0
        self._seen, self._lock, self._closed = Counter(), threading.Lock(), threading.Event()
        self._connections = set()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        """Die as a killed server does: open connections break, and new ones are refused."""
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _answer(self, call):
        same = repr([call.body.get(name) for name in ("messages", "prompt", "seed")])
        with self._lock:
            call.attempt = self._seen[same]
            self._seen[same] += 1
            self.calls.append(call)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return self.script(call)
        finally:
            with self._lock:
                self.in_flight -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner._connections.add(self.connection)
        with suppress(ConnectionError):  # A paused run hangs up.
            super().handle()
        self.server.owner._connections.discard(self.connection)

    def do_CONNECT(self):
        """As a proxy, it answers plain requests itself, and opens no tunnel."""
        self.server.owner.calls.append(Call(self.path, self._headers(), {}))
        self._send(407, b"")

    def do_POST(self):
        owner = self.server.owner
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return
        call = Call(self.path, self._headers(), json.loads(body))
        known = urlsplit(self.path).path in (
            "/v1/chat/completions",
            "/v1/completions",
            "/v1/messages",
        )
        match reply := owner._answer(call) if known else Fail(404, "Not Found"):
            case Break():
                self.close_connection = True
                if reply is Break.HANG:
                    owner._closed.wait()
                elif reply is Break.HALF:
                    self._send(200, _completion(call, Say("Answer: 1234567890")), share=0.5)
            case Fail():
                self._send(reply.status, {"error": {"message": reply.message}}, reply.headers)
            case Raw():
                self._send(200, reply.body)
            case _:
                shape = _message if self.path == "/v1/messages" else _completion
                self._send(200, shape(call, reply if isinstance(reply, Say) else Say(reply)))

    def _headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _send(self, status, body, headers=None, share=1):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {})
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.wfile.write(
            f"HTTP/1.1 {status} Scripted\r\n{head}\r\n".encode() + data[: int(len(data) * share)]
        )


def _tokens(call, say):
    """A word stands for a token."""
    return len(str(call.prompt).split()), len((say.content or "").split())


def _completion(call, say):
    logprobs = None
    if call.body.get("logprobs") and say.top_logprobs:
        top = [{"token": token, "logprob": p} for token, p in say.top_logprobs.items()]
        logprobs = {"content": [top[0] | {"top_logprobs": top}]}
    message = {"role": "assistant", "content": say.content} | say.fields
    choice = {"index": 0, "message": message, "finish_reason": say.finish, "logprobs": logprobs}
    read, written = _tokens(call, say)
    usage = {"prompt_tokens": read, "completion_tokens": written}
    return {"object": "chat.completion", "choices": [choice], "usage": usage}


def _message(call, say):
    read, written = _tokens(call, say)
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": say.content}],
        "stop_reason": "max_tokens" if say.finish == "length" else "end_turn",
        "usage": {"input_tokens": read, "output_tokens": written},
    }
