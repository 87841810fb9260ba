"""The `tuned_model` asset and its commands. A stand-in plays the model, and all else is real."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from observability_assets.feedback import confirmed
from observability_assets.interfaces.cli.main import app
from observability_assets.learning import standing
from observability_assets.operations import verify
from observability_assets.registry import GRAPH
from observability_assets.simulation import examples as simulating
from observability_assets.tuning import adapters, example, extra, judging
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from tests import building
from tests.commands import error_of
from tests.model import QUESTION, busy_database, with_settings
from tests.telemetry import at
from tests.tuning import confirm_busy_hours, stand_in_for_training

ASSET = "tuned_model"


@pytest.fixture(scope="module")
def simulated():
    with simulating.scratch_tenant() as scratch:
        busy_database(scratch)
        return example.example_of(scratch, QUESTION, "db", "cpu")


@pytest.fixture
def stand_in(monkeypatch, tenant, simulated):
    # Fewer hours to build.
    monkeypatch.setattr(judging, "ENOUGH_HELD_OUT", 5)
    example.land_simulated(tenant, [simulated])
    return stand_in_for_training(monkeypatch)


def tune(tenant, steps=12):
    building.refresh(tenant := with_settings(tenant, f"[tuning]\nsteps = {steps}"), ASSET)
    return standing.standing(tenant, ASSET)


def windows_in(samples):
    return {json.loads(each.messages[1]["content"].splitlines()[0])["window"][0] for each in samples}


def starts(hours):
    return {f"{at(60 * hour + 30):%FT%TZ}" for hour in hours}


def test_it_learns_from_earlier_incidents_and_is_promoted_on_the_latest(tenant, stand_in):
    confirm_busy_hours(tenant, 7)
    result = tune(tenant)
    (samples,) = stand_in.runs
    assert len(samples) == 12
    assert windows_in(samples) & starts(range(7)) == starts([0, 1])
    assert (result.last_trial.cases, result.last_trial.current, result.last_trial.candidate) == (5, 0, 1)
    assert [(each.id, each.cases) for each in result.versions] == [(result.in_use, 2)]
    assert adapters.in_use(tenant).files == b'["db", "db"]'


@pytest.mark.parametrize(
    ("base", "learns", "objection"),
    [
        (("db", "db"), ("db", "db"), "no better"),
        (("db", "mail"), ("db", "mail"), "no better"),
        (("db", "mail"), ("mail", "mail"), "names the cause in 0 cases, against 5 before"),
    ],
)
def test_a_candidate_that_does_not_win_is_not_kept_or_trained_again(tenant, stand_in, base, learns, objection):
    confirm_busy_hours(tenant, 5)
    stand_in.base, stand_in.learns = base, learns
    result = tune(tenant)
    assert (result.in_use, result.versions, tenant.matching(f"{adapters.PART}*")) == (None, [], {})
    assert objection in result.last_trial.objection
    building.materialize(with_settings(tenant, "[tuning]\nsteps = 12"), ASSET, rebuild=True)
    assert len(stand_in.runs) == 1


def test_a_later_version_must_beat_the_one_in_use_and_each_can_be_undone(tenant, stand_in):
    confirm_busy_hours(tenant, 5)
    first = tune(tenant).in_use
    held_back = tune(tenant, steps=13)
    assert (held_back.in_use, held_back.last_trial.current) == (first, 1)

    confirm_busy_hours(tenant, 5, first=5, cause="mail")
    stand_in.learns = ("mail", "mail")
    assert tune(tenant).in_use not in (first, None)
    assert adapters.in_use(tenant).files == b'["mail", "mail"]'

    standing.undo(tenant, ASSET)
    assert (tune(tenant).in_use, len(stand_in.runs)) == (first, 3)
    assert adapters.in_use(tenant).files == b'["db", "db"]'
    standing.undo(tenant, ASSET)
    assert adapters.in_use(tenant) is None


def test_no_incident_that_has_taught_a_version_judges_a_later_one(tenant, stand_in):
    confirm_busy_hours(tenant, 7)
    tune(tenant)
    # The last one turns out to have had a cause that its evidence does not show.
    confirmed.confirm(tenant, [confirmed.standing(tenant)[-1].model_copy(update={"component": "web"})])
    with pytest.raises(InputError, match="later than those that it has learnt from, and there are 4"):
        tune(tenant)
    assert adapters.in_use(tenant)


def test_another_tenants_incidents_neither_teach_nor_judge(tenant, lake, stand_in, simulated):
    confirm_busy_hours(other := lake.tenant_to_fill("other"), 6, first=10)
    example.land_simulated(other, [simulated])
    confirm_busy_hours(tenant, 4)
    with pytest.raises(InputError, match="there are 4"):
        tune(tenant)
    confirm_busy_hours(tenant, 2, first=4)
    tune(tenant)
    assert windows_in(stand_in.runs[0]) & starts(range(16)) == starts([0])
    assert adapters.in_use(other) is None


def test_an_example_outlives_its_hours(tenant):
    confirm_busy_hours(tenant, 2)
    building.refresh(tenant, example.CONFIRMED)
    before = example.stored(tenant, example.CONFIRMED)
    shutil.rmtree(tenant.partition(at(0)).folder)
    building.materialize(tenant := Tenant(tenant.name, tenant.home, tenant.db), example.CONFIRMED, rebuild=True)
    assert (len(before), example.stored(tenant, example.CONFIRMED)[0]) == (2, before[0])


def test_nothing_trains_unless_it_is_asked_to():
    from observability_assets.definitions import defs

    assert not GRAPH[ASSET].eager
    jobs = (defs.resolve_job_def(each.name) for each in defs.jobs)
    assert [job.name for job in jobs if ASSET in job.graph.node_names()] == []
    assert [each.name for each in GRAPH for wanted in each.inputs if wanted.asset == ASSET] == []
    assert verify.builder_of(ASSET) is verify.builder_of(f"{adapters.PART}0") is None


def test_the_command_simulates_once_and_says_what_to_do_next(tenant, monkeypatch, simulated):
    stand_in, seeds = stand_in_for_training(monkeypatch), []
    monkeypatch.setattr(extra, "is_installed", lambda: True)
    monkeypatch.setattr(simulating, "shop_example", lambda seed: seeds.append(seed) or simulated)
    confirm_busy_hours(tenant, 4)
    refused = CliRunner().invoke(app, ["model", "tune", "--tenant", "shop"])
    assert "5 confirmed incidents whose cause shows in the evidence, and there are 4" in str(refused.exception)
    assert (seeds, tenant.file(example.SIMULATED), tenant.file(ASSET)) == ([], None, None)

    confirm_busy_hours(tenant, 1, first=4)
    done = CliRunner().invoke(app, ["model", "tune", "--tenant", "shop", "--simulated", "2"])
    assert "Promoted. On 5 held-out cases" in done.stdout and "ontoscope model export --tenant shop" in done.stdout
    again = CliRunner().invoke(app, ["model", "tune", "--tenant", "shop", "--json"])
    assert json.loads(again.stdout)["in_use"] == adapters.in_use(tenant).version
    assert (seeds, len(stand_in.runs), "Nothing was trained" in again.stderr) == ([0, 1], 1, True)


@pytest.mark.skipif(extra.is_installed(), reason="the extra `tuning` is installed")
def test_without_the_extra_the_command_says_how_to_get_it(tenant):
    confirm_busy_hours(tenant, 5)
    before = tenant.undated.manifest()
    assert "run `make setup-tuning`" in error_of("model", "tune", "--tenant", "shop")
    assert tenant.undated.manifest() == before


def test_there_is_nothing_to_export_before_a_version_is_promoted(tenant, tmp_path):
    confirm_busy_hours(tenant, 1)
    assert "shop has no tuned model in use" in error_of("model", "export", "--tenant", "shop", tmp_path / "out")
    assert not (tmp_path / "out").exists()
