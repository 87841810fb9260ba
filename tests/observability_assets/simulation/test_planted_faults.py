import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from observability_assets.simulation.scenario import REASONS, scenario_for
from observability_assets.simulation.simulation import write_record, write_telemetry
from tests.telemetry import T0, land_file, prepare_for_ranking


@pytest.mark.parametrize("seed", range(900, 900 + len(REASONS)), ids=REASONS)
def test_a_simulated_fault_of_each_reason_is_found(tenant, tmp_path, seed):
    scenario = scenario_for(seed, T0)
    for table, path in (write_telemetry(scenario, tmp_path) | write_record(scenario, tmp_path)).items():
        land_file(tenant, table, path)
    prepare_for_ranking(tenant)
    answer = rank_window(tenant, Question(comparison_of(scenario.window)))
    assert (answer.causes[0].service, answer.causes[0].reason) == (scenario.fault.service, scenario.fault.reason)
