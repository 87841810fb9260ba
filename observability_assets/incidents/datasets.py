from datetime import datetime

import polars as pl

from observability_assets.baselines.profiles import PROFILES
from observability_assets.datasets.declaration import Asset, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import PREVIEW_ROWS, Json, Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.datasets.versions import hashed
from observability_assets.detection import sweep
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.telemetry import TELEMETRY_SETTINGS
from observability_assets.graph.gate import CATALOGUE_GRAPH
from observability_assets.identity.directory import CATALOGUE
from observability_assets.incidents import history, lasting, register
from observability_assets.incidents.episodes import LASTING, SIGNALS
from observability_assets.incidents.finding import COUNTED
from observability_assets.incidents.firings import ALERT_SETTINGS, ALERTS
from observability_assets.incidents.incident import Incident
from observability_assets.rollups.rollups import ROLLUPS
from resources.lake.incident_files import REGISTER, VERDICTS

_HOURLY = dict.fromkeys([*ALERTS, *map(Input, (*SIGNALS, "topology_graph", "changes", *COUNTED))])
_BY_PEOPLE = (Input(VERDICTS).snapshot().overlay(), history.HISTORY.snapshot().overlay())


def _clock(inputs: Inputs) -> datetime | None:
    """An open incident may close although nothing more arrives, and an alert may outlast a maintenance window."""
    if any(each.status == "open" for each in register.by_the_rules(inputs)):
        return inputs.run.now
    return max((each.end for each in inputs.settings.maintenance if each.end < inputs.run.now), default=None)


def _describe(inputs: Inputs) -> Metadata:
    found = register.stored(inputs)
    latest = [
        {**each.model_dump(mode="json", include={"id", "start", "end", "alerts"}), "on": ", ".join(each.components)}
        for each in found[: -PREVIEW_ROWS - 1 : -1]
    ]
    return {"open": sum(each.status == "open" for each in found), "preview": pl.DataFrame(latest)}


ASSETS = [
    Dataset(
        LASTING,
        "The signals of trouble that has gone on, judged against the hour before it began.",
        group="signals",
        inputs=(
            Input(sweep.DATASET).main(),
            Input(sweep.DATASET).hours(lasting.HOURS_KEPT).snapshot(),
            *(Input(each.name).hours(lasting.HOURS_KEPT + 1).snapshot() for each in ROLLUPS),
            Input(PROFILES).hours(lasting.HOURS_KEPT).snapshot(),
        ),
        version=hashed({name: each.version for name, each in DETECTORS.items()})[:8],
        settings=TELEMETRY_SETTINGS,
        schema=Parquet(sweep.STORED, top_by="severity"),
        kinds=("polars", "parquet"),
        build=lambda inputs: lasting.build(inputs, inputs.window),
    ),
    Asset(
        history.DATASET,
        "Every acknowledgement, assignment, note, merge, split, closing and undo, in order. It is only ever added to.",
        group="incidents",
        scope=Scope.TENANT,
        schema=Json(list[history.HistoryEntry]),
    ),
    Dataset(
        REGISTER,
        "Groups of alerts, and stretches of trouble that the detectors found, over all of the tenant's hours.",
        group="incidents",
        scope=Scope.TENANT,
        parts=(register.FOUND,),
        inputs=(*(each.every_hour() for each in _HOURLY), CATALOGUE, CATALOGUE_GRAPH, *_BY_PEOPLE),
        settings=(*ALERT_SETTINGS, "refresh_seconds", "mutes", "maintenance"),
        version="6",
        clock=_clock,
        schema=Json(list[Incident]),
        kinds=("polars",),
        build=register.build,
        describe=_describe,
    ),
]
