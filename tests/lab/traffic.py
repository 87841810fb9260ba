"""Customers, who arrive at random and do not wait for each other."""

import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx

CUSTOMERS = ["acme", "globex", "hooli", "initech", "soylent", "stark", "umbrella", "wonka"]
ORDER_SHARE = 0.4
POPULAR_PRODUCTS = 30


class Reply(NamedTuple):
    method: str
    status: int


class Traffic:
    def __init__(self, client):
        self._client = client
        self.writes_decimal_commas = set()
        self.replies = []

    def visit(self):
        customer, product = random.choice(CUSTOMERS), random.randint(1, POPULAR_PRODUCTS)
        headers = {"X-Customer": customer}
        with suppress(httpx.TransportError):
            if random.random() < ORDER_SHARE:
                reply = self._client.post("/orders", headers=headers, json=self._order(customer, product))
            else:
                reply = self._client.get(f"/products/{product}", headers=headers)
            self.replies.append(Reply(reply.request.method, reply.status_code))

    def _order(self, customer, product):
        quantity = random.randint(1, 3)
        written = f"{quantity},0" if customer in self.writes_decimal_commas else str(quantity)
        return {"product_id": product, "quantity": written, "idempotency_key": str(uuid.uuid4())}


@contextmanager
def customers(address, requests_per_second):
    closed = threading.Event()
    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=10) as client:
        traffic = Traffic(client)
        with ThreadPoolExecutor(64) as pool:

            def arrive():
                while not closed.wait(random.expovariate(requests_per_second)):
                    pool.submit(traffic.visit)

            arrivals = pool.submit(arrive)
            try:
                yield traffic
            finally:
                closed.set()
                arrivals.result()
