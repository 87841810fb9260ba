import re
from pathlib import Path

import pytest
import yaml

from resources.config.errors import InputError
from resources.config.settings import read_settings
from resources.sources.pollers import POLLERS
from tests.commands import error_of, run


def test_init_adds_a_tenant_keeps_the_rest_and_every_example_in_it_is_valid(home):
    assert (run("init", "--tenant", "a").returncode, run("init", "--tenant", "b").returncode) == (0, 0)
    assert "already has the tenant 'a'" in error_of("init", "--tenant", "a")
    assert list(read_settings(home.settings_file).tenants) == ["a", "b"]
    home.settings_file.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", home.settings_file.read_text()))
    assert {source.type for source in read_settings(home.settings_file).tenants["b"].sources.values()} == set(POLLERS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tenants.a.sources.prometheus]\nurll = "http://p"', "tenants.a.sources.prometheus.urll: no such setting"),
        ('[tenants.a.sources.loki]\nurl = "http://l"', "sources.loki.query: Field required"),
        ('[tenants.a.sources.jaeger]\nurl = "http://me:pw@j"', "keep secrets out of the URL"),
        ('[tenants.a.sources.jaeger]\nurl = "j:16686"', "write it like http://"),
        ('[tenants.a.sources.graphite]\nurl = "http://g"', "expected tags: 'prometheus', 'loki'"),
        ('[tenants.a.sources.git]\npath = "repo"', "give the whole path"),
        ('[tenants.a]\ntoken = "abc"', "tenants.a.token: no such setting"),
        ('[tenants."../b"]', "use up to 63 lower-case"),
    ],
)
def test_a_wrong_setting_is_named(home, text, message):
    home.settings_file.write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_settings(home.settings_file)


def test_the_settings_that_the_compose_file_mounts_name_the_variables_that_it_sets():
    deploy = Path(__file__).parents[2] / "deploy"
    cluster = read_settings(deploy / "ontoscope.toml").cluster
    worker = yaml.safe_load((deploy / "compose.yaml").read_bytes())["services"]["worker"]
    assert {cluster.postgres_env, cluster.redis_env} <= set(worker["environment"])
    assert worker["scale"] == cluster.runs
