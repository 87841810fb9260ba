"""The files that an estate's owners would hand over."""

import json
from datetime import timedelta

from tests.production.estate import Call
from tests.production.otlp_files import write_otlp
from tests.production.table_files import write_table, write_tables


def write_files(case, folder, origin):
    """Yields each file's format and path. `origin` is when the case begins."""
    estate, epoch = case.traffic.estate, int(origin.timestamp())
    yield from (write_tables if estate.habits.own_tables else write_otlp)(case, folder, epoch * 10**9)
    changes = [change | {"time": origin + timedelta(seconds=change["time"])} for change in estate.changes]
    yield write_table(folder, "changes", changes)
    if estate.habits.catalogue or case.traffic.scenario.catalogue:
        yield write_table(folder, "catalogue", list(_catalogue(estate)))
    if case.exporter_series:
        (path := folder / "exporters.json").write_text(json.dumps(_query_range(case.exporter_series, epoch)))
        yield "prometheus", path


def _catalogue(estate):
    yield {"name": estate.platform, "kind": "service", "team": "infrastructure", "calls": None}
    for service in estate.services:
        calls = {step.service for step in service.steps(Call)}
        if service in estate.platform_users:
            calls.add(estate.platform)
        yield {"name": service.name, "kind": "service", "team": "product", "calls": ";".join(sorted(calls)) or None}


def _query_range(all_series, epoch):
    result = [
        {
            "metric": {"__name__": series.name, **series.labels},
            "values": [[epoch + time, str(value)] for time, value in series.samples],
        }
        for series in all_series
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}
