"""Stops every process from waiting on a model that keeps failing."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from resources.lake.home import Home
from resources.lake.tenant import Tenant
from resources.llm.messages import ModelFailure
from resources.state.connection import reading, writing
from resources.state.tables import breakers
from resources.telemetry import audit

FAILURES_TO_OPEN = 3
REST_SECONDS = 30


@dataclass(frozen=True)
class Breaker:
    tenant: Tenant
    server: str
    model: str

    def admit(self) -> None:
        """After a rest one call is let through, and the others wait out another."""
        with writing(self.tenant.home) as state:
            row = state.execute(sa.select(breakers).filter_by(**self._key)).first()
            if row and row.failures >= FAILURES_TO_OPEN:
                if time.time() < row.open_until:
                    raise ModelFailure("breaker_open", f"the model failed {row.failures} times running, and is resting")
                state.execute(sa.update(breakers).filter_by(**self._key).values(open_until=time.time() + REST_SECONDS))

    def record(self, failed: bool) -> None:
        with writing(self.tenant.home) as state:
            before = state.scalar(sa.delete(breakers).filter_by(**self._key).returning(breakers.c.failures)) or 0
            after = before + 1 if failed else 0
            state.execute(
                sa.insert(breakers).values(**self._key, failures=after, open_until=time.time() + REST_SECONDS)
            )
        if (before >= FAILURES_TO_OPEN) != (after >= FAILURES_TO_OPEN):
            audit.note(self.tenant, "breaker opened" if failed else "breaker closed", self.model)

    @property
    def _key(self) -> dict[str, str]:
        return {"server": self.server, "model": self.model}


def states(home: Home, server: str) -> dict[str, bool]:
    """Whether each model's breaker is open. It closes at the next call that works."""
    with reading(home) as state:
        rows = state.execute(sa.select(breakers).filter_by(server=server))
        return {row.model: row.failures >= FAILURES_TO_OPEN for row in rows}
