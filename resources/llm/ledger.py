"""Every call with its tokens and cost. A call is entered before it is made, so that processes share the limits."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from resources.config.model_settings import Role
from resources.lake.home import Home
from resources.llm.messages import ModelFailure
from resources.state.connection import reading, writing
from resources.state.tables import model_calls as calls

IN_FLIGHT = "in_flight"
# Without this, calls that timed out would keep a question from ever being asked again.
RENEWED_SECONDS = 3600
# Beyond its timeout, for a call to start and to be settled.
GRACE_SECONDS = 5


@dataclass(frozen=True)
class Call:
    tenant: str
    trace_id: str
    account: str
    role: Role
    model: str
    request: str
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class Spending:
    tenant: str
    model: str
    role: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


def reserve(home: Home, call: Call, seconds: float) -> int | None:
    """The call's number, or None if it must wait for calls in flight. Its tokens are the most that it can use."""
    now, settings = time.time(), home.settings.model
    with writing(home) as state:
        flying = state.scalars(sa.select(calls.c.request).where(calls.c.held_until > now)).all()
        own = sa.select(calls).filter_by(tenant=call.tenant, account=call.account)
        earlier = state.execute(own.where(calls.c.at > now - RENEWED_SECONDS)).all()
        # What the server has just found too long, it will again.
        if any((row.request, row.outcome) == (call.request, "context_overflow") for row in earlier):
            raise ModelFailure("context_overflow", "the request is too long for the model's context")
        must_wait = len(flying) >= settings.in_flight or call.request in flying
        in_phase = [row for row in earlier if row.role == call.role]
        budgets = [(call.role, settings.budgets.of(call.role), in_phase), ("total", settings.budgets.total, earlier)]
        for name, limit, rows in budgets:
            left = limit - call.input_tokens - call.output_tokens
            if sum(row.input_tokens + row.output_tokens for row in rows if row.held_until <= now) > left:
                raise ModelFailure("budget", f"the {name} budget of {limit:,} tokens is spent")
            must_wait |= sum(row.input_tokens + row.output_tokens for row in rows) > left
        if must_wait:
            return None
        entry = {**vars(call), "at": now, "outcome": IN_FLIGHT, "held_until": now + seconds + GRACE_SECONDS}
        return int(state.execute(sa.insert(calls).values(entry).returning(calls.c.id)).scalar_one())


def settle(home: Home, number: int, outcome: str, input_tokens: int, output_tokens: int, cost: float | None) -> None:
    used = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost": cost}
    with writing(home) as state:
        state.execute(sa.update(calls).filter_by(id=number).values(outcome=outcome, held_until=0, **used))


def in_flight(home: Home) -> int:
    with reading(home) as state:
        return state.execute(sa.select(sa.func.count()).where(calls.c.held_until > time.time())).scalar_one()


def spending(home: Home, since: float) -> list[Spending]:
    keys = calls.c.tenant, calls.c.model, calls.c.role
    sums = map(sa.func.sum, (calls.c.input_tokens, calls.c.output_tokens, calls.c.cost))
    query = sa.select(*keys, sa.func.count(), *sums).where(calls.c.at >= since).group_by(*keys).order_by(*keys)
    with reading(home) as state:
        return [Spending(*row) for row in state.execute(query)]
