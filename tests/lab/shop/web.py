"""What every web service of the shop has: logging, a health check, metrics, and the customer on its spans."""

import logging
import signal
import sys

from flask import Flask, request
from opentelemetry import trace
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

CUSTOMER_HEADER = "X-Customer"


def create_app(name):
    logging.basicConfig(level=logging.INFO)
    logging.getLogger().setLevel(logging.INFO)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    # A normal exit sends the last spans.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    app = Flask(name)
    app.add_url_rule("/healthz", "healthz", lambda: "ok")
    app.add_url_rule("/metrics", "metrics", lambda: (generate_latest(), {"Content-Type": CONTENT_TYPE_LATEST}))

    @app.before_request
    def name_the_customer():
        if CUSTOMER_HEADER in request.headers:
            trace.get_current_span().set_attribute("customer.id", customer())

    return app


def customer():
    return request.headers[CUSTOMER_HEADER]
