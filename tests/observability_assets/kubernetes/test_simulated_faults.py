"""One simulated cluster for each kind of fault. The benchmark `kubernetes_faults` runs many more."""

import pytest

from tests.benchmarks.kubernetes_faults import answer_to
from tests.clusters.cases import case_of
from tests.clusters.faults.catalogue import FAULTS
from tests.manifests import first_cause
from tests.telemetry import at


@pytest.mark.parametrize("fault", FAULTS)
def test_the_faulty_object_is_first_with_a_fitting_finding(fault, tmp_path):
    case = case_of(fault, 1, at(30))
    assert first_cause(answer_to(case.cluster, tmp_path / "a.json")) in [(case.component, f) for f in case.findings]


@pytest.mark.parametrize("seed", range(6))
def test_a_healthy_clusters_warts_are_no_cause(seed, tmp_path):
    assert answer_to(case_of(None, seed, at(30)).cluster, tmp_path / "a.json").verdict == "no_anomaly"
