"""An answer depends on what happened, and not on names, the clock, or what came later."""

from datetime import timedelta

import polars as pl
import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from observability_assets.simulation import shop
from observability_assets.simulation.scenario import scenario_for
from observability_assets.simulation.simulation import write_telemetry
from resources.config.clock import Window
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.telemetry import T0, prepare_for_ranking

# A surge, because it puts signals on nearly every service.
SCENARIO = scenario_for(7, T0)
WINDOW = Window(SCENARIO.window.start + timedelta(seconds=13), SCENARIO.window.end - timedelta(seconds=47))
NAMES = {name: f"svc{99 - position}" for position, name in enumerate(shop.SERVICES)}


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    files = write_telemetry(SCENARIO, tmp_path_factory.mktemp("shop"))

    def after(change, shift=timedelta()):
        with open_lake(open_home(tmp_path_factory.mktemp("home"))) as lake:
            tenant = lake.tenant_to_fill("shop")
            prepare_for_ranking(tenant, **{table: change(pl.read_parquet(path)) for table, path in files.items()})
            answer = rank_window(tenant, Question(comparison_of(Window(WINDOW.start + shift, WINDOW.end + shift))))
        return {cause.service: (cause.score, cause.reason, cause.level, cause.onset - shift) for cause in answer.causes}

    original = after(lambda rows: rows)
    assert len(original) >= 5
    return original, after


@pytest.mark.long
def test_renaming_every_service_changes_nothing(ranking):
    original, after = ranking
    renamed = after(lambda rows: rows.with_columns(pl.col("^(component|operation|message)$").str.replace_many(NAMES)))
    assert renamed == {NAMES[name]: cause for name, cause in original.items()}


def test_moving_the_window_onto_an_hour_boundary_changes_nothing(ranking):
    original, after = ranking
    shift = timedelta(minutes=48)
    assert (WINDOW.start + shift).hour != (WINDOW.end + shift).hour
    assert after(lambda rows: rows.with_columns(pl.col("time") + shift), shift) == original


def test_data_after_the_window_changes_nothing(ranking):
    original, after = ranking
    assert after(lambda rows: rows.filter(pl.col("time") < WINDOW.end)) == original
