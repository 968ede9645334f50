"""An OpenAI-compatible server on loopback, whose replies a test writes."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


def parts(request, kind):
    return [part for part in request["messages"][0]["content"] if part["type"] == kind]


def completion(text, finish="stop", prompt_tokens=None):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": finish,
    }
    usage = prompt_tokens and {"prompt_tokens": prompt_tokens}
    return 200, {"choices": [choice], "usage": usage}


def refusal(status=400, **fields):
    return status, {"error": {"message": "refused", **fields}}


@contextmanager
def serving(respond):
    """Yields its URL, without /v1, and the requests so far. `respond` gives a status and a body.
    As LM Studio does, it answers any other path with status 200 and an error."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            models = {"data": [{"id": "text-embedding-small"}, {"id": "vision"}]}
            self.reply("/v1/models", lambda: (200, models))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply("/v1/chat/completions", lambda: requests.append(request) or respond(request))

        def reply(self, path, make):
            status, body = make() if self.path == path else (200, {"error": "Unexpected endpoint"})
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
