"""Systems that have only metrics, in which sizes and timing must do what spans would."""

import pytest

from observability_assets.detection.signal import Family, comparison_of
from observability_assets.ranking.window import Question, examine, rank_window
from tests.systems.cases import draw_case, land_tables
from tests.telemetry import prepare_for_ranking, series, window

CALLS = [{"name": "web", "kind": "service", "calls": "cache;db"}]
QUESTION = Question(comparison_of(window(30, 36)))


def service(name, usual_ms, now_ms, requests):
    return series(name, "latency_ms", [usual_ms] * 30 + [now_ms] * 6) + series(name, "requests", [requests] * 36)


@pytest.mark.parametrize(("cache_requests", "share", "cause"), [(100, 0.1, "web"), (1000, 1, "cache")])
def test_a_callee_is_blamed_only_if_its_extra_time_adds_up_to_its_callers(tenant, cache_requests, share, cause):
    metrics = service("web", 100, 1000, 100) + service("cache", 30, 120, cache_requests)
    prepare_for_ranking(tenant, metrics=metrics, catalogue=CALLS)
    assert examine(tenant, QUESTION).context.accounts["web", "cache", Family.LATENCY] == pytest.approx(share)
    assert rank_window(tenant, QUESTION).likeliest == cause


def test_what_differed_from_an_old_baseline_before_the_window_gives_way_to_what_is_new(tenant):
    def latency(name, then, before, during):
        return series(name, "latency_ms", [then] * 30 + [None] * 80 + [before] * 10 + [during] * 6)

    prepare_for_ranking(tenant, metrics=latency("mail", 20, 900, 900) + latency("db", 20, 20, 80))
    assert rank_window(tenant, Question(comparison_of(window(120, 126), window(0, 30)))).likeliest == "db"


def test_an_earlier_fault_that_has_ended_does_not_make_the_next_one_old(tenant):
    db = [20] * 30 + [None] * 80 + [900] * 8 + [20] * 2 + [900] * 6
    mail = [20] * 30 + [None] * 80 + [20] * 10 + [80] * 6
    prepare_for_ranking(tenant, metrics=series("db", "latency_ms", db) + series("mail", "latency_ms", mail))
    assert rank_window(tenant, Question(comparison_of(window(120, 126), window(0, 30)))).likeliest == "db"


@pytest.mark.parametrize(("seed", "healthy"), [(2, False), (4, False), (6, False), (2, True), (4, True)])
def test_simulated_systems_get_their_cause_or_none(tenant, seed, healthy):
    case, tables = draw_case(seed, healthy)
    land_tables(tenant, tables)
    prepare_for_ranking(tenant)
    assert rank_window(tenant, case.question).likeliest == case.cause
