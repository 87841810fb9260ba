"""Failures or slowness that some attribute values account for, such as one version or one customer."""

import polars as pl

from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector
from observability_assets.detection.signal import Family
from observability_assets.detection.weights import CAUSE, SYMPTOM
from ontology.vocabulary import E2E


def _chart(request: ChartRequest) -> Candidates:
    signal, telemetry = request.signal, request.telemetry
    which = (pl.col("operation") == signal.subject) & (
        request.here() | (pl.col("target") == signal.component.name) | pl.lit(signal.component.is_slice)
    )
    panel = telemetry.operations if len(telemetry.operations.keys.filter(which)) else telemetry.outbound
    if signal.family == Family.ERRORS:
        return request.a_minute(panel, which, "failed_first", "failures a minute in {operation} on {component}")
    return request.a_minute(panel, which, "over_17", "spans of {operation} a minute over 131 ms on {component}")


DETECTOR = Detector(
    name="slice",
    # It needs the spans themselves, and not their rollups, so it runs when a window is ranked.
    detect=None,
    weights={Family.ERRORS: CAUSE, Family.LATENCY: SYMPTOM},
    ontology_class=E2E.ConfinedTrouble,
    source="traces",
    chart=_chart,
)
