"""Changes that telemetry shows, whether or not anyone recorded them: a new version, and a flag's new variant."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import ceil

import polars as pl
from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import Component
from observability_assets.enrichers.appearances import CONFIRM_WITHIN, LOOK_BACK, Appearance, appearances
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import SIGHTED
from observability_assets.graph.facts import About, component_iri, dated, describe, event_iri
from observability_assets.identity.directory import Directory, directory_of
from observability_assets.rollups import releases
from observability_assets.rollups.sightings import namesakes_among, sighted, sighted_in
from ontology.vocabulary import CODE, CORR
from resources.config.clock import HOUR, MINUTE, minute_start

NAME = "inferred_changes"
HOURS_BACK = ceil((LOOK_BACK + CONFIRM_WITHIN) / 60)


def facts(inputs: Inputs) -> Iterator[Triple] | None:
    return None if "changes" in inputs.settings.switched_off else _facts(inputs)


def _facts(inputs: Inputs) -> Iterator[Triple]:
    """A change belongs to the hour in which it became certain."""
    directory = directory_of(inputs)
    for (service, flag), rows in _minutes(inputs).partition_by("service", "flag", as_dict=True).items():
        if rows["value"].n_unique() == 1:
            continue
        sightings: dict[int, Counter[str]] = defaultdict(Counter)
        for minute, value, seconds in rows.group_by("minute", "value").agg(pl.sum("seconds")).rows():
            sightings[minute][value] = seconds
        for each in appearances(sightings):
            if inputs.hour <= minute_start(each.confirmed) < inputs.hour + HOUR:
                yield from _change(directory, Component(service, service), flag, each, rows)


def _minutes(inputs: Inputs) -> pl.DataFrame:
    """Under names that tell namesakes apart, since staging's version says nothing of production's."""
    files = inputs.files(releases.DATASET, (inputs.hour - back * HOUR for back in range(HOURS_BACK + 1)))
    rows = pl.read_parquet(files, glob=False)
    seen = sighted_in(inputs, [inputs.hour - HOUR, inputs.hour])
    return namesakes_among(seen, inputs, sighted(rows)).renamed(rows)


def _change(
    directory: Directory, service: Component, flag: str, new: Appearance, rows: pl.DataFrame
) -> Iterator[Triple]:
    first = rows.filter(minute=new.minute, value=new.value).sort("first_seen", "source", "key").row(0, named=True)
    if flag:
        kind, summary = "config", f"Flag {flag} began to be {new.value} in {service.name}"
    else:
        kind = "rollback" if new.is_return else "deployment"
        summary = f"{service.name} began to run version {new.value}"
    about: About = {
        CODE.kind: kind,
        CORR.summary: f"{summary}, after {new.previous} (seen in its {first['source']})",
        CORR.component: component_iri(directory, service),
        CODE.inferredFrom: first["source"],
        CODE.attribute: first["key"],
        CODE.newValue: new.value,
        CODE.oldValue: new.previous,
        CODE.flag: flag or None,
    }
    iri = event_iri(directory, "change", first["first_seen"], service.name, flag, new.value)
    known = minute_start(new.confirmed) + MINUTE
    yield from describe(directory, service)
    yield from dated(iri, CODE.ConfigChange if flag else CODE.Deployment, first["first_seen"], known, about)


ENRICHER = Enricher(
    name=NAME,
    description="Each new version of a service and each new variant of a feature flag that telemetry shows.",
    inputs=(Input(releases.DATASET).hours(1).main(), Input(releases.DATASET).hours(HOURS_BACK), *SIGHTED),
    settings=("environment", "switched_off"),
    facts=facts,
    is_optional=True,
)
