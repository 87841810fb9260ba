"""A scripted OpenAI-compatible server, and a small incident to ask it about."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question
from resources.lake.home import open_home
from resources.lake.tenant import Tenant
from tests.telemetry import at, prepare_for_ranking, series, window

KEY = "the-models-own-key"
HANG, DRIP = object(), object()
QUESTION = Question(comparison_of(window(30, 34)))


@dataclass
class Script:
    """`play(body)` gives a text, a dict to send as JSON, a list of tool calls, a status and body, HANG or DRIP."""

    play: object = None
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    prompt_tokens: int = 100
    busy: int = 0
    busiest: int = 0

    def plays(self, *steps):
        """In turn, and the last for ever. A step may be a function of the request."""
        left = list(steps)

        def play(body):
            step = left.pop(0) if len(left) > 1 else left[0]
            return step(body) if callable(step) else step

        self.play = play

    def completion(self, step):
        calls = [
            {"id": f"call{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(step if isinstance(step, list) else [])
        ]
        text = json.dumps(step) if isinstance(step, dict) else None if calls else step
        choice = {"message": {"role": "assistant", "content": text, "tool_calls": calls}, "finish_reason": "stop"}
        return json.dumps(
            {"choices": [choice], "usage": {"prompt_tokens": self.prompt_tokens, "completion_tokens": 20}}
        )


@contextmanager
def scripted():
    script, lock, closing = Script(), threading.Lock(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                script.requests.append(body)
                script.headers.append(self.headers)
                script.busy += 1
                script.busiest = max(script.busiest, script.busy)
            step = script.play(body)
            with lock:
                script.busy -= 1
            with suppress(OSError):
                self._send(step)

        def _send(self, step):
            if step is HANG:
                closing.wait()
                return
            status, text, *more = (
                step if isinstance(step, tuple) else (200, "" if step is DRIP else script.completion(step))
            )
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **dict(*more)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())
            while step is DRIP and not closing.is_set():
                self.wfile.write(b" ")
                time.sleep(0.05)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield script, f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            closing.set()
            server.shutdown()


def with_settings(tenant, toml):
    tenant.home.settings_file.write_text(toml)
    return Tenant(tenant.name, open_home(), tenant.db)


def rows_in(body):
    """The evidence that a request shows: id, component, time and text."""
    lines = (line for message in body["messages"][1:] for line in message["content"].splitlines())
    return [json.loads(line) for line in lines if line.startswith('["')]


def ids(body, component, *words):
    return [row[0] for row in rows_in(body) if row[1] == component and any(word in row[3] for word in words)]


def blames(name, *words, **overrides):
    """Cites the rows on the component that hold any of the words."""

    def claim(body):
        evidence = ids(body, name, *words or ["cpu"])
        return {"component": name, "reason": "cpu", "onset": at(31).isoformat(), "evidence": evidence, **overrides}

    return claim


def agent_of(body):
    rules = body["messages"][0]["content"]
    if "specialist in " in rules:
        return rules.split("specialist in ")[1].split(".")[0]
    return "reconciler" if "Specialists disagree" in rules else "one prompt"


def busy_database(tenant, rival=12, **tables):
    """The CPU of db, which web calls, soars at minute 31. That of mail, which is apart, rises to `rival`.

    Above 50, mail slows down too. At 130 it ranks close behind.
    """
    highs = [("db", "cpu", 90), ("db", "latency_ms", 800), ("mail", "cpu", rival), ("web", "latency_ms", 900)]
    metrics = [row for name, metric, high in highs for row in series(name, metric, [4] * 31 + [high] * 9)]
    metrics += series("mail", "latency_ms", [4] * 31 + [800] * 9) if rival > 50 else []
    catalogue = [{"name": "web", "kind": "service", "calls": "db"}, {"name": "db", "kind": "service", "team": "data"}]
    prepare_for_ranking(tenant, metrics=metrics, catalogue=catalogue, **tables)
