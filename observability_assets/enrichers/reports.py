"""Incident reports: the incident, its timeline, and when it was detected, understood and fixed."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import SIGHTED, Row, ladder_for, rows_of
from observability_assets.graph.facts import About, dated, event_iri, linked, stated
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Line
from observability_assets.identity.pods import POD_NAMING
from ontology.iri import mint
from ontology.vocabulary import CORR, INCIDENT, RCA, RDF, TL
from resources.config.clock import iso
from resources.lake.reader import Reader

# A report is hindsight. One that does not say when it was published is taken to be known this long afterwards.
WRITING_TIME = timedelta(days=1)
DETECTED = r"\b(fire[sd]|firing|alert\w*|page[sd]|notice[sd]|report(s|ed)|opened|detect\w+)\b"
UNDERSTOOD = r"identified as|(cause|culprit)\b.*\b(identified|found|known)|root cause|traced to"
FIXED = r"outage ends|\b(resolved|mitigated|recover(s|ed)|restored|back to normal|is ok)\b"
FAILURE_MODES = {
    "disk": r"disk (space )?(exhaust|full)|out of (disk )?space",
    "memory": r"out of memory|\boom|memory leak",
    "cpu": r"cpu (saturat|exhaust|starv)",
    "network": r"packet loss|network (partition|outage|saturat)",
    "traffic": r"overload|traffic (spike|surge)|ddos",
    "change": r"bad (deploy|config)|rolled back|reverted",
}


def facts(inputs: Inputs) -> Iterator[Triple]:
    for report, entries in reports_in(inputs, inputs.hour):
        yield from _incident(inputs, inputs.hour, report, entries)


def reports_in(reader: Reader, hour: datetime) -> Iterator[tuple[Row, list[Row]]]:
    """Each with its timeline."""
    rows = rows_of(reader, "reports", [hour], order=["segment", "entry_time"])
    # A report that is ingested again after an edit replaces itself.
    for name, revision in {row["report"]: row["revision"] for row in rows}.items():
        report, *entries = (row for row in rows if (row["report"], row["revision"]) == (name, revision))
        yield report, entries


def _incident(reader: Reader, hour: datetime, report: Row, entries: Sequence[Row]) -> Iterator[Triple]:
    directory, ladder = directory_of(reader), ladder_for(reader, hour)
    start, end, title = report["time"], report["end_time"], report["title"] or re.sub(r"[-_]+", " ", report["report"])
    last = max([start, end or start, *(entry["entry_time"] for entry in entries)])
    known = max(last, report["known_at"] or last + WRITING_TIME)
    iri, text = mint(reader.name, "incident", iso(start), report["report"]), report["message"] or ""
    about: About = {
        INCIDENT.title: title,
        CORR.summary: report["summary"],
        INCIDENT.end: end,
        INCIDENT.detected: _first(entries, DETECTED),
        INCIDENT.understood: _first(entries, UNDERSTOOD),
        INCIDENT.fixed: end or _first(entries[::-1], FIXED),
    }
    yield from dated(iri, INCIDENT.Incident, start, known, about)
    # The rest of a report strays to tools and follow-ups, so only these parts say what failed.
    gist = " ".join([title, report["summary"] or "", *(entry["message"] for entry in entries)])
    yield from linked(directory, iri, ladder.link(Line(start, re.sub(r"https?://\S+", "", gist))), text)
    for reason in (reason for reason, pattern in FAILURE_MODES.items() if re.search(pattern, text.lower())):
        mode = mint(reader.name, "failure-mode", reason)
        yield from stated(mode, {RDF.type: RCA.FailureMode, RCA.reason: reason})
        yield Triple(iri, INCIDENT.failureMode, mode)
    for entry in entries:
        at, said = entry["entry_time"], entry["message"]
        line = event_iri(directory, "entry", iri, at, said)
        yield from dated(line, TL.Entry, at, known, {TL.of: iri, CORR.summary: said})


def _first(entries: Sequence[Row], pattern: str) -> datetime | None:
    return next((entry["entry_time"] for entry in entries if re.search(pattern, entry["message"].lower())), None)


ENRICHER = Enricher(
    name="reports",
    description="Each reported incident with its timeline and phases, known only once the report was written.",
    inputs=(Input("reports").main(), *SIGHTED),
    settings=POD_NAMING,
    facts=facts,
)
