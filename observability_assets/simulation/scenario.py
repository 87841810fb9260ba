"""What happens to the simulated shop: one fault, and some deploys that have nothing to do with it."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from observability_assets.simulation import shop
from resources.config.clock import HOUR, MINUTE, Window, floor

Seconds = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.int64]

REASONS = ("change", "cpu", "memory", "disk", "network", "application_error", "process_down", "traffic", "dependency")
LENGTH = timedelta(minutes=75)
DEPLOYS = 3
_POD_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


@dataclass(frozen=True)
class Fault:
    service: str
    reason: str
    # Seconds into the simulation.
    at: float
    replicas: tuple[int, ...]


@dataclass(frozen=True)
class Scenario:
    seed: int
    start: datetime
    fault: Fault
    # When each redeployed service gets new pods.
    deploys: dict[str, float]

    @property
    def window(self) -> Window:
        """What an alert would ask about: the last five minutes."""
        return Window(self.start + LENGTH - 5 * MINUTE, self.start + LENGTH)

    def hit(self, reason: str, service: str, replica: Numbers, time: Seconds) -> Flags:
        fault = self.fault
        return (
            np.isin(replica, fault.replicas)
            & (time >= fault.at)
            & (fault.reason == reason and fault.service == service)
        )

    def pods(self, service: str, replica: Numbers, time: Seconds) -> NDArray[np.str_]:
        names = [[self._pod(service, release, number) for number in range(shop.REPLICAS)] for release in range(2)]
        return np.asarray(np.array(names)[(time >= self.deploys.get(service, np.inf)).astype(int), replica])

    def nodes(self, service: str, replica: Numbers) -> NDArray[np.str_]:
        return np.asarray(np.array(shop.NODES)[(shop.SERVICES.index(service) + replica) % len(shop.NODES)])

    def _pod(self, service: str, release: int, number: int) -> str:
        template = random.Random(f"{self.seed} {service} {release}").choices(_POD_LETTERS, k=9)
        own = random.Random(f"{self.seed} {service} {release} {number}").choices(_POD_LETTERS, k=5)
        return f"{service}-{''.join(template)}-{''.join(own)}"


def scenario_for(seed: int, before: datetime) -> Scenario:
    """Successive seeds go through the reasons in turn. Where and when the fault strikes is random."""
    draw = random.Random(seed)
    reason = REASONS[seed % len(REASONS)]
    candidates = {
        "traffic": [shop.ENTRANCE],
        "dependency": [operation.service for operation in shop.OPERATIONS if operation.outside],
    }
    service = draw.choice(candidates.get(reason, shop.SERVICES[1:]))
    everywhere = reason in ("change", "application_error", "traffic", "dependency")
    replicas = tuple(range(shop.REPLICAS)) if everywhere else (draw.randrange(shop.REPLICAS),)
    length = LENGTH.total_seconds()
    others = draw.sample([other for other in shop.SERVICES if other != service], DEPLOYS)
    # One deploy falls just before the fault, to tempt a ranker that trusts timing.
    times = [length - draw.uniform(260, 400), *(draw.uniform(600, length - 600) for _ in others[1:])]
    fault = Fault(service, reason, length - draw.uniform(190, 250), replicas)
    deploys = dict(zip(others, times, strict=True)) | ({service: fault.at} if reason == "change" else {})
    return Scenario(seed, floor(before, HOUR) - 2 * HOUR, fault, deploys)
