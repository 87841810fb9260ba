"""What the memory has on an answer's cause and alerts, as of the window's end."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import polars as pl

from observability_assets.enrichers.coverage import Coverage
from observability_assets.incidents.firings import ALERT_SETTINGS, ALERTS, firings
from observability_assets.incidents.incident import LEAD, Incident
from observability_assets.knowledge import index
from observability_assets.knowledge.query import Query
from observability_assets.knowledge.search import SEARCH, SEARCH_SETTINGS, open_memory
from observability_assets.ranking.answer import Answer
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.lake.reader import Reader

MAX_CITED = 3
MAX_ALERTS = 5
EVIDENCE_ASKED = 3
# The source and status in the coverage when the memory could not be searched.
UNREAD: Final = ("memory", "missing")
# What `remembering` reads.
RECALL, RECALL_SETTINGS = (*ALERTS, *SEARCH), (*ALERT_SETTINGS, *SEARCH_SETTINGS)


@dataclass(frozen=True)
class Alert:
    name: str
    owner: str | None
    severity: str | None
    summary: str | None
    labels: dict[str, str]


def alerts_behind(reader: Reader, answer: Answer, incident: Incident | None) -> list[Alert]:
    """The first firing of each of the incident's rules, or of each rule on the cause's chain. The cause's own lead."""
    window, cause = Window(answer.start - LEAD, answer.end), answer.likeliest
    steps = [answer.evidence[key] for key in answer.causes[0].chain] if cause else []
    places = {step.owner for step in steps}
    firsts = {
        each.name: each
        for each in sorted(firings(reader, window.hours()), key=lambda each: (each.owner != cause, each.start))[::-1]
        if window.start <= each.start <= window.end
        if (each.name in incident.alert_names if incident else each.owner in places or not cause)
    }
    alerts = []
    for each in [*firsts.values()][::-1][:MAX_ALERTS]:
        rows = pl.scan_parquet(reader.files("alerts", window.hours()), glob=False).filter(
            labels=each.labels, time=each.start
        )
        for severity, summary in (
            rows.filter(pl.col("known_at") <= answer.end).select("severity", "summary").head(1).collect().rows()
        ):
            alerts.append(Alert(each.name, each.owner, severity, summary, json.loads(each.labels)))
    return sorted(alerts, key=lambda each: each.owner != cause)


def labelled(alerts: Sequence[Alert], *names: str) -> list[str]:
    return list(dict.fromkeys(value for each in alerts for name in names if (value := each.labels.get(name))))


def environment_of(reader: Reader, alerts: Sequence[Alert]) -> str:
    return next(iter(labelled(alerts, "environment", "env")), reader.settings.environment)


def own_id(incident_id: str) -> str:
    """The `source_id` of a confirmed incident."""
    return f"incident:{incident_id}"


def remembering(reader: Reader, answer: Answer, incident: Incident | None) -> Answer:
    """A memory that cannot be read is a gap in the coverage."""
    own = {own_id(name) for name in incident.ids} if incident else set()
    others = [each for each in answer.coverage if each.source != "memory"]
    try:
        if not index.current(reader) or not (query := _query(reader, answer, alerts_behind(reader, answer, incident))):
            return answer
        with open_memory(reader) as memory:
            found = memory.search(query)
    except Exception as error:  # noqa: BLE001
        reader.journal.failure("searching the memory failed", error)
        gap = Coverage(*UNREAD, str(error) if isinstance(error, InputError) else "could not be read")
        return answer.model_copy(update={"similar": [], "coverage": [*others, gap]})
    hits = [hit for hit in found.hits if hit.source_id not in own][:MAX_CITED]
    notes = found.notes + [f"the filter on {name} was relaxed" for name in found.relaxed if hits]
    return answer.model_copy(
        update={"similar": hits, "coverage": [*others, Coverage("memory", "ok", "; ".join(notes))]}
    )


def following(reader: Reader, ranked: Answer, final: Answer, incident: Incident | None) -> Answer:
    """If a model has changed the first cause, or named one, what is cited changes with it."""
    same = [each.likeliest and (each.likeliest, each.causes[0].reason) for each in (ranked, final)]
    return final if len(set(same)) < 2 else remembering(reader, final, incident)


def _query(reader: Reader, answer: Answer, alerts: Sequence[Alert]) -> Query | None:
    causes = answer.causes[:1] if answer.likeliest else []
    words = [text for cause in causes for text in (cause.owner, cause.reason.replace("_", " "))]
    words += [answer.evidence[key].summary for cause in causes for key in cause.evidence[:EVIDENCE_ASKED]]
    words += [text[:300] for each in alerts for text in (each.name, each.summary) if text]
    if not words:
        return None
    return Query(
        text=". ".join(words),
        service=list(
            dict.fromkeys(
                [*(cause.service or cause.component for cause in causes), *filter(None, (a.owner for a in alerts))]
            )
        ),
        alert_rule=[each.name for each in alerts],
        severity=[each.severity for each in alerts if each.severity],
        region=labelled(alerts, "region"),
        environment=environment_of(reader, alerts),
        as_of=answer.end,
        category=[cause.reason for cause in causes if cause.reason != "unknown"],
        top=MAX_CITED + 1,
        # Another service's runbook is worse than none.
        may_relax=("severity", "alert_rule"),
    )
