"""How requests fare under given conditions: many at once, as arrays."""

import numpy as np

LONG_POLL_MS = 30_000
WIRE_MS = 0.4


def work(rng, state, minutes):
    """For requests in these minutes: the pod that takes each, its own time in ms, and whether it fails there."""
    service, count = state.service, len(minutes)
    pods = (rng.random((len(state.pods), count)) * state.alive[:, minutes]).argmax(axis=0)
    ms = service.work_ms * rng.lognormal(0, service.jitter, count) * state.slowness[pods, minutes]
    ms *= np.where(rng.random(count) < 0.005, rng.uniform(3, 15, count), 1)
    ms += (rng.random(count) < state.delayed[minutes]) * state.delay_ms[minutes] * rng.lognormal(0, 0.2, count)
    turned_away = np.maximum(1 - 1 / state.load[pods, minutes], 0)
    return pods, ms, rng.random(count) < state.failing[minutes] + turned_away


def long_polls(rng, state, minutes):
    """The time that each request waits for news, which is none for most."""
    waits = np.minimum(rng.exponential(LONG_POLL_MS, len(minutes)), LONG_POLL_MS)
    return waits * (rng.random(len(minutes)) < state.long_polls[minutes])


def as_called(rng, system, caller, callee, minutes, ms, failed):
    """What the caller sees of these answers. A service's slow network holds up its own calls too."""
    ms = ms + (WIRE_MS + callee.wire_ms[minutes] + caller.wire_ms[minutes]) * rng.lognormal(0, 0.2, len(ms))
    ms = np.where(callee.answers[minutes], ms, 2)
    return np.minimum(ms, system.timeout_ms), failed | (ms > system.timeout_ms) | ~callee.answers[minutes]


def served(rng, conditions, count):
    """For each service, `count` of its requests in each minute: their pods, whole times and failures."""
    found, minutes = {}, np.repeat(conditions.minutes, count)
    for name, state in reversed(conditions.states.items()):
        pods, ms, failed = work(rng, state, minutes)
        ms += long_polls(rng, state, minutes)
        for other, share in state.service.calls.items():
            which = minutes * count + rng.integers(count, size=len(minutes))
            answers = (each[which] for each in found[other][1:])
            wait, refused = as_called(rng, conditions.system, state, conditions.states[other], minutes, *answers)
            made = ~failed & (rng.random(len(minutes)) < share)
            ms, failed = ms + made * wait, failed | made & refused & state.service.passes_on_failures
        found[name] = pods, ms, failed
    return found
