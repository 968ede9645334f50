"""Model downloads, from a hub of the test's own on loopback."""

import hashlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from keyclips import KeyclipsError
from keyclips.models import hub
from tests.support.programs import descendants, eventually

COMMIT = "c" * 40
WEIGHTS = random.Random(0).randbytes(25_000_000)
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """Where each request for the weights began. The first goes silent half way."""
    starts, over = [], threading.Event()
    entry = {"type": "file", "path": "model.onnx", "size": len(WEIGHTS), "oid": "0" * 40}

    class Hub(BaseHTTPRequestHandler):
        def reply(self, status, length):
            self.send_response(status)
            for name, value in {"Content-Length": length, "ETag": SHA256}.items():
                self.send_header(name, value)
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()

        def do_HEAD(self):
            self.reply(200, len(WEIGHTS))

        def do_GET(self):
            if self.path.startswith("/api/"):
                about = {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": "model.onnx"}]}
                body = json.dumps([entry] if "/tree/" in self.path else about).encode()
                self.reply(200, len(body))
                self.wfile.write(body)
                return
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0]))
            self.reply(206 if starts[-1] else 200, len(WEIGHTS) - starts[-1])
            with suppress(OSError):
                self.wfile.write(WEIGHTS[starts[-1] : None if starts[1:] else 15_000_000])
            if not starts[1:]:
                over.wait(60)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        yield starts
        over.set()
        server.shutdown()


def test_a_killed_download_resumes_is_checked_and_leaves_nothing_behind(starts, tmp_path):
    blobs = tmp_path / "models--a--b" / "blobs"
    with ThreadPoolExecutor() as pool:
        first = pool.submit(hub.fetch, "a/b", files=["model.onnx"])
        eventually(
            lambda: (
                any(file.stat().st_size >= 10 << 20 for file in blobs.glob("*"))
                or (first.done() and first.result())
            )
        )
        for process in descendants("keyclips-model downloader"):
            process.kill()
        assert isinstance(first.exception(), KeyclipsError)
    (partial,) = blobs.iterdir()
    kept = partial.read_bytes()
    (blobs / f"{SHA256}.1a2b3c4d.incomplete").write_bytes(b"from the hub client")

    partial.write_bytes(bytes(len(kept)))
    with pytest.raises(KeyclipsError, match="damaged"):
        hub.fetch("a/b", files=["model.onnx"])
    assert list(blobs.iterdir()) == []

    partial.write_bytes(kept)
    assert (hub.fetch("a/b", files=["model.onnx"]) / "model.onnx").read_bytes() == WEIGHTS
    assert starts == [0, len(kept), len(kept)] and kept and list(blobs.iterdir()) == []
