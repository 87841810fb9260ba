"""Bounds what requests may hold while they wait, so that the rest are refused at once."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

# What a request counts for however small it is, which bounds the number of open connections too.
MIN_BYTES = 128 << 10
# Of what is free, the part that a tenant may hold and still be let in. So some is always left for the others.
SHARE = 1 / 3
WARNING_SECONDS = 60
# Takes a request's size so far, in bytes.
Reserve = Callable[[int], None]


class Budget:
    def __init__(self, name: str, size: int) -> None:
        self._name, self._free, self._lock = name, size, threading.Lock()
        self._held: Counter[str] = Counter()
        self._quiet_until: dict[str, float] = {}

    @contextmanager
    def claim(self, tenant: str) -> Iterator[Reserve]:
        """A request that is in may grow beyond the share, so that one which has been read is seldom turned away."""
        self._take(tenant, held := MIN_BYTES, SHARE)

        def reserve(size: int) -> None:
            nonlocal held
            if size > held:
                self._take(tenant, size - held, 1)
                held = size

        try:
            yield reserve
        finally:
            with self._lock:
                self._held[tenant] -= held
                self._free += held

    def _take(self, tenant: str, size: int, share: float) -> None:
        with self._lock:
            if self._held[tenant] + size <= self._free * share:
                self._held[tenant] += size
                self._free -= size
                return
        if time.monotonic() >= self._quiet_until.get(tenant, 0):
            self._quiet_until[tenant] = time.monotonic() + WARNING_SECONDS
            logging.getLogger(__name__).warning("Too much is waiting: some %s for %s must retry.", self._name, tenant)
        # Not 429, after which Alertmanager and older OpenTelemetry SDKs give up.
        raise HTTPException(503, "too much is waiting to be stored; try again")
