"""Alerts' firings and resolutions, folded into episodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import SIGHTED, Row, ladder_for, rows_of
from observability_assets.graph.facts import About, dated, event_iri, linked
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Line
from observability_assets.identity.pods import POD_NAMING
from observability_assets.lake.alert_notices import REOPEN_WITHIN, resolutions
from ontology.vocabulary import ALERT, CORR
from resources.config.clock import HOUR

HOURS_BACK = 24


@dataclass(frozen=True)
class Firing:
    row: Row
    known_at: datetime
    # Each end that a notice gave, and when that was known.
    ends: dict[datetime, datetime]


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory, ladder = directory_of(inputs), ladder_for(inputs, inputs.hour)

    @cache
    def firings_in(hour: datetime) -> dict[str, list[Firing]]:
        return _firings(rows_of(inputs, "alerts", [hour]))

    resolved = resolutions(inputs, [inputs.hour])
    for labels, firings in firings_in(inputs.hour).items():
        history = [
            each for back in range(HOURS_BACK, -1, -1) for each in firings_in(inputs.hour - back * HOUR).get(labels, [])
        ]
        for firing in firings:
            row, first = firing.row, _first_of_episode(firing, history)
            iri, episode = (
                event_iri(directory, "alert", labels, row["time"]),
                event_iri(directory, "episode", labels, first.row["time"]),
            )
            summary = row["summary"] or row["name"]
            about = {ALERT.name: row["name"], ALERT.labels: labels, ALERT.level: row["severity"], CORR.summary: summary}
            yield from dated(
                iri,
                ALERT.Firing,
                row["time"],
                firing.known_at,
                {**about, ALERT.status: "firing", ALERT.inEpisode: episode},
            )
            yield from dated(episode, ALERT.Episode, first.row["time"], first.known_at, {ALERT.name: row["name"]})
            yield from linked(directory, iri, ladder.link(Line(firing.known_at, summary, row["component"])), summary)
            last = resolved.get((labels, row["time"]))
            if last and last.end in firing.ends and not (last.withdrawn and firing is firings[-1]):
                resolution = event_iri(directory, "resolution", labels, row["time"])
                ends: About = {ALERT.resolves: iri, ALERT.status: "resolved"}
                yield from dated(resolution, ALERT.Resolution, last.end, firing.ends[last.end], ends)


def _firings(rows: list[Row]) -> dict[str, list[Firing]]:
    by_labels: dict[str, dict[datetime, Firing]] = {}
    # Firing notices first, so that what a firing says was known when it fired. Silenced ones are left out.
    for row in sorted(rows, key=lambda row: (row["time"], row["status"])):
        if row["status"] == "firing" and not row["fired"]:
            continue
        firing = by_labels.setdefault(row["labels"], {}).setdefault(row["time"], Firing(row, row["known_at"], {}))
        if row["status"] == "resolved":
            firing.ends.setdefault(row["end_time"], max(row["end_time"], row["known_at"], firing.known_at))
    return {labels: list(firings.values()) for labels, firings in by_labels.items()}


def _first_of_episode(firing: Firing, history: list[Firing]) -> Firing:
    first = firing
    for earlier in reversed(history[: history.index(firing)]):
        if first.row["time"] - max(earlier.ends, default=earlier.row["time"]) > REOPEN_WITHIN:
            break
        first = earlier
    return first


ENRICHER = Enricher(
    name="alerts",
    description="Each firing with its components and its resolution. Firings that follow closely share an episode.",
    inputs=(Input("alerts").main(), Input("alerts").hours(HOURS_BACK), *SIGHTED),
    settings=POD_NAMING,
    version="2",
    facts=facts,
)
