"""The answer in one sentence."""

import textwrap

from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Family
from observability_assets.detection.wording import listed
from observability_assets.incidents.incident import Incident, components_of
from observability_assets.ranking.answer import Answer

# The most characters of a signal's summary that a headline quotes.
MAX_SEEN = 100
TROUBLES = {
    "cpu": "has been short of CPU",
    "memory": "has been short of memory",
    "disk": "has had disk trouble",
    "network": "has had network trouble",
    "application_error": "has been failing",
    "process_down": "has been down",
    "traffic": "has had unusual traffic",
    "change": "was changed and has misbehaved",
    "dependency": "has been held up by something that it calls",
}
FINDINGS = {
    "admission": "has had pods refused",
    "scheduling": "has left pods without a node",
    "image": "has been unable to pull its image",
    "volume": "has had trouble with a volume",
    "reference": "has named something that is not there",
    "probe": "has been failing its probes",
    "resources": "has run out of memory or storage",
    "crash": "has been crashing",
    "replicas": "has had too few replicas",
    "routing": "has had its traffic cut off",
    "node": "has been unhealthy",
}
BY_FAMILY: dict[str, str] = {Family.LATENCY: "has been slow", Family.QUEUE: "has been falling behind"}
WITHOUT_A_CAUSE = {
    "no_anomaly": "Nothing in the telemetry stands out from its baseline.",
    "insufficient_data": "There is too little telemetry to name a cause.",
}


def headline(answer: Answer, incident: Incident | None = None) -> str:
    if incident and not answer.likeliest:
        return _unexplained(answer, incident)
    if answer.verdict == "no_anomaly" and answer.causes:
        return "Some things differ from their baseline, but nothing is doing harm that can be seen."
    if not answer.likeliest:
        return WITHOUT_A_CAUSE[answer.verdict]
    cause = answer.causes[0]
    lead, since = answer.evidence[cause.evidence[0]], f"since {cause.onset:%H:%M} UTC"
    trouble = TROUBLES.get(cause.reason) or BY_FAMILY.get(lead.family, "has behaved unusually")
    if lead.is_signal and DETECTORS[lead.detector].seen_by_callers and cause.reason == "dependency":
        trouble = "has been failing its callers" if lead.family == Family.ERRORS else "has been slow to answer"
    if cause.finding and lead.finding:
        trouble = ("was changed and " if cause.reason == "change" else "") + FINDINGS[cause.finding]
    confined = answer.scope_evidence(cause)
    return f"The likeliest cause is {cause.title}, which {trouble} {since}." + (
        f" {confined.summary}." if confined else ""
    )


def _unexplained(answer: Answer, incident: Incident) -> str:
    """Something opened the incident, whatever the ranking makes of it."""
    why = ", as there is too little telemetry" if answer.verdict == "insufficient_data" else ""
    return f"{_what_opened(answer, incident)}. No cause was found{why}."


def _what_opened(answer: Answer, incident: Incident) -> str:
    if incident.alert_names:
        alerted = components_of(each for each in incident.members if each.alert)
        alerted = alerted if incident.members else list(filter(None, [incident.symptom]))
        return f"{listed(incident.headline_alerts)} fired" + (f" on {listed(alerted)}" if alerted else "")
    for cause in (each for each in answer.causes if each.owner in incident.components):
        seen = textwrap.shorten(answer.evidence[cause.evidence[0]].summary, MAX_SEEN, placeholder="…").rstrip(".")
        return f"Seen on {cause.title} from {cause.onset:%H:%M} UTC: {seen}"
    where = f" on {listed(incident.components)}" if incident.components else ""
    return f"The detectors saw trouble{where} from {incident.start:%H:%M} UTC"
