"""User impact: an hour's views beside the usual level for that hour."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from statistics import median

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import rows_of
from observability_assets.graph.facts import About, component_iri, dated, describe, event_iri
from observability_assets.identity.directory import directory_of
from ontology.vocabulary import CORR, USERS, decimal
from resources.lake.reader import Reader

# The same weekday is the better guide. Until there are enough weeks, the days before stand in.
COMPARABLE_DAYS = ((7, 14, 21, 28), (1, 2, 3, 4, 5, 6, 7))
MIN_DAYS = 2


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory = directory_of(inputs)
    pasts = [[_views(inputs, inputs.hour - timedelta(days=back)) for back in days] for days in COMPARABLE_DAYS]
    for (site, audience), views in _views(inputs, inputs.hour).items():
        entity, usual = directory.seen(site, "endpoint"), _usual(pasts, (site, audience))
        about: About = {
            CORR.component: component_iri(directory, entity),
            CORR.subject: audience or None,
            USERS.views: decimal(views),
            USERS.usualViews: None if usual is None else decimal(usual),
            USERS.shortfall: decimal(1 - views / usual) if usual else None,
        }
        iri = event_iri(directory, "impact", inputs.hour, site, audience)
        yield from describe(directory, entity)
        yield from dated(iri, USERS.Impact, inputs.hour, inputs.window.end, about)


def _views(reader: Reader, hour: datetime) -> dict[tuple[str, str], float]:
    views: dict[tuple[str, str], float] = defaultdict(float)
    for row in rows_of(reader, "usage", [hour]):
        views[row["component"], row["audience"]] += row["views"]
    return views


def _usual(pasts: Sequence[Sequence[dict[tuple[str, str], float]]], key: tuple[str, str]) -> float | None:
    samples = ([hour[key] for hour in past if key in hour] for past in pasts)
    return next((median(each) for each in samples if len(each) >= MIN_DAYS), None)


ENRICHER = Enricher(
    name="usage",
    description="Each site's views in the hour, and how far they fall short of the usual for that hour.",
    inputs=(Input("usage").main(), Input("usage", back=tuple(24 * day for days in COMPARABLE_DAYS for day in days))),
    facts=facts,
)
