"""A Messages API on loopback that records requests and answers from a script."""

import json
import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

type Json = dict[str, Any]

ADDRESS = ("127.0.0.1", 8787)
URL = "http://{}:{}".format(*ADDRESS)
OVERLOADED = 529


@dataclass(frozen=True)
class Call:
    """The model asks for a tool."""

    tool: str
    input: Json


@dataclass(frozen=True)
class Reply:
    """The model's answer: its calls, or else "ok"."""

    calls: Sequence[Call] = ()
    usage: Json = field(default_factory=dict)
    status: int = HTTPStatus.OK


# A reply that is dear enough for the audit to flag whatever caused it.
DEAR = Reply(usage={"cache_creation_input_tokens": 100_000, "output_tokens": 20_000})


def calling(tool: str, **arguments: Any) -> Reply:
    """A reply with one call."""
    return Reply([Call(tool, arguments)])


class MockApi(ThreadingHTTPServer):
    """Requests that carry tools get the script's replies in order. All others get "ok"."""

    def __init__(self) -> None:
        super().__init__(ADDRESS, _Handler)
        self.requests: list[Json] = []
        self._script: Iterator[Reply] = iter(())
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def start_over(self, script: Sequence[Reply]) -> None:
        """Forgets the requests so far, and takes a new script."""
        self.requests = []
        self._script = iter(script)

    def reply_to(self, request: Json) -> Reply:
        """Records the request, and picks its answer."""
        self.requests.append(request)
        if not request.get("tools"):
            return Reply()
        return next(self._script, Reply())


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def log_message(self, *_: Any) -> None:
        """Keeps the access log out of the replay's output."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path or "messages" not in request:
            # The client asks only about a text that it thinks too long. One token a word will do.
            self._send_json(HTTPStatus.OK, {"input_tokens": len(json.dumps(request).split())})
            return
        reply = self.server.reply_to(request)
        if reply.status != HTTPStatus.OK:
            error = {"type": "overloaded_error", "message": "Overloaded"}
            self._send_json(reply.status, {"type": "error", "error": error})
            return
        events = _events(reply, request["model"])
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self._send(HTTPStatus.OK, "text/event-stream", stream)

    def _send_json(self, status: int, body: Json) -> None:
        self._send(status, "application/json", json.dumps(body))

    def _send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


def _events(reply: Reply, model: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1} | reply.usage
    message = {"id": _new_id("msg"), "role": "assistant", "model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    for index, (block, delta) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _blocks(reply: Reply) -> Iterator[tuple[Json, Json]]:
    """Each block as it starts, with the delta that fills it."""
    if not reply.calls:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": "ok"}
    for call in reply.calls:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": call.tool, "input": {}}
        yield block, {"type": "input_json_delta", "partial_json": json.dumps(call.input)}


def _new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex[:24]}"
