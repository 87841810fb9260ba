"""The pool of connections to PostgreSQL."""

import os

from prometheus_client import Gauge
from psycopg_pool import ConnectionPool

pool = ConnectionPool(
    os.environ["DATABASE_URL"],
    min_size=2,
    max_size=int(os.environ["DATABASE_POOL_SIZE"]),
    timeout=2,
    kwargs={"options": "-c statement_timeout=2s"},
    open=True,
)


def _in_use():
    stats = pool.get_stats()
    return stats["pool_size"] - stats["pool_available"]


Gauge("db_pool_connections_in_use", "Connections taken from the pool").set_function(_in_use)
Gauge("db_pool_requests_waiting", "Requests that wait for one").set_function(
    lambda: pool.get_stats()["requests_waiting"]
)
