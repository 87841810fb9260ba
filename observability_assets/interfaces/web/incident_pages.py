"""An incident's page, and its downloads."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from observability_assets.feedback.acting import separable
from observability_assets.feedback.listing import listed
from observability_assets.feedback.standing import standing_of
from observability_assets.identity.directory import directory_of
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces.web.site import Page, Visit
from observability_assets.investigation import bundle, live
from observability_assets.investigation.follow_up import log
from observability_assets.investigation.follow_up.asking import MAX_QUESTION
from observability_assets.remediation import execution
from observability_assets.remediation.proposal import propose
from observability_assets.reports.composing import compose
from observability_assets.reports.first_screen import FirstScreen, first_screen
from observability_assets.reports.rendering import as_html, as_markdown
from observability_assets.reports.report import Report, stored_report
from observability_assets.reports.showing import as_shown
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.lake.tenant import Tenant
from resources.llm.gateway import gateway_for

MAX_SUGGESTED = 200
MAX_NEARBY = 20
REFRESH_SECONDS = 10


def incident(visit: Visit) -> Page:
    tenant, found = visit.tenant, incident_of(visit)
    report, standing = _report(tenant, found), standing_of(tenant, found)
    screen, given = report and first_screen(report, standing), standing.verdict
    lesson = given and given.lesson and given.lesson.model_dump(include={"component", "reason"})
    data = {
        "incident": found.model_dump(exclude={"founders"}),
        "report": report and screen and _as_concluded(report, screen),
        "conclusion": screen.conclusion if screen else standing.conclusion,
        "acknowledged_by": standing.acknowledged_by,
        "assignee": standing.assignee,
        "history": standing.events,
        "questions": log.about(tenant, found),
        "verdict": given and {**given.brief(), "cause": lesson},
        "run": execution.last_run(tenant, found.id),
        "reasons": sorted(allowed(RCA.reason)),
    }
    others = (each for each in register.stored(tenant) if each.id != found.id)
    is_pending = bool(found.evidence) and not (report and report.run)
    shown: dict[str, object] = {
        "incident": found,
        "report": report,
        "standing": standing,
        "screen": screen,
        "separable": separable(found),
        "nearby": listed(tenant, sorted(others, key=lambda each: abs(each.start - found.start))[:MAX_NEARBY]),
        "suggestions": _suggestions(tenant, found, report),
        "draft": {},
        "has_model": gateway_for(tenant) is not None,
        "max_question": MAX_QUESTION,
        "unanswered": False,
    }
    template = "incident.html" if report else "waiting.html"
    return Page(template, data, shown=shown, refresh_seconds=REFRESH_SECONDS if is_pending else None)


def postmortem(visit: Visit) -> Response:
    tenant, found = visit.tenant, incident_of(visit)
    text = as_markdown("postmortem.md", report_of(tenant, found), found, standing_of(tenant, found))
    return _download(text, f"{found.id}.md", "text/markdown")


def saved_report(visit: Visit) -> Response:
    tenant, found = visit.tenant, incident_of(visit)
    text = as_html(report_of(tenant, found), found, standing_of(tenant, found))
    return _download(text, f"{found.id}.html", "text/html")


def incident_of(visit: Visit) -> Incident:
    for each in register.stored(visit.tenant):
        if visit.asked["id"] in each.ids:
            return each
    raise HTTPException(404, "there is no such incident")


def report_of(tenant: Tenant, found: Incident) -> Report:
    if not (report := _report(tenant, found)):
        raise HTTPException(404, "this incident has not been investigated yet")
    return report


def _report(tenant: Tenant, found: Incident) -> Report | None:
    """The ranker's answer is stored before a model is asked, and nobody need wait for the model."""
    if report := stored_report(tenant, found.id):
        return as_shown(report, found, tenant.settings)
    if not (evidence := bundle.stored(tenant, found.id)):
        return None
    answer = live.stored(tenant, found.id) or evidence.answer
    report = compose(tenant, evidence.question, answer, propose(tenant, answer, found), evidence.view)
    return as_shown(report, found, tenant.settings)


def _as_concluded(report: Report, screen: FirstScreen) -> Report:
    """An approval leaves the headline true, and a program may rely on its words."""
    is_approved = screen.conclusion and screen.conclusion.action == "approved" and not screen.is_overruled
    return report if is_approved else report.model_copy(update={"headline": screen.headline})


def _suggestions(tenant: Tenant, found: Incident, report: Report | None) -> list[str]:
    suspects = [each.owner for each in report.answer.causes] if report else []
    drawn = [each.name for each in report.call_map.places] if report else []
    catalogue = [each.name for each in directory_of(tenant).listings]
    return list(dict.fromkeys([*suspects, *found.components, *drawn, *catalogue]))[:MAX_SUGGESTED]


def _download(text: str, name: str, kind: str) -> Response:
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=kind)
