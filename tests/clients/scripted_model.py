"""A model API that plays a script, in the four streaming dialects that the agents speak.

Run as `scripted_model.py FOLDER` in a new network namespace: it brings loopback up, prints its port and serves until
its stdin closes. A request that offers tools takes the next move from FOLDER/moves.json, and is appended to
FOLDER/requests.jsonl. A move is {"say": text} or {"call": tool, "with": arguments}, with "tokens" to fill the context.
One with "after" is held back until some request has matched that pattern.
"""

import fcntl
import json
import re
import secrets
import socket
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
HOLD_SECONDS = 60


def fresh(kind):
    return f"{kind}_{secrets.token_hex(8)}"


def messages_events(move, tokens):
    if "call" in move:
        block = {"type": "tool_use", "id": fresh("toolu"), "name": move["call"], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(move["with"])}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": move["say"]}, "end_turn"
    head = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        ("message_start", {"message": head | {"usage": {"input_tokens": tokens, "output_tokens": 0}}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 9}}),
        ("message_stop", {}),
    ]


def responses_events(move, tokens):
    if "namespace" in move:
        item = {"type": "function_call", "call_id": fresh("call"), "name": move["call"], "namespace": move["namespace"]}
        item["arguments"] = json.dumps(move["with"])
    elif "call" in move:
        item = {"type": "custom_tool_call", "call_id": fresh("call"), "name": move["call"], "input": move["with"]}
    else:
        text = {"type": "output_text", "text": move["say"]}
        item = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": [text]}
    response = {"id": fresh("resp")}
    usage = {"input_tokens": tokens, "output_tokens": 9, "total_tokens": tokens + 9}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": response | {"usage": usage, "output": [item]}}),
    ]


def chat_events(move, tokens):
    if "call" in move:
        function = {"name": move["call"], "arguments": json.dumps(move["with"])}
        call = {"index": 0, "id": fresh("call"), "type": "function", "function": function}
        choice = {"delta": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    else:
        choice = {"delta": {"role": "assistant", "content": move["say"]}, "finish_reason": "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
    return [(None, {"id": fresh("chat"), "choices": [{"index": 0, **choice}], "usage": usage})]


def gemini_events(move, tokens):
    part = {"functionCall": {"name": move["call"], "args": move["with"]}} if "call" in move else {"text": move["say"]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 9, "totalTokenCount": tokens + 9}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [(None, {"responseId": fresh("resp"), "candidates": [candidate], "usageMetadata": usage})]


DIALECTS = {
    "messages": messages_events,
    "responses": responses_events,
    "completions": chat_events,
    "streamGenerateContent": gemini_events,
}


class Model(BaseHTTPRequestHandler):
    logged = threading.Condition()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        dialect = DIALECTS.get(self.path.partition("?")[0].rpartition("/")[2].rpartition(":")[2])
        if not dialect:
            self.send_error(404)
            return
        move = self.next_move(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, data in dialect(move, move.get("tokens", 50)):
            frame = (
                f"event: {name}\ndata: {json.dumps({'type': name, **data})}" if name else f"data: {json.dumps(data)}"
            )
            self.wfile.write(f"{frame}\n\n".encode())

    def next_move(self, request):
        kinds = {item.get("type") for item in request.get("input", [])}
        if not request.get("tools") and "additional_tools" not in kinds:
            return {"say": "A title or a summary."}
        folder = Path(sys.argv[1])
        log = folder / "requests.jsonl"
        with self.logged:
            with log.open("a") as file:
                file.write(json.dumps(request, ensure_ascii=False) + "\n")
            move, *rest = json.loads((folder / "moves.json").read_text()) or [{"say": "Nothing more."}]
            (folder / "moves.json").write_text(json.dumps(rest))
            self.logged.notify_all()
            self.logged.wait_for(lambda: re.search(move.get("after", ""), log.read_text()), HOLD_SECONDS)
        return move

    def log_message(self, *_):
        pass


def main():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
