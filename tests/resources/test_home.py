import json
from datetime import UTC, datetime

import pytest

from resources.config.errors import InputError
from resources.lake.home import open_home
from tests.telemetry import land, series


def test_a_store_from_a_later_version_is_refused(home):
    stamp = home.path / "store.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        open_home()


def test_older_data_moves_the_first_partition_back(home, tenant):
    land(tenant, metrics=[{"time": "2021-03-04T05:06:07Z", "component": "a", "metric": "m", "value": 1}])
    assert home.first_hour().isoformat() == "2021-03-04T05:00:00+00:00"


def test_the_first_partition_moves_on_as_the_home_ages_and_as_retention_deletes(home):
    def days_back(settings):
        home.settings_file.write_text(settings)
        return (datetime.now(UTC) - open_home().first_hour()).days

    stamp = home.path / "store.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"created": "2020-01-01T00:00:00Z"}))
    assert days_back("") == 30
    assert days_back("first_day = 2020-01-01\ntenants.a.retention_days = 90\ntenants.b.retention_days = 5") == 90
    assert days_back("first_day = 2020-01-01\ntenants.a.retention_days = 90\n[tenants.b]") > 365


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frist_day = 2024-01-01", "frist_day: no such setting"),
        ("[tenants.a]\npod_patterns = ['(']", "not a regular expression"),
        ("= 1", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(home, text, message):
    (home.path / "ontoscope.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        _ = open_home().settings


@pytest.mark.parametrize("name", ["a|b", "a,b", "[a]", "../a", "a/b", "", "Shop", "a\n"])
def test_a_name_that_would_break_a_key_or_path_is_refused(lake, name):
    with pytest.raises(InputError, match="cannot name a tenant"):
        lake.tenant_to_fill(name)


def test_tenants_keep_their_own_hours(lake):
    land(lake.tenant_to_fill("a"), metrics=series("web", "cpu", [1]))
    assert (len(lake.tenant("a").hours()), lake.tenant_to_fill("b").hours()) == (1, [])


def test_a_home_of_an_earlier_format_is_marked_as_todays_and_keeps_its_age(home):
    stamp = home.path / "store.json"
    stamp.write_text('{"format_version": 1, "created": "2024-05-17T09:00:00Z"}')
    assert open_home().created.year == 2024
    assert stamp.read_text() == '{"format_version":2,"created":"2024-05-17T09:00:00Z"}'
