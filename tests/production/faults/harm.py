"""Failures and slowness in a service's own code, at a strength drawn at random."""

from tests.production.scenario import Effect, Failure, Site

BUGS = [
    Failure("KeyError", "'currency'"),
    Failure("NullPointerException", "Cannot invoke getAddress() because the result is null"),
    Failure("TypeError", "Cannot read properties of undefined (reading 'total')"),
    Failure("IllegalStateException", "no handler is registered", 503),
]


def failing(rng, target, **when):
    share = rng.uniform(0.35, 1) if when else rng.uniform(0.15, 0.8)
    return Effect(Site.WORK, target, when, share, failure=rng.choice(BUGS))


def slow(rng, target, **when):
    return Effect(Site.WORK, target, when, rng.uniform(0.6, 1), delay_ms=rng.uniform(200, 1500))


def either(rng, target, **when):
    return rng.choice([failing, slow])(rng, target, **when)
