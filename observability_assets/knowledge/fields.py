"""A document's fields: from its front matter, then its path, then the graph."""

import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import PurePosixPath
from typing import TypeVar

from observability_assets.datasets.declaration import Input
from observability_assets.enrichers.reports import WRITING_TIME
from observability_assets.identity.directory import CATALOGUE, HOST_NAMING, Directory, directory_of
from observability_assets.identity.linking import WORD
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.knowledge.document import Fields, SourceType, Status
from observability_assets.knowledge.documents import Text
from observability_assets.knowledge.glossary import Glossary
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import parse_time
from resources.config.errors import InputError
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.incident_files import REGISTER
from resources.lake.reader import Reader

# Each field's names in front matter.
KEYS = {
    "source_type": "source_type type",
    "service": "service services component components",
    "alert_rule": "alert_rule alert_rules alert alerts alertname",
    "severity": "severity",
    "environment": "environment environments env",
    "start": "start",
    "end": "end",
    "category": "root_cause_category root_cause reason category",
    "mitigation_status": "mitigation_status verified status",
    "period": "business_period period",
    "region": "region regions",
    "location": "location",
    "radius": "propagation_radius radius",
    "known_at": "known_at published updated date",
    "valid_until": "valid_until expires",
}
TYPES: dict[SourceType, str] = {"postmortem": "post-?mortems?|incidents?|rcas?", "ticket": "tickets?|issues?"}
ENVIRONMENTS = {
    "production": "prod|prd|production",
    "staging": "stage|stg|staging",
    "test": "tests?|testing|qa",
    "development": "dev|development",
}
STATUSES: dict[Status, str] = {
    "verified": "verified|true|yes|mitigated|resolved|fixed",
    "unverified": "unverified|false|no|draft|proposed|open",
    "disproved": "disproved|rejected|wrong",
    "retired": "retired|deprecated|obsolete|archived",
}
Kind = TypeVar("Kind", bound=str)
HOURS_SEEN = 24
# Two accounts this far apart may still be of one incident.
SLACK = timedelta(minutes=30)
# What a `TenantContext` reads.
CONTEXT = (CATALOGUE, Input(REGISTER).snapshot(), Input("topology_graph").every_hour())
CONTEXT_SETTINGS = (*HOST_NAMING, "glossary", "periods")


@dataclass(frozen=True)
class TenantContext:
    """What the graph and the register know, by which a document is placed."""

    reader: Reader

    @cached_property
    def directory(self) -> Directory:
        return directory_of(self.reader)

    @cached_property
    def incidents(self) -> list[Incident]:
        return register.stored(self.reader)

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self.reader.settings.glossary)

    @cached_property
    def rules(self) -> set[str]:
        return {name.casefold() for each in self.incidents for name in each.alert_names}

    @cached_property
    def _seen(self) -> dict[str, str]:
        store = GraphStore(graphs_of(self.reader, "topology", self.reader.hours()[-HOURS_SEEN:]))
        names = [name for (name,) in store.rows("SELECT ?name { [] a ops:Service ; ops:name ?name }")]
        return {name.casefold(): name for name in (*names, *(n for each in self.incidents for n in each.components))}

    def known(self, name: str) -> str | None:
        return listed.name if (listed := self.directory.listed(name)) else self._seen.get(name.casefold())


def environment_named(text: str) -> str:
    return _kind(ENVIRONMENTS, text) or text.casefold()


def periods_at(reader: Reader, time: datetime | None) -> list[str]:
    return [name for name, (first, last) in reader.settings.periods.items() if time and first <= time.date() <= last]


def fields_of(text: Text, front: Mapping[str, object], title: str, context: TenantContext) -> Fields:
    said = {
        field: next(filter(None, (_values(front.get(key)) for key in keys.split())), []) for field, keys in KEYS.items()
    }
    path = PurePosixPath(text.source_id)
    folders, stem = path.parts[:-1], path.name.split(".")[0]
    kind: SourceType = next(filter(None, (_type(name) for name in (*said["source_type"], *folders[::-1]))), "runbook")
    start = _time(said["start"]) or (kind != "runbook" and _time(re.findall(r"\d{4}-\d\d-\d\d", path.name))) or None
    end = start and max(start, _time(said["end"]) or start + timedelta(days=not said["start"]))
    named = [
        name
        for word in (*folders, *(WORD.findall(title) if kind != "runbook" else []))
        if (name := context.known(word))
    ]
    services = [context.known(name) or name for name in said["service"]] or named
    during = [
        each
        for each in (context.incidents if start and end else ())
        if start
        and end
        and each.start <= end + SLACK
        and start <= each.last_seen + SLACK
        and {*each.components} & {*services}
    ]
    # A runbook is often named for its alert, as in KubePodCrashLooping.md.
    is_rule = stem.casefold() in context.rules or re.fullmatch(r"[A-Za-z][a-z0-9]+([A-Z]+[a-z0-9]*)+", stem)
    reasons = [
        {name.casefold()} & allowed(RCA.reason) or context.glossary.reasons_in(name) for name in said["category"]
    ]
    return Fields(
        source_type="incident" if front.get("type") == "confirmed incident" else kind,
        service=_distinct(services),
        alert_rule=_distinct(said["alert_rule"] or ([stem] if is_rule else [n for i in during for n in i.alert_names])),
        severity=[name.casefold() for name in said["severity"]],
        environment=[*map(environment_named, said["environment"])]
        or [*filter(None, (_kind(ENVIRONMENTS, f) for f in folders))],
        start=start,
        end=end,
        category=sorted({reason for found in reasons for reason in found}),
        mitigation_status=next(filter(None, (_kind(STATUSES, name) for name in said["mitigation_status"])), None),
        period=said["period"] or periods_at(context.reader, start),
        region=said["region"],
        location=next((context.known(name) or name for name in said["location"]), None),
        radius=_radius(said["radius"]),
        known_at=_known_at(_time(said["known_at"]), text.committed, end),
        valid_until=_time(said["valid_until"], strict=True),
    )


def _known_at(stated: datetime | None, committed: datetime | None, end: datetime | None) -> datetime | None:
    """An account is hindsight, whatever date it bears."""
    if stated and (not end or stated >= end):
        return stated
    return max(filter(None, [committed, end]), default=None) if committed or not end else end + WRITING_TIME


def _values(value: object) -> list[str]:
    parts = value if isinstance(value, list) else str(value).split(",") if value is not None else []
    return [text for part in parts if not isinstance(part, dict | list) and (text := str(part).strip())]


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _kind(patterns: Mapping[Kind, str], text: str) -> Kind | None:
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, text, re.IGNORECASE)), None)


def _type(name: str) -> SourceType | None:
    return _kind({**TYPES, "runbook": "runbooks?|playbooks?"}, name)


def _time(texts: list[str], strict: bool = False) -> datetime | None:
    with nullcontext() if strict else suppress(InputError):
        return parse_time(texts[0].removesuffix(" UTC")) if texts else None
    return None


def _radius(texts: list[str]) -> int | None:
    if texts and not texts[0].isdecimal():
        raise InputError(f"its radius, {texts[0]!r}, is not a number of hops")
    return int(texts[0]) if texts else None
