"""The state of a simulated system, minute by minute. Faults and harmless events alter it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

LETTERS = list("bcdfghjklmnpqrstvwxz2456789")
# A queue's wait has no bound, but a server turns requests away before that.
MAX_LOAD = 0.97


@dataclass
class Pod:
    name: str
    node: str
    alive: np.ndarray
    # The share of its CPU that something other than requests takes.
    hog: np.ndarray
    slowness: np.ndarray
    # As a share of its limit.
    memory: np.ndarray
    restarts: np.ndarray


class State:
    """One service's."""

    def __init__(self, rng, system, service, demand):
        self.rng, self.system, self.service, self.demand = rng, system, service, demand
        minutes = len(demand)
        self.delay_ms, self.delayed, self.failing, self.wire_ms, self.long_polls = np.zeros((5, minutes))
        # The share that fail by chance. They are counted one by one, as a sample would make a burst of each.
        self.strays = np.full(minutes, service.failure_share, float)
        self.reports, self.answers = np.ones((2, minutes), bool)
        self.wander = np.exp(system.noise * drifting(rng, minutes))
        self.pods = []
        # The same in every period that is simulated.
        own = np.random.default_rng(list(f"{service.name} {service.work_ms}".encode()))
        self.usual_memory, self.replica_set = own.uniform(0.15, 0.6), letters(own, 9)
        for _ in range(service.pods):
            self.add_pod(rng=own)

    def add_pod(self, since=0, rng=None):
        rng, minutes = rng or self.rng, len(self.demand)
        name, node = f"{self.service.name}-{self.replica_set}-{letters(rng, 5)}", str(rng.choice(self.system.nodes))
        hog, restarts = np.zeros((2, minutes))
        memory = self.usual_memory * (1 + 0.02 * drifting(self.rng, minutes))
        self.pods.append(Pod(name, node, np.arange(minutes) >= since, hog, np.ones(minutes), memory, restarts))
        return self.pods[-1]

    @cached_property
    def alive(self):
        return np.array([pod.alive for pod in self.pods])

    @cached_property
    def load(self):
        """For each pod and minute."""
        by_requests = self.service.load * self.demand * self.service.pods / np.maximum(self.alive.sum(axis=0), 1)
        return by_requests * self.wander + np.array([pod.hog for pod in self.pods])

    @cached_property
    def slowness(self):
        """Time in a queue grows as one over the share of the CPU that is idle."""
        queueing = (1 - self.service.load) / (1 - np.minimum(self.load, MAX_LOAD))
        return queueing * self.wander * np.array([pod.slowness for pod in self.pods])


class Conditions:
    def __init__(self, rng, system, minutes):
        self.system, self.minutes = system, np.arange(minutes)
        # Traffic beside the usual, and the share of the traces that is kept beside the usual.
        self.demand, self.sampling = np.exp(0.04 * drifting(rng, minutes)), np.ones(minutes)
        self.states = {name: State(rng, system, each, self.demand) for name, each in system.services.items()}
        self.node_hogs = {node: np.zeros(minutes) for node in system.nodes}
        # Pods that serve no requests, as their workload, their name, their minutes, and their CPU in each.
        self.workers = []
        self.changes = []

    def since(self, minute, length=np.inf):
        return (self.minutes >= minute) & (self.minutes < minute + length)


def drifting(rng, length):
    """Noise of unit spread, in which each minute is much like the one before."""
    weights = 0.7 ** np.arange(12)
    return np.convolve(rng.normal(size=length + 11), weights, "valid") / np.linalg.norm(weights)


def letters(rng, count):
    return "".join(rng.choice(LETTERS, count))
