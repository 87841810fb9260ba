"""What the graph and the memory hold: a component, an answer's provenance, a document, and SPARQL."""

from starlette.exceptions import HTTPException

from observability_assets.feedback.listing import listed
from observability_assets.graph.profile import profile_of
from observability_assets.graph.provenance import loads
from observability_assets.incidents import register
from observability_assets.interfaces import explaining, sparql
from observability_assets.interfaces.web.incident_pages import incident_of, report_of
from observability_assets.interfaces.web.site import Page, Visit
from observability_assets.knowledge.documents import document_sets
from observability_assets.reports.metric_days import metric_days
from observability_assets.slices.metrics.explanation import explain
from observability_assets.slices.metrics.names import latest_metrics
from resources.config.clock import HOUR, Window, iso, parse_time
from resources.config.errors import InputError

COMPONENT_HOURS = 24
INCIDENTS_SHOWN = 10


def component(visit: Visit) -> Page:
    tenant, spelling, at = visit.tenant, visit.asked.get("name", ""), visit.asked.get("at")
    as_of = parse_time(at) if at else None
    hours = [hour for hour in tenant.hours() if not as_of or hour < as_of]
    hours = [hour for hour in hours if hour > hours[-1] - COMPONENT_HOURS * HOUR]
    if not (found := profile_of(tenant, spelling, hours, as_of)):
        raise HTTPException(404, "nothing in the catalogue, or in a day's telemetry, has that name")
    names = {spelling, found.name}
    incidents = [
        each
        for each in listed(tenant, register.stored(tenant)[::-1])
        if names & {each.likeliest_cause, *each.components}
    ]
    since = hours[0] if hours else None
    data = {"component": found, "incidents": incidents[:INCIDENTS_SHOWN], "since": since, "as_of": as_of}
    latest = latest_metrics(tenant, found.name, hours, as_of)
    start, end = (iso(latest.window.start), iso(latest.window.end)) if latest else ("", "")
    asked = explaining.Asked(**{"metric": "", "start": start, "end": end, **visit.asked, "component": found.name})
    day = latest and Window(latest.window.end - COMPONENT_HOURS * HOUR, latest.window.end)
    days = metric_days(tenant, found.name, day, asked.metric.partition("{")[0].strip()) if day else []
    data |= {"metrics": latest.names if latest else [], "days": days, "asked": asked}
    try:
        explained = {"explanation": explain(tenant, asked.question())} if asked.metric else {}
    except InputError as error:
        return Page("component.html", {**data, "error": str(error)}, 400)
    return Page("component.html", {**data, **explained})


def provenance(visit: Visit) -> Page:
    found = incident_of(visit)
    answer = report_of(visit.tenant, found).answer
    hours = Window(answer.baseline_start, answer.end).hours()
    return Page("provenance.html", {"incident": found.id, "loads": loads(visit.tenant, hours)})


def knowledge(visit: Visit) -> Page:
    for text in (text for document_set in document_sets(visit.tenant) for text in document_set.texts):
        if text.source_id == visit.asked.get("source_id"):
            return Page("knowledge.html", {"document": text})
    raise HTTPException(404, "the memory has no such document")


def query(visit: Visit) -> Page:
    asked = sparql.Asked.model_validate({"query": "", **visit.asked})
    try:
        return Page(
            "sparql.html", {"asked": asked, **(sparql.results(visit.tenant.name, asked) if asked.query else {})}
        )
    except InputError as error:
        return Page("sparql.html", {"asked": asked, "error": str(error)}, 400)
