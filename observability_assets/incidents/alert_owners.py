"""Which service or machine each alert is about, under the name that the hour's telemetry gives it."""

import polars as pl

from observability_assets.identity.directory import HOST_NAMING, directory_of
from observability_assets.identity.location import Location
from observability_assets.rollups.sightings import namesakes_among, sighted, sighted_in
from resources.lake.reader import Reader

OWNER_SETTINGS = (*HOST_NAMING, "environment")
_OWNERS = dict.fromkeys(("owner", "node", "stage"), pl.String)


def with_owners(reader: Reader, alerts: pl.DataFrame) -> pl.DataFrame:
    """Adds `owner` and `stage`. Names become the graph's."""
    directory, found = directory_of(reader), []
    for (hour,), own in alerts.group_by(pl.col("time").dt.truncate("1h"), maintain_order=True):
        # Only an alert that says where it is, or names a pod, can mean something else than its service's plain name.
        is_plain = own["location"].is_null().all() and own["component"].eq_missing(own["service"]).all()
        seen = sighted_in(reader, [] if is_plain else [hour])
        # With no telemetry to show otherwise, a tenant is taken to have a production.
        assumed = [] if any(seen.values()) else [("", " ", Location(reader.settings.environment).text)]
        namesakes = namesakes_among(seen, reader, [*sighted(own), *assumed])
        for component, service, node, location in own.select("component", "service", "node", "location").rows():
            owner, node = namesakes.owner_of((component, service, location)), namesakes.node_of(node, location)
            names = (name and directory.seen(name, "service").name for name in (owner, node))
            found.append((*names, namesakes[owner].stage))
    return alerts.drop("node").hstack(pl.DataFrame(found, _OWNERS, orient="row"))
