"""What a person does on an incident's page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from observability_assets import on_demand
from observability_assets.feedback import reviewing
from observability_assets.feedback.acting import ActionRequest
from observability_assets.feedback.standing import standing_of
from observability_assets.incidents import history, register
from observability_assets.interfaces.subprocess import in_subprocess
from observability_assets.interfaces.web import incident_pages
from observability_assets.interfaces.web.fields import checked
from observability_assets.interfaces.web.incident_pages import incident_of
from observability_assets.interfaces.web.site import STILL, Done, Page, Visit
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Action, Notes
from observability_assets.reports.report import stored_report
from resources.config.errors import InputError
from resources.lake.tenant import open_tenant

RUN_SECONDS = 900
# A form has one note on each line.
Lines = Annotated[
    list[str],
    BeforeValidator(lambda v: [*filter(None, map(str.strip, v.splitlines()))] if isinstance(v, str) else v),
]
# A form has a checkbox for each member, as `member-1` and so on.
MEMBER = "member-"


class GivenVerdict(BaseModel, extra="forbid"):
    action: Action
    card: str = Field(min_length=1)
    by: str = ""
    component: str | None = None
    reason: str | None = None
    explanation: str = ""
    worked: Lines = []
    disproved: Lines = []
    guesses: Lines = []
    replaces: str | None = None


class GivenAction(BaseModel, extra="forbid"):
    action: history.Action
    by: str = ""
    text: str = ""
    members: list[str] = []
    replaces: str | None = None


def _keeping_the_draft(view: Callable[[Visit], Done]) -> Callable[[Visit], Done | Page]:
    """A form that is refused comes back with what was typed in it."""

    def attempt(visit: Visit) -> Done | Page:
        try:
            return view(visit)
        except InputError as error:
            page = incident_pages.incident(visit)
            return replace(page, status=400, error=str(error), shown={**page.shown, "draft": visit.sent})

    return attempt


def investigate(visit: Visit) -> Done:
    name = incident_of(visit).id
    _run("the investigation", _investigate, visit.tenant.name, name)
    return Done(f"/t/{visit.tenant.name}/incidents/{name}", {"report": stored_report(visit.tenant, name)})


@_keeping_the_draft
def verdict(visit: Visit) -> Done:
    name, given = incident_of(visit).id, checked(GivenVerdict, visit.sent)
    if given.action == "corrected" and not (given.component or given.reason):
        raise InputError("a correction needs what was at fault, or why")
    if given.action != "corrected" and (given.component or given.reason):
        raise InputError("only a correction takes another cause or reason; correct the card, or clear those two")
    notes = Notes(worked=given.worked, disproved=given.disproved, guesses=given.guesses)
    request = reviewing.ReviewRequest(notes=notes, **given.model_dump(exclude=set(Notes.model_fields)))
    said = reviewing.judge(visit.tenant, name, request)
    try:
        on_demand.feedback(visit.tenant, reviews.DATASET)
    # It is recorded, so the form must not come back.
    except InputError as error:
        raise HTTPException(400, str(error)) from None
    return Done(f"/t/{visit.tenant.name}/incidents/{name}", said.brief(), _learning(visit), said.by)


@_keeping_the_draft
def act(visit: Visit) -> Done:
    ticked = {name: value for name, value in visit.sent.items() if name.startswith(MEMBER)}
    fields = {name: value for name, value in visit.sent.items() if name not in ticked}
    given = checked(GivenAction, {"members": [*ticked.values()], **fields})
    entry = on_demand.act(visit.tenant, name := incident_of(visit).id, ActionRequest(**vars(given)))
    now = register.find(visit.tenant, name)
    (event,) = (each for each in standing_of(visit.tenant, now).events if each.id == entry.id)
    where = f"?{STILL}" if STILL in visit.asked else ""
    where += "" if given.action in ("acknowledge", "close") else "#history"
    afterwards = _learning(visit) if given.action == "undo" and entry.text in reviews.given(visit.tenant) else None
    return Done(f"/t/{visit.tenant.name}/incidents/{now.id}{where}", event, afterwards, entry.by)


def _learning(visit: Visit) -> Callable[[], None]:
    return partial(learn, visit.tenant.name)


def learn(tenant: str) -> None:
    _run("learning from the verdict", _learn, tenant)


def _run(what: str, work: Callable[..., None], *arguments: str) -> None:
    """A Dagster run can take minutes and much memory, so it does not share the server's process."""
    in_subprocess(what, RUN_SECONDS, partial(work, *arguments))


def _investigate(name: str, incident_id: str) -> None:
    from observability_assets import runs

    with open_tenant(name) as tenant:
        runs.investigate_incident(tenant, incident_id)


def _learn(name: str) -> None:
    from observability_assets import runs

    with open_tenant(name) as tenant:
        runs.learn_from_verdicts(tenant)
