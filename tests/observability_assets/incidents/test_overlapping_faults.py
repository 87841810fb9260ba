import pytest

from tests import building
from tests.telemetry import land, series

CALLS = [{"name": name, "kind": "service", "calls": calls} for name, calls in (("web", "db;cache"), ("mail", "smtp"))]


def slow_from(name, minute):
    return series(name, "latency_ms", [20] * minute + [400] * (58 - minute))


@pytest.mark.parametrize(
    ("starts", "catalogue", "incidents"),
    [
        ({"db": 35, "web": 45}, CALLS, [{"db", "web"}]),
        ({"db": 35, "cache": 36, "web": 37}, CALLS, [{"db", "cache", "web"}]),
        ({"db": 35, "mail": 36}, CALLS, [{"db"}, {"mail"}]),
        ({"db": 35, "web": 35, "cache": 47}, CALLS, [{"db", "web"}, {"cache"}]),
        ({"db": 35, "mail": 36}, None, [{"db", "mail"}]),
        ({"db": 35, "mail": 47}, None, [{"db"}, {"mail"}]),
    ],
)
def test_trouble_is_one_incident_only_if_it_could_be_one_fault(tenant, starts, catalogue, incidents):
    metrics = [row for name, minute in starts.items() for row in slow_from(name, minute)]
    land(tenant, metrics=metrics, **({"catalogue": catalogue} if catalogue else {}))
    building.harvest(tenant)
    assert [set(each.components) for each in building.incidents(tenant)] == incidents
