"""Tells Prometheus how many tasks are waiting: celery_exporter.py HOST PORT."""

import os
import sys
from contextlib import suppress

from prometheus_client import start_http_server
from prometheus_client.core import CollectorRegistry, GaugeMetricFamily
from redis import Redis, RedisError

broker = Redis.from_url(os.environ["BROKER_URL"], socket_timeout=1)


class Queues:
    def collect(self):
        lengths = GaugeMetricFamily("celery_queue_length", "Tasks that are waiting", labels=["queue_name"])
        with suppress(RedisError):
            lengths.add_metric(["receipts"], broker.llen("receipts"))
        yield lengths


registry = CollectorRegistry()
registry.register(Queues())
_, thread = start_http_server(int(sys.argv[2]), sys.argv[1], registry)
thread.join()
