"""Links from a report to the tenant's own tools. They are made when it is shown, so they follow today's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from urllib.parse import unquote

from observability_assets.detection.detectors import DETECTORS
from observability_assets.identity.namesakes import unqualified
from observability_assets.ranking.answer import Evidence
from observability_assets.reports.report import Exhibit, Link, Moment, Report
from ontology.iri import mint
from resources.config.clock import HOUR, iso, microseconds
from resources.config.link_settings import LinkPlace, LinkTemplate

PLACES: dict[str, LinkPlace] = {"metrics": "metrics", "traces": "spans", "logs": "logs", "kubernetes": "kubernetes"}


def with_links(report: Report, templates: Sequence[LinkTemplate]) -> Report:
    linker = _Linker(report, templates)
    exhibits = {key: linker.exhibit(key, each) for key, each in report.exhibits.items()}
    timeline = [each.model_copy(update={"links": linker.of_moment(each)}) for each in report.timeline]
    return report.model_copy(update={"exhibits": exhibits, "timeline": timeline})


@dataclass(frozen=True)
class _Linker:
    report: Report
    templates: Sequence[LinkTemplate]

    def exhibit(self, key: str, exhibit: Exhibit) -> Exhibit:
        evidence = self.report.answer.evidence[key]
        service, component = evidence.service, evidence.component
        # A dependency has no spans, so its evidence is in those of a caller.
        if evidence.is_signal and DETECTORS[evidence.detector].seen_by_callers:
            service = next((span.service for each in exhibit.traces for span in each.spans if span.picked), None)
            component = service or ""

        def of_trace(trace_id: str | None) -> list[Link]:
            return self._links("trace", service, component, evidence.onset, trace_id=trace_id) if trace_id else []

        traces = [each.model_copy(update={"links": of_trace(each.trace_id)}) for each in exhibit.traces]
        # Lines that are shown with a trace are of that trace.
        lines = [each.model_copy(update={"links": [] if traces else of_trace(each.trace_id)}) for each in exhibit.lines]
        links = self._of_evidence(key, evidence, service, component)
        return exhibit.model_copy(update={"links": links, "traces": traces, "lines": lines})

    def of_moment(self, moment: Moment) -> list[Link]:
        if moment.kind != "change" and moment.kind != "commit":
            return []
        # A report of an earlier release names a commit only in its evidence.
        cited = self.report.answer.evidence.get(moment.evidence or "")
        commit = self._hash_in(moment.commit or (cited.subject if cited else ""))
        names: list[str | None] = [*moment.about] or [None]
        links = (link for name in names for link in self._links(moment.kind, name, name, moment.at, commit=commit))
        # One change may concern many services, and then its link is for the first that has one.
        return list({each.title: each for each in reversed(list(links))}.values())[::-1]

    def _of_evidence(self, key: str, evidence: Evidence, service: str | None, component: str) -> list[Link]:
        about = service, component, evidence.onset
        if evidence.detector == "change":
            commit = self._hash_in(evidence.subject)
            shipped = next((self._hash_in(each.commit) for each in self.report.timeline if each.evidence == key), None)
            return self._links("commit" if commit else "change", *about, commit=commit or shipped)
        if not evidence.is_signal:
            return []
        detector = DETECTORS[evidence.detector]
        if detector.source == "metrics" and detector.name != "silence":
            return self._links("metrics", *about, metric=evidence.subject.partition("{")[0])
        # Silence has its source as its subject.
        place = "spans" if evidence.subject == "spans" else PLACES[detector.source]
        is_of_operation = any(each.of_operation for each in detector.examples.values()) or bool(evidence.scope)
        return self._links(place, *about, operation=evidence.subject if is_of_operation else None)

    def _links(
        self, place: LinkPlace, service: str | None, component: str | None, at: datetime, **own: str | None
    ) -> list[Link]:
        answer = self.report.answer
        # A metric means little without its usual level beside it.
        start = min(answer.start, at) - (HOUR if place == "metrics" else timedelta())
        values = {
            "service": service and unqualified(service),
            "component": component and unqualified(component),
            "namespace": next((each.namespace for each in answer.causes if each.owner == service), None),
            **_times("from", start),
            **_times("to", answer.end),
            **own,
        }
        return [
            Link(title=each.title, url=url)
            for each in self.templates
            if place in each.on
            and any(fnmatchcase(values["service"] or "", pattern) for pattern in each.services or ["*"])
            and (url := each.filled(values))
        ]

    def _hash_in(self, iri: str) -> str | None:
        prefix = mint(self.report.tenant, "commit", "").value
        return unquote(iri.removeprefix(prefix)) if iri.startswith(prefix) else None


def _times(name: str, time: datetime) -> dict[str, str]:
    return {name: iso(time), f"{name}_ms": str(microseconds(time) // 1000), f"{name}_us": str(microseconds(time))}
