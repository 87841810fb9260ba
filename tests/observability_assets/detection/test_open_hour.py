import polars as pl

from observability_assets.detection import anomalies, sweep
from observability_assets.registry import GRAPH
from tests.building import builder
from tests.telemetry import T0, at, land, series, sweep_hours


def test_only_minutes_from_the_first_change_are_judged_until_the_hour_is_whole(tenant, monkeypatch):
    samples, judged, detect = series("db", "cpu", [4] * 30 + [90] * 30), [], sweep.detect
    monkeypatch.setattr(sweep, "detect", lambda *given: judged.append(given[1].window.end) or detect(*given))

    def arrive(rows):
        judged.clear()
        land(tenant, metrics=rows)
        sweep_hours(tenant)
        return judged[0], judged[-1]

    def stored():
        return [pl.read_parquet(tenant.file(name, T0)).rows() for name in (sweep.DATASET, anomalies.PART)]

    assert arrive(samples[:20] + samples[21:33]) == (at(1), at(33))
    assert arrive(samples[33:35]) == (at(34), at(35))
    extended = stored()
    assert at(32) in {row[0] for row in extended[0]}
    builder(tenant, rebuild=True).materialize(GRAPH[sweep.DATASET], T0)
    assert stored() == extended
    assert arrive(samples[20:21]) == (at(21), at(35))
    assert arrive(samples[35:]) == (at(1), at(60))
