import pytest

from observability_assets.reports.rendering import as_html
from observability_assets.simulation.scenario import REASONS, scenario_for
from observability_assets.simulation.simulation import write_record, write_telemetry
from tests.reports import report_on
from tests.telemetry import T0, land_file, prepare_for_ranking


@pytest.mark.system
@pytest.mark.parametrize("seed", range(900, 900 + len(REASONS)), ids=REASONS)
def test_a_simulated_fault_of_each_reason_is_found_and_has_a_chart_that_moves(tenant, tmp_path, seed):
    scenario = scenario_for(seed, T0)
    for table, path in (write_telemetry(scenario, tmp_path) | write_record(scenario, tmp_path)).items():
        land_file(tenant, table, path)
    prepare_for_ranking(tenant)
    report = report_on(tenant, scenario.window)
    cause = report.answer.causes[0]
    assert (cause.service, cause.reason) == (scenario.fault.service, scenario.fault.reason)
    charts = {key: each.series for key, each in report.exhibits.items() if report.answer.evidence[key].is_signal}
    assert [key for key, series in charts.items() if not series] == []
    lead = charts[cause.evidence[0]]
    assert max(abs(value - lead.usual) for _, value in lead.window) > 0.2 * lead.usual
    assert report.headline in as_html(report)
