"""Another company's API, which sends us no telemetry."""

import random
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Charges(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(random.uniform(0.02, 0.06))
        self.send_response(503 if self.server.outage.is_set() else 201)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def payment_provider(address):
    """Yields an event. The API answers 503 while it is set."""
    with ThreadingHTTPServer(address, Charges) as server:
        server.outage = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.outage
        finally:
            server.shutdown()
