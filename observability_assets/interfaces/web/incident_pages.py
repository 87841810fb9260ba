"""Incidents: their lists, an incident's page, and what a person does on it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from observability_assets import on_demand
from observability_assets.feedback import reviewing
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces.subprocess import in_subprocess
from observability_assets.interfaces.web.site import Done, Page, Visit
from observability_assets.investigation import bundle, live
from observability_assets.investigation.listing import listed
from observability_assets.remediation import execution, reviews
from observability_assets.remediation.card import Action, Notes
from observability_assets.remediation.proposal import propose
from observability_assets.reports.composing import compose
from observability_assets.reports.rendering import as_html, as_markdown
from observability_assets.reports.report import Report, stored_report
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.errors import InputError
from resources.lake.tenant import Tenant, open_tenant

A_PAGE = 100
NEWEST_OF_A_TENANT = 5
RUN_SECONDS = 900
# A form has one note on each line.
Lines = Annotated[
    list[str],
    BeforeValidator(lambda v: [*filter(None, map(str.strip, v.splitlines()))] if isinstance(v, str) else v),
]


class Given(BaseModel, extra="forbid"):
    action: Action
    card: str = Field(min_length=1)
    by: str = Field(min_length=1, max_length=200)
    component: str | None = None
    reason: str | None = None
    worked: Lines = []
    disproved: Lines = []
    guesses: Lines = []


def overview(tenants: Sequence[Tenant]) -> Page:
    rows = []
    for tenant in tenants:
        found = _newest_first(tenant)
        counts = {status: sum(each.status == status for each in found) for status in ("open", "resolved")}
        rows.append({"name": tenant.name, **counts, "incidents": listed(tenant, found[:NEWEST_OF_A_TENANT])})
    return Page("tenants.html", {"tenants": sorted(rows, key=lambda row: not row["open"])})


def incidents(visit: Visit) -> Page:
    status, number = visit.asked.get("status", ""), visit.asked.get("page", "1")
    if status not in ("", "open", "resolved") or not (number.isdecimal() and len(number) < 9 and int(number)):
        raise InputError("status is open or resolved, and page is a number from 1")
    found, page = [each for each in _newest_first(visit.tenant) if status in ("", each.status)], int(number)
    shown = listed(visit.tenant, found[(page - 1) * A_PAGE : page * A_PAGE])
    return Page(
        "incidents.html", {"incidents": shown, "status": status, "page": page, "more": len(found) > page * A_PAGE}
    )


def incident(visit: Visit) -> Page:
    found = incident_of(visit)
    report, given = _report(visit.tenant, found), reviews.last_on(visit.tenant, found.id)
    said = given and given.model_dump(mode="json", exclude={"card", "lesson"})
    lesson = given and given.lesson and given.lesson.model_dump(include={"component", "reason"})
    data = {
        "incident": found,
        "report": report,
        "verdict": given and said and {**said, "card": given.card.id, "cause": lesson},
        "run": execution.last_run(visit.tenant, found.id),
        "reasons": sorted(allowed(RCA.reason)),
    }
    return Page("incident.html" if report else "waiting.html", data)


def postmortem(visit: Visit) -> Response:
    found = incident_of(visit)
    text = as_markdown("postmortem.md", report_of(visit.tenant, found), found, reviews.last_on(visit.tenant, found.id))
    return _download(text, f"{found.id}.md", "text/markdown")


def saved_report(visit: Visit) -> Response:
    found = incident_of(visit)
    return _download(as_html(report_of(visit.tenant, found)), f"{found.id}.html", "text/html")


def investigate(visit: Visit) -> Done:
    name = incident_of(visit).id
    _run("the investigation", _investigate, visit.tenant.name, name)
    return Done(f"/t/{visit.tenant.name}/incidents/{name}", {"report": stored_report(visit.tenant, name)})


def verdict(visit: Visit) -> Done:
    name = incident_of(visit).id
    try:
        given = Given.model_validate(visit.sent)
    except ValidationError as error:
        raise InputError("{loc[0]}: {msg}".format(**error.errors()[0])) from None
    if bool(given.component or given.reason) != (given.action == "corrected"):
        raise InputError("a correction needs a component or a reason, and only a correction takes them")
    notes = Notes(worked=given.worked, disproved=given.disproved, guesses=given.guesses)
    request = reviewing.ReviewRequest(given.action, given.by, notes, given.card, given.component, given.reason)
    said = reviewing.judge(visit.tenant, name, request).model_dump(mode="json", exclude={"card", "lesson"})
    on_demand.feedback(visit.tenant, reviews.DATASET)
    learn = partial(_run, "learning from the verdict", _learn, visit.tenant.name)
    return Done(f"/t/{visit.tenant.name}/incidents/{name}#fix", {**said, "card": given.card}, learn)


def incident_of(visit: Visit) -> Incident:
    for each in register.stored(visit.tenant):
        if visit.asked["id"] in (each.id, *each.merged):
            return each
    raise HTTPException(404, "there is no such incident")


def report_of(tenant: Tenant, found: Incident) -> Report:
    if not (report := _report(tenant, found)):
        raise HTTPException(404, "this incident has not been investigated yet")
    return report


def _report(tenant: Tenant, found: Incident) -> Report | None:
    """The ranker's answer is stored before a model is asked, and nobody need wait for the model."""
    if report := stored_report(tenant, found.id):
        return report
    if not (evidence := bundle.stored(tenant, found.id)):
        return None
    answer = live.stored(tenant, found.id) or evidence.answer
    return compose(tenant, evidence.question, answer, propose(tenant, answer, found), evidence.view)


def _newest_first(tenant: Tenant) -> list[Incident]:
    return sorted(register.stored(tenant), key=lambda each: (each.status == "open", each.start), reverse=True)


def _download(text: str, name: str, kind: str) -> Response:
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=kind)


def _run(what: str, work: Callable[..., None], *arguments: str) -> None:
    """A Dagster run takes over its process's output, so it cannot share the server's."""
    in_subprocess(what, RUN_SECONDS, partial(work, *arguments))


def _investigate(name: str, incident_id: str) -> None:
    from observability_assets import runs

    with open_tenant(name) as tenant:
        runs.investigate_incident(tenant, incident_id)


def _learn(name: str) -> None:
    from observability_assets import runs

    with open_tenant(name) as tenant:
        runs.learn_from_verdicts(tenant)
