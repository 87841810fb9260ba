"""Runs a card's steps: only those very steps, only once a person has approved them, and only once."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.knowledge import index
from observability_assets.remediation import reviews, steps
from observability_assets.remediation.card import Card, stored_card
from observability_assets.remediation.plan import Plan, filled
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.scrubbing import scrub
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change

MAX_KEPT = 2000
# The source asset that holds each run, and the name that a run is stored under.
FIX_RUNS, STORED = "fix_runs", "run-*"


class Done(BaseModel, frozen=True):
    step: str
    status: Literal["planned", "started", "ok", "failed", "skipped"]
    output: str = ""


class Run(BaseModel, frozen=True):
    card: str
    at: datetime
    dry_run: bool
    # Why a real run would be refused.
    obstacles: list[str] = []
    steps: list[Done]

    @property
    def failures(self) -> list[str]:
        return [f"{each.step} failed: {each.output}" for each in self.steps if each.status == "failed"]


def run(tenant: Tenant, incident_id: str, dry_run: bool = True) -> Run:
    incident = register.find(tenant, incident_id)
    folder, card = tenant.incident(incident.id), stored_card(tenant, incident.id)
    if not card or not (plan := card.plan):
        raise InputError(f"{incident.id} has no card with steps that can be run; see `ontoscope card show`")
    done = {
        step.id: Done(step=step.id, status="planned", output=told)
        for step, told in zip(plan.runbook.steps, plan.described(), strict=True)
    }
    began = datetime.now(UTC)

    def record() -> Run:
        so_far = Run(card=card.id, at=began, dry_run=False, steps=[*done.values()])
        folder.publish_text(STORED.replace("*", plan.digest), so_far.model_dump_json(), ".json", len(done))
        return so_far

    # The record is made before the first step, so that a run which is killed is not repeated either.
    with folder.locked("run"):
        obstacles = list(_obstacles(tenant, card, plan, incident))
        if dry_run:
            return Run(card=card.id, at=began, dry_run=True, obstacles=obstacles, steps=[*done.values()])
        if obstacles:
            note_change(tenant, incident.id, "fix refused", card=card.id, why=obstacles[0])
            raise InputError(f"nothing was run: {obstacles[0]}")
        record()
    note_change(tenant, incident.id, "fix started", card=card.id)
    for progress in _carry_out(tenant, plan):
        done[progress.step] = progress
        whole = record()
    note_change(tenant, incident.id, "fix failed" if whole.failures else "fix finished", card=card.id)
    return whole


def last_run(tenant: Tenant, incident_id: str) -> Run | None:
    """Of the steps on the incident's card."""
    card = stored_card(tenant, incident_id)
    return _run_of(tenant, incident_id, card.plan) if card and card.plan else None


def _run_of(tenant: Tenant, incident_id: str, plan: Plan) -> Run | None:
    path = tenant.incident(incident_id).file(STORED.replace("*", plan.digest))
    return Run.model_validate_json(path.read_bytes()) if path else None


def _obstacles(tenant: Tenant, card: Card, plan: Plan, incident: Incident) -> Iterator[str]:
    verdict = reviews.last_on(tenant, incident)
    if not verdict or verdict.action != "approved":
        yield "the card is not approved"
    elif verdict.card.id != card.id:
        yield "the card has changed since it was approved"
    if plan.runbook not in [each.runbook for each in index.documents_named(tenant, card.source or "")]:
        yield f"{card.source} has changed or is gone"
    yield from (
        f"these steps were run at {iso(earlier.at)}"
        for name in incident.ids
        if (earlier := _run_of(tenant, name, plan))
    )
    yield from filter(None, (steps.objection(step, tenant.settings.fixes) for step in plan.runbook.steps))


def _carry_out(tenant: Tenant, plan: Plan) -> Iterator[Done]:
    values, before = dict(plan.values), list[str]()
    for step in plan.runbook.steps:
        needs, before = {*(before if step.needs is None else step.needs), *step.uses()}, [step.id]
        if not all(f"steps.{name}" in values for name in needs):
            yield Done(step=step.id, status="skipped")
            continue
        yield Done(step=step.id, status="started")
        try:
            output = values[f"steps.{step.id}"] = steps.perform(filled(step, values), tenant.settings.fixes)
            yield Done(step=step.id, status="ok", output=scrub(output)[:MAX_KEPT])
        except InputError as error:
            yield Done(step=step.id, status="failed", output=scrub(str(error))[:MAX_KEPT])
