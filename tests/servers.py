"""Chat servers on loopback: a real llama-server, and a scripted one for faults."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

LLAMA = Path(os.environ.get("PREFMAP_LLAMA_DIR", Path.home() / ".cache" / "prefmap-llama"))
LLAMA_KEY = "key-of-the-test-server"
LLAMA_WINDOW = 1536


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The URL of SmolLM2-135M-Instruct under llama.cpp. It wants LLAMA_KEY."""
    program, weights = LLAMA / "env" / "bin" / "llama-server", LLAMA / "smollm2.gguf"
    if not (program.exists() and weights.exists()):
        pytest.skip("llama-server is not installed: run .ci/install-llama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", LLAMA_KEY, "--threads", "1", "--parallel", "2"]
    command += ["--ctx-size", str(2 * LLAMA_WINDOW)]
    log = tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not _is_healthy(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False


@dataclass
class Raw:
    """A reply other than a plain completion. Status 0 hangs up without a word."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(text, finish_reason="stop", **choice):
    message = {"role": "assistant", "content": text}
    return Raw(body={"choices": [{"message": message, "finish_reason": finish_reason, **choice}]})


def shown(body):
    """The data in a question that prefmap put to a judge, or None in any other request."""
    found = re.search(r"```json\n(.*?)\n```", body["messages"][-1]["content"], re.DOTALL)
    return found and json.loads(found[1])


class ScriptedServer(ThreadingHTTPServer):
    """Set `script` to a function from a request's body to the reply's text, or to a Raw."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda body: "OK"
        self.bodies, self.headers = [], []
        self.route = "/v1/chat/completions"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(dict(self.headers))
        reply = self.server.script(body) if self.path == self.server.route else Raw(404)
        reply = completion(reply) if isinstance(reply, str) else reply
        if not reply.status:
            return
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):  # The client may have given up.
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(content), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted_server(monkeypatch):
    monkeypatch.setattr("prefmap.models.remote.endpoint.FIRST_WAIT", 0.002)
    with serving_a_script() as server:
        yield server


@contextmanager
def serving_a_script():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
