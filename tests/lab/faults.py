"""The faults: how each is caused and undone, and what the right answer is."""

import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import psycopg

from tests.lab.deployment import GOOD_VERSION, POOL_SIZE
from tests.lab.network import HOSTS

BAD_VERSION = "2.4.1"
BAD_CUSTOMER = "initech"


@dataclass(frozen=True)
class Fault:
    name: str
    summary: str
    cause: Callable  # (deployment, traffic) -> a context manager, within which the fault lasts
    service: str | None
    scope: dict[str, str] = field(default_factory=dict)

    def is_named_by(self, answer):
        if self.service is None:
            return answer["verdict"] == "no_anomaly"
        if answer["verdict"] != "cause_found":
            return False
        first = answer["causes"][0]
        return (first["service"], first.get("scope", {})) == (self.service, self.scope)


@contextmanager
def nothing(deployment, traffic):
    yield


@contextmanager
def lock_products(deployment, traffic):
    with psycopg.connect(deployment.database_url) as migration:
        migration.execute("LOCK TABLE products IN ACCESS EXCLUSIVE MODE")
        yield


@contextmanager
def stop_redis(deployment, traffic):
    redis = deployment.programs["redis"]
    redis.stop()
    yield
    redis.start()
    redis.wait_until_ready()


@contextmanager
def stall_downloads(deployment, traffic):
    with ExitStack() as downloads:
        for _ in range(POOL_SIZE):
            client = downloads.enter_context(socket.create_connection(deployment.at["nginx"]))
            client.sendall(b"GET /feed.csv HTTP/1.0\r\n\r\n")
        yield


@contextmanager
def fail_payments(deployment, traffic):
    deployment.payment_outage.set()
    yield
    deployment.payment_outage.clear()


@contextmanager
def deploy_bad_version(deployment, traffic):
    deployment.deploy_checkout("checkout-2", BAD_VERSION)
    yield
    deployment.deploy_checkout("checkout-2", GOOD_VERSION)


@contextmanager
def send_bad_input(deployment, traffic):
    traffic.writes_decimal_commas.add(BAD_CUSTOMER)
    yield
    traffic.writes_decimal_commas.clear()


@contextmanager
def freeze_mailer(deployment, traffic):
    mailer = deployment.programs["mailer-1"].process
    mailer.send_signal(signal.SIGSTOP)
    yield
    mailer.send_signal(signal.SIGCONT)


HEALTHY = Fault("healthy", "Nothing is wrong.", nothing, None)
FAULTS = [
    HEALTHY,
    Fault("failing-api", "The payment provider answers 503.", fail_payments, HOSTS["payments"]),
    Fault("locked-table", "A migration locks PostgreSQL's products table.", lock_products, HOSTS["postgres"]),
    Fault(
        "bad-input",
        f"The customer {BAD_CUSTOMER} sends quantities that checkout cannot parse.",
        send_bad_input,
        "checkout",
        {"customer.id": BAD_CUSTOMER},
    ),
    Fault("exhausted-pool", "Stalled downloads hold all of catalog's connections.", stall_downloads, "catalog"),
    Fault(
        "bad-version",
        f"One of checkout's two replicas gets version {BAD_VERSION}, which fails on bulk orders.",
        deploy_bad_version,
        "checkout",
        {"service.version": BAD_VERSION},
    ),
    Fault("stalled-consumer", "The mailer freezes, and its queue grows.", freeze_mailer, "mailer"),
    Fault("stopped-redis", "Redis is shut down.", stop_redis, HOSTS["redis"]),
]
