"""What happens in a healthy system. Each event alters the conditions around a minute."""

import numpy as np

from tests.systems.conditions import letters
from tests.systems.system import between


def steady(rng, conditions, state, minute):
    pass


def morning_ramp(rng, conditions, state, minute):
    """Traffic starts from its low of the night."""
    low, length = 1 / between(rng, 2, 8), rng.uniform(10, 50)
    conditions.demand *= np.interp(conditions.minutes, [minute + 5 - length, minute + 5], [low, 1.2])


def nightly_job(rng, conditions, state, minute):
    """In a worker that is otherwise idle, and often with some load on a service."""
    during = conditions.since(minute, rng.integers(3, 30))
    use = np.where(during, rng.uniform(0.5, 1), 0.02)
    conditions.workers.append(("worker", f"worker-{letters(rng, 9)}-{letters(rng, 5)}", conditions.minutes >= 0, use))
    for pod in state.pods if rng.random() < 0.6 else ():
        pod.hog[during] += rng.uniform(0.1, 0.3) * (1 - state.service.load)
        pod.memory[during] *= rng.uniform(1, 1.3)


def finished_job(rng, conditions, state, minute):
    length = rng.integers(6, 25)
    name = f"report-{29_000_000 + minute}-{letters(rng, 5)}"
    conditions.workers.append(("report", name, conditions.since(minute - length, length), 0 * conditions.minutes + 0.7))


def rolling_deploy(rng, conditions, state, minute):
    state.replica_set, gap = letters(rng, 9), rng.integers(0, 3)
    first = minute + rng.integers(-3, 3)
    for number, old in enumerate([pod for pod in state.pods if pod.alive[first]]):
        _warm_up(rng, conditions, state, first + number * gap)
        old.alive[first + number * gap + 1 :] = False
    if rng.random() < 0.6:
        conditions.changes.append((first, state.service.name, "deployment", f"Deploy {state.service.name}"))


def autoscaling(rng, conditions, state, minute):
    if rng.random() < 0.5:
        for _ in range(rng.integers(1, 4)):
            _warm_up(rng, conditions, state, minute + rng.integers(0, 3))
    else:
        for _ in range(rng.integers(1, 2 * len(state.pods) + 1)):
            state.add_pod().alive[minute + rng.integers(0, 3) :] = False


def sampling_change(rng, conditions, state, minute):
    conditions.sampling[minute:] = rng.choice([0.05, 0.2, 4])


def stray_failure(rng, conditions, state, minute):
    requests = conditions.system.requests_to(state.service)
    state.strays[minute + rng.integers(0, 3)] += min(rng.uniform(1, 2) / requests, 0.5)


def long_polls(rng, conditions, state, minute):
    """They have always been there. Each waits until there is news, or half a minute."""
    conditions.states[conditions.system.entrance.name].long_polls[:] = between(rng, 0.01, 0.4)


def late_telemetry(rng, conditions, state, minute):
    state.reports[-rng.integers(2, 6) :] = False


def brief_pause(rng, conditions, state, minute):
    state.pods[0].slowness[minute + rng.integers(0, 3)] *= between(rng, 2, 8)


HARMLESS = {
    each.__name__: each
    for each in (
        steady,
        morning_ramp,
        nightly_job,
        finished_job,
        rolling_deploy,
        autoscaling,
        sampling_change,
        stray_failure,
        long_polls,
        late_telemetry,
        brief_pause,
    )
}


def happen(rng, conditions, event, minute):
    HARMLESS[event](rng, conditions, rng.choice(list(conditions.states.values())), minute)


def differ_from_the_baseline(rng, conditions):
    """Since a baseline that is days old, some services have become slower or less reliable for good."""
    for state in conditions.states.values():
        if rng.random() < 0.12:
            state.wander *= between(rng, 1.3, 2)
            state.delayed[:], state.delay_ms[:] = 1, state.service.work_ms * between(rng, 0.3, 5)
        elif rng.random() < 0.03:
            state.failing[:] = between(rng, 0.005, 0.3)


def _warm_up(rng, conditions, state, minute):
    """A new process compiles its code and fills its caches."""
    pod, age = state.add_pod(minute), np.maximum(conditions.minutes - minute, 0)
    cold = np.exp(-age / rng.uniform(0.5, 1.2))
    pod.slowness *= 1 + cold * between(rng, 0.5, 4)
    pod.hog += cold * rng.uniform(0.1, 0.4)
    pod.memory *= 1 - 0.5 * np.exp(-age / 5)
