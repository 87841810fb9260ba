from dataclasses import replace

import numpy as np
import pytest

from observability_assets.detection import thresholds
from observability_assets.detection.detector import Detector
from observability_assets.detection.detectors import DETECTORS, metric, silence
from observability_assets.detection.signal import Family, Signal, comparison_of
from observability_assets.detection.weights import CAUSE, HINT
from observability_assets.exam.case import Case, set_cases
from observability_assets.exam.runner import run_exam
from observability_assets.incidents.episodes import episodes, signals_of
from observability_assets.ranking.window import Question, rank_window
from observability_assets.remediation.proposal import propose
from observability_assets.reports.composing import compose
from ontology.vocabulary import METRIC
from tests.building import refresh
from tests.telemetry import at, prepare_for_ranking, select, series, sweep_hours, window


def over_quota(telemetry, comparison):
    panel = telemetry.metrics
    for row in np.flatnonzero((panel.values("mean", comparison.window) > 100).any(axis=1)):
        start, end = comparison.window.start, comparison.window.end
        yield Signal("quota", Family.DISK, panel.component(row), panel.key(row, "metric"), start, end, 0.7, "Too full")


def quota_chart(request):
    panel, comparison = request.telemetry.metrics, request.comparison
    baseline, during = panel.usual("mean", comparison), panel.values("mean", comparison.window)
    return request.level(panel, request.rows(panel, request.of("metric")), baseline, during, "{metric} in use")


QUOTA = Detector(
    name="quota",
    detect=over_quota,
    weights={Family.DISK: CAUSE},
    ontology_class=METRIC.Anomaly,
    source="metrics",
    chart=quota_chart,
)


def test_a_newly_registered_detector_is_ranked_charted_and_turned_into_facts(tenant, monkeypatch):
    # Too small a rise for any other detector.
    prepare_for_ranking(tenant, metrics=series("db", "files", [100] * 31 + [101] * 3))
    question = Question(comparison_of(window(30, 34)))
    assert rank_window(tenant, question).causes == []

    monkeypatch.setitem(DETECTORS, QUOTA.name, QUOTA)
    answer = rank_window(tenant, question)
    (cause,) = answer.causes
    assert (cause.component, cause.reason, cause.score) == ("db", "disk", 0.7)

    chart = compose(tenant, question, answer, propose(tenant, answer, None)).exhibits[cause.evidence[0]].series
    assert (chart.label, chart.window) == ("files in use", [(at(30), 100), (at(31), 101), (at(32), 101), (at(33), 101)])

    sweep_hours(tenant)
    refresh(tenant, "signals_graph")
    assert select(tenant, "SELECT ?summary { [] a metric:Anomaly ; corr:summary ?summary }") == [("Too full",)]
    assert [each.components for each in episodes(signals_of(tenant, tenant.hours()))] == [["db"]]


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(thresholds, "MIN_DEVIATION", 4.0),
        lambda patch: patch.setattr(metric, "SATURATED", 90.0),
        lambda patch: patch.setitem(DETECTORS, "silence", replace(silence.DETECTOR, weights={Family.LIVENESS: HINT})),
    ],
    ids=["a shared threshold", "a detector's own threshold", "a weight"],
)
def test_the_exam_fingerprint_changes_with(tenant, monkeypatch, change):
    prepare_for_ranking(tenant, metrics=series("db", "cpu", [4] * 34))
    set_cases(tenant, [Case(name="quiet", question=Question(comparison_of(window(30, 34))), faults=())])
    before = run_exam(tenant).fingerprint
    change(monkeypatch)
    assert run_exam(tenant).fingerprint != before
