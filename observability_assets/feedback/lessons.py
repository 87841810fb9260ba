"""Writes up a confirmed incident, for the memory and for tuning a model."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from observability_assets.detection.signal import comparison_of
from observability_assets.enrichers.surroundings import rows_of
from observability_assets.incidents.incident import Incident
from observability_assets.investigation.agents.agent import messages_for
from observability_assets.investigation.agents.verifier import MAX_CITED, UNKNOWN, Claim, onset_of
from observability_assets.investigation.bundle import Bundle
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.investigation.evidence.view import Item, View
from observability_assets.investigation.recall import alerts_behind, environment_of, labelled
from observability_assets.knowledge.fields import environment_named
from observability_assets.ranking.window import Question
from observability_assets.remediation.card import Lesson, Notes
from observability_assets.rollups import log_lines, rollups
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from resources.config.clock import Window, iso
from resources.lake.reader import Reader
from resources.lake.scrubbing import scrub

AROUND = timedelta(minutes=15)
MAX_LINES = 15
MAX_LINE = 300
# How many rows a right reply cites for its reason.
MAX_SHOWING = 2
_SENDER = ["component", "service", "location"]


@dataclass(frozen=True)
class Finding:
    """What a person says was the cause, and what they did."""

    component: str
    reason: str
    notes: Notes
    # The approved steps, which stand in until something is known to have worked.
    steps: Sequence[str]
    known_at: datetime


def lesson_from(reader: Reader, incident: Incident, bundle: Bundle, finding: Finding) -> Lesson:
    view, notes, alerts = bundle.view, finding.notes, alerts_behind(reader, bundle.answer, incident)
    around = Window(incident.start - AROUND, max(min(incident.start + AROUND, finding.known_at), incident.start))
    environment = environment_named(environment_of(reader, alerts))
    front = {
        "type": "confirmed incident",
        "title": f"{finding.component}: {finding.reason.replace('_', ' ')}, {incident.start:%Y-%m-%d %H:%M}",
        "service": [finding.component],
        "alert_rule": incident.alert_names,
        "severity": [each.severity for each in alerts if each.severity],
        "environment": environment,
        "region": labelled(alerts, "region"),
        "start": iso(incident.start),
        "end": iso(min(incident.last_seen, finding.known_at)),
        "category": finding.reason,
        "status": "verified" if notes.worked else "unverified",
        "known_at": iso(finding.known_at),
    }
    signals = sorted(
        (item for item in view.items if item.is_signal), key=lambda item: finding.component not in item.about
    )
    sections = {
        "What worked": notes.worked,
        "Approved fix": [] if notes.worked else finding.steps,
        "Disproved": notes.disproved,
        "Still a guess": notes.guesses,
        "Alerts": [f"{each.name}: {each.summary or ''}" for each in alerts],
        "Signals": [f"{item.about[0]}: {item.evidence.summary}"[:MAX_LINE] for item in signals],
        "Changes": _told(reader, "changes", "summary", around),
        "Log templates": _templates(reader, finding.component, around),
        "Chat": _told(reader, "chat", "message", around),
    }
    body = "".join(f"\n## {heading}\n\n{_bullets(lines)}\n" for heading, lines in sections.items() if lines)
    is_node = any(item.evidence.service is None for item in view.of("metrics", "neighbours", about=finding.component))
    return Lesson(
        question=Question(comparison_of(Window(view.start, view.end)), incident.symptom, incident.stage),
        start=incident.start,
        component=finding.component,
        service=None if is_node else finding.component,
        reason=finding.reason,
        alert_rules=incident.alert_names,
        environment=environment,
        account=f"---\n{json.dumps(front, ensure_ascii=False)}\n---\n{body}",
        messages=_example(view, finding),
    )


def _bullets(lines: Iterable[str]) -> str:
    """Indented, so that no text can begin a section of its own."""
    return "\n".join("- " + "\n  ".join(line.strip().splitlines()) for line in list(lines)[:MAX_LINES])


def _told(reader: Reader, table: str, column: str, window: Window) -> list[str]:
    rows = [] if table in reader.settings.switched_off else rows_of(reader, table, window.hours())
    inside = (row for row in rows if window.start <= row["time"] and (row.get("known_at") or row["time"]) < window.end)
    return [f"{row['time']:%H:%M} {row[column][:MAX_LINE]}" for row in inside]


def _templates(reader: Reader, component: str, window: Window) -> list[str]:
    """The errors first, which the rollup has, and then the commonest of the rest."""
    if not (files := reader.files("logs", window.hours())):
        return []
    own = pl.coalesce("service", "component") == component
    namesakes = namesakes_among(sighted_in(reader, window.hours()), reader)
    minutes = namesakes.renamed(rollups.read(rollups.LOG_MINUTES, reader, window))
    errors = minutes.filter(own, "is_error")["pattern"].unique()
    # An hour that an earlier release built has no locations until it is built again.
    schema = {**dict.fromkeys([*_SENDER, "message"], pl.String()), "time": pl.Datetime("us", "UTC")}
    lines = pl.scan_parquet(files, glob=False, schema=schema, missing_columns="insert", extra_columns="ignore")
    lines = lines.filter(pl.col("time").is_between(window.start, window.end, "left"))
    senders = lines.select(_SENDER).unique().collect()
    senders = senders.filter(namesakes.renamed(senders).select(own).to_series())
    lines = lines.join(senders.lazy(), on=_SENDER, how="semi", nulls_equal=True)
    counts = lines.group_by(pattern=log_lines.PATTERN).len().collect()
    counts = counts.sort(pl.col("pattern").is_in(errors.implode()), "len", "pattern", descending=True)
    return [f"{pattern} (×{count})" for pattern, count in counts.head(MAX_LINES).rows()]


def _example(view: View, finding: Finding) -> list[dict[str, str]]:
    shown = brief(view)
    claim = right_claim(view, shown, finding.component, finding.reason)
    return [*scrubbed_prompt(view, shown), {"role": "assistant", "content": claim.model_dump_json()}] if claim else []


def scrubbed_prompt(view: View, shown: Sequence[Item]) -> list[dict[str, str]]:
    return [{"role": each["role"], "content": scrub(each["content"])} for each in messages_for(view, shown)]


def right_claim(view: View, shown: Sequence[Item], component: str, reason: str | None) -> Claim | None:
    """A reply that names the cause and passes the verifier.

    None if no signal on the cause is shown, since any reply would then teach a model to guess. For the same reason,
    a `reason` that nothing shows becomes `unknown`. Where nobody gave one, it is the ranker's.
    """
    own = [item for item in shown if component in item.about]
    if not (lead := next((item for item in own if item.is_signal), None)):
        return None
    reason = reason or next((each.reason for each in view.suspects if each.name == component), UNKNOWN)
    showing = [item for item in own if reason in item.reasons][:MAX_SHOWING]
    cited = dict.fromkeys(item.id for item in (lead, *showing, *(item for item in own if item.is_testimony)))
    return Claim(
        component=component,
        reason=reason if showing else UNKNOWN,
        onset=onset_of(view, lead),
        evidence=[*cited][:MAX_CITED],
    )
