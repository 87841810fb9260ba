"""Faults. Each alters the conditions from a minute on, and returns the service or node to blame."""

import numpy as np

from tests.systems.system import between

# Fewer could not be told from chance.
MIN_REQUESTS = 12


def slow(rng, conditions, state, during):
    state.delayed[during], state.delay_ms[during] = 1, _noticeable_ms(rng, conditions, state)


def slow_tail(rng, conditions, state, during):
    state.delayed[during] = _share(rng, conditions, state, during, 0.02, 0.4)
    state.delay_ms[during] = 5 * _noticeable_ms(rng, conditions, state)


def failing(rng, conditions, state, during):
    state.failing[during] = _share(rng, conditions, state, during, 0.02, 1)


def network(rng, conditions, state, during):
    state.wire_ms[during] = _noticeable_ms(rng, conditions, state)


def cpu(rng, conditions, state, during):
    for pod in _some_pods(rng, state):
        pod.hog[during] = rng.uniform(0.9, 1) - state.service.load


def memory(rng, conditions, state, during):
    """Collecting garbage takes ever more time as it fills."""
    filled = np.minimum(during.cumsum() / rng.uniform(1, 3), 1)
    for pod in _some_pods(rng, state):
        pod.memory += filled * (0.97 - state.usual_memory)
        pod.hog += filled * rng.uniform(0.1, 0.3)
        pod.slowness *= 1 + filled * between(rng, 3, 20)


def down(rng, conditions, state, during):
    state.answers[during] = state.reports[during] = False


def busy_node(rng, conditions, state, during):
    node = state.pods[0].node
    on_it = [(each, pod) for each in conditions.states.values() for pod in each.pods if pod.node == node]
    if not conditions.system.habits.resources or len({each for each, _ in on_it}) < 2:
        return slow(rng, conditions, state, during)
    conditions.node_hogs[node][during] = 1
    for _, pod in on_it:
        pod.slowness[during] *= between(rng, 3, 10)
    return node


def surge(rng, conditions, state, during):
    """More than the busiest service can take."""
    system = conditions.system
    busiest = max(each.load for each in system.services.values() if each.share >= 0.2)
    if busiest < 0.15:
        return failing(rng, conditions, state, during)
    conditions.demand[during] = rng.uniform(0.95, 1.3) / busiest
    return system.entrance.name


FAULTS = {each.__name__: each for each in (slow, slow_tail, failing, network, cpu, memory, down, busy_node, surge)}


def strike(rng, conditions, fault, minute, length=np.inf):
    during = conditions.since(minute, length)
    inner = list(conditions.states.values())[1 if fault in ("network", "down") else 0 :]
    least = min(2 * MIN_REQUESTS, max(_requests(conditions, each, during) for each in inner))
    state = rng.choice([each for each in inner if _requests(conditions, each, during) >= least])
    return FAULTS[fault](rng, conditions, state, during) or state.service.name


def _requests(conditions, state, during):
    """Of those that telemetry shows."""
    system = conditions.system
    seen = system.requests_a_minute if system.habits.requests else traces_a_minute(system)
    return seen * state.service.share * during.sum()


def traces_a_minute(system):
    """Few enough to land quickly."""
    return min(system.requests_a_minute, 400 / sum(each.share for each in system.services.values()))


def _share(rng, conditions, state, during, low, high):
    return min(1, max(between(rng, low, high), MIN_REQUESTS / _requests(conditions, state, during)))


def _noticeable_ms(rng, conditions, state):
    def usual_ms(service):
        services = conditions.system.services
        return service.work_ms + sum(share * usual_ms(services[name]) for name, share in service.calls.items())

    return max(usual_ms(state.service), 10) * between(rng, 1, 20)


def _some_pods(rng, state):
    return state.pods if rng.random() < 0.6 else state.pods[:1]
