import pytest

from observability_assets.investigation.competency import QUESTIONS, Scope, alerted, ask
from resources.config.errors import InputError
from tests.telemetry import at, configured, land, prepare_for_ranking, select, series, window

ESTATE = {
    "catalogue": [
        {"name": "cart", "kind": "service", "team": "buying", "cluster": "web", "role": "app", "calls": "db"},
        {"name": "h1.example.org", "kind": "host", "cluster": "web", "role": "app"},
        {"name": "h2.example.org", "kind": "host", "cluster": "web", "role": "cron"},
        {"name": "db", "kind": "service"},
    ],
    "alerts": [
        {"time": at(30), "end_time": at(70), "name": "CartErrors", "component": "cart"},
        {"time": at(200), "name": "Disk", "component": "ghost"},
    ],
    "changes": [
        {"time": at(-45), "summary": "restart long before", "component": "cart"},
        {"time": at(20), "summary": "config of db", "component": "db"},
        {"time": at(25), "summary": "reboot", "component": "H1.example.org:22"},
    ],
    "chat": [{"time": at(35), "message": "cart is down"}],
    "usage": [{"time": at(-1440 * back), "component": "www", "views": n} for back, n in enumerate([1, 4, 4])],
}
ANSWERS = {
    "service": (
        "cart",
        ["what", "text"],
        [("host", "h1.example.org"), ("restart", "restart long before"), ("restart", "reboot")],
    ),
    "near-alert": (
        "cart",
        ["what", "text"],
        [("owner", "buying"), ("config", "config of db"), ("restart", "reboot"), ("said", "cart is down")],
    ),
    "owner": ("h1", ["team"], [("buying",)]),
    "alerts": ("cart", ["alert"], [("CartErrors",)]),
    "impact": (None, ["site", "shortfall"], [("www", "0.75")]),
    "refused": (None, ["name", "lines"], [("ghost", "1")]),
    "incidents": ("cart", ["title"], []),
    "ladder": (
        None,
        ["source", "percent"],
        [("alerts", "50"), ("alerts", "50"), ("changes", "100"), ("chat", "100")],
    ),
}


@pytest.fixture
def estate(tenant):
    prepare_for_ranking(tenant, **ESTATE)
    return tenant


def test_every_question_has_its_answer(estate):
    assert ANSWERS.keys() == QUESTIONS.keys()
    for name, (component, columns, expected) in ANSWERS.items():
        rows = [tuple(row[column].value for column in columns) for row in ask(estate, name, Scope(component))]
        assert (name, rows) == (name, expected)
    with pytest.raises(InputError, match="is called 'kart'"):
        ask(estate, "owner", Scope("kart"))


def test_did_anything_alert_here_has_three_answers(estate):
    def answer(component, start, end):
        return alerted(estate, Scope(component, window(start, end)))[0]

    assert [answer("cart", 60, 65), answer("db", 60, 65), answer("cart", 120, 180)] == ["yes", "no", "no"]
    assert [answer("cart", 300, 310), answer("cart", 230, 250), answer("ghost", 190, 210)] == ["unknown"] * 3
    land(estate, alerts=[{"time": at(130), "name": "Late", "component": "db"}])
    assert answer("cart", 120, 180) == "unknown"


def test_a_source_that_is_switched_off_is_unknown_and_the_rest_of_the_hour_loads(tenant):
    tenant = configured(tenant, 'switched_off = ["alerts"]')
    prepare_for_ranking(tenant, metrics=series("web", "cpu", [1]), **ESTATE)
    assert alerted(tenant, Scope("db", window(60, 65))) == ("unknown", "switched off")
    loaded = f"SELECT ?e {{ [] harvest:enricher ?e ; harvest:hour '{at(0):%FT%TZ}'^^xsd:dateTime }}"
    assert select(tenant, loaded) == [(name,) for name in ("changes", "chat", "topology", "usage")]
