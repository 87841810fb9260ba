"""What the graph and the memory hold: a component, a document, and SPARQL."""

from starlette.exceptions import HTTPException

from observability_assets.feedback.by_component import incidents_on
from observability_assets.graph.profile import profile_of
from observability_assets.interfaces import explaining, sparql
from observability_assets.interfaces.web.site import Page, Visit
from observability_assets.knowledge.documents import document_sets, folder_id
from observability_assets.reports.metric_days import metric_days
from observability_assets.slices.metrics.explanation import explain
from observability_assets.slices.metrics.names import latest_metrics
from ontology.terms import TERMS
from ontology.vocabulary import PREFIXES
from resources.config.clock import HOUR, Window, iso, parse_time_or_now
from resources.config.errors import InputError

COMPONENT_HOURS = 24
INCIDENTS_SHOWN = 10


def component(visit: Visit) -> Page:
    tenant, spelling, at = visit.tenant, visit.asked.get("name", ""), visit.asked.get("at")
    as_of = parse_time_or_now(at) if at else None
    hours = [hour for hour in tenant.hours() if not as_of or hour < as_of]
    hours = [hour for hour in hours if hour > hours[-1] - COMPONENT_HOURS * HOUR]
    found = profile_of(tenant, spelling, hours, as_of)
    incidents = incidents_on(tenant, {spelling, found.name, *found.relations.get("service", [])}, as_of)
    if not (found.iri or found.recent or incidents):
        raise HTTPException(404, "nothing in the catalogue, the incidents or a day's telemetry has that name")
    since = hours[0] if hours else None
    data: dict[str, object] = {"component": found, "since": since, "as_of": as_of}
    data |= {"incidents": incidents[:INCIDENTS_SHOWN], "total_incidents": len(incidents)}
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


def knowledge(visit: Visit) -> Page:
    """Two added folders may have the same `source_id`. A link that names neither offers both."""
    source_id, folder = visit.asked.get("source_id"), visit.asked.get("folder")
    copies = {
        each.origin: text for each in document_sets(visit.tenant) for text in each.texts if text.source_id == source_id
    }
    if not copies:
        raise HTTPException(404, "the memory has no such document")
    named = [origin for origin in copies if folder_id(origin) == folder]
    # A folder that is no longer there may have been moved, or this may be another's document.
    is_clear = named or (not folder and len({each.text for each in copies.values()}) == 1)
    choices = [] if is_clear else [{"origin": each, "folder": folder_id(each)} for each in sorted(copies)]
    origin = [*named, *copies][0]
    data = {"document": copies[origin], "origin": origin, "choices": choices}
    return Page("knowledge.html", data, shown={"is_gone": bool(folder)})


def query(visit: Visit) -> Page:
    asked, shown = sparql.Asked.model_validate({"query": "", **visit.asked}), {"prefixes": PREFIXES, "terms": TERMS}
    try:
        found = sparql.results(visit.tenant.name, asked) if asked.query else {}
    except InputError as error:
        return Page("sparql.html", {"asked": asked, "error": str(error)}, 400, shown)
    return Page("sparql.html", {"asked": asked, **found}, shown=shown)
