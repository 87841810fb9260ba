"""Where things came from: an incident's answer, one piece of its evidence, or any fact."""

from starlette.exceptions import HTTPException

from observability_assets.detection.detectors import DETECTORS
from observability_assets.graph.provenance import fact_named, files_landed, loads
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces.web.incident_pages import incident_of, report_of
from observability_assets.interfaces.web.site import Page, Visit
from observability_assets.investigation import bundle
from observability_assets.investigation.evidence.record import LOOK_BACK
from observability_assets.investigation.follow_up import log
from observability_assets.ranking.answer import Answer, Evidence
from ontology.iri import mint
from resources.config.clock import HOUR, Window, floor, parse_time
from resources.lake.tenant import Tenant

# The lake's table behind each source that a detector can name.
TELEMETRY = {"traces": "spans", "logs": "logs", "metrics": "metrics", "kubernetes": "objects"}


def of_fact(visit: Visit) -> Page:
    tenant, hour = visit.tenant, visit.asked.get("hour")
    hours = [floor(parse_time(hour), HOUR)] if hour else tenant.hours()
    if not (iri := visit.asked.get("fact", "").strip()) or not (found := fact_named(tenant, hours, iri)):
        raise HTTPException(404, "the graph has no such fact; its hour may have been deleted, or its load rolled back")
    return Page("fact.html", {"fact": found})


def of_incident(visit: Visit) -> Page:
    tenant, found = visit.tenant, incident_of(visit)
    incident, answer = found.id, report_of(tenant, found).answer
    hours = tenant.hours(Window(answer.baseline_start, answer.end))
    if not (key := visit.asked.get("evidence")):
        return Page("provenance.html", {"incident": incident, "loads": loads(tenant, hours)})
    evidence, fact, files = _evidence(tenant, found, answer, key), None, []
    if not evidence.is_signal and evidence.subject.startswith(mint(tenant.name, "").value):
        record = Window(answer.start - max(LOOK_BACK.values()), answer.end + HOUR)
        fact = fact_named(tenant, tenant.hours(record), evidence.subject)
    else:
        # An investigation runs the detectors afresh, so its signals are not the graph's.
        own = [TELEMETRY[DETECTORS[evidence.detector].source]] if evidence.is_signal else []
        files = files_landed(tenant, hours, dict.fromkeys([*own, *TELEMETRY.values()]))
    return Page("fact.html", {"incident": incident, "evidence": evidence, "fact": fact, "files": files})


def _evidence(tenant: Tenant, incident: Incident, answer: Answer, key: str) -> Evidence:
    """The timeline also has changes, alerts and messages that the answer does not cite.

    The answer to a question may cite what a later investigation has dropped.
    """
    items = gathered.view.items if (gathered := bundle.stored(tenant, incident.id)) else []
    cited = [each for exchange in log.about(tenant, incident) for each in exchange.answer.citations]
    known = {each.key: each.evidence for each in cited} | {each.key: each.evidence for each in items} | answer.evidence
    if found := known.get(key):
        return found
    raise HTTPException(404, "this incident's latest investigation has no such evidence")
