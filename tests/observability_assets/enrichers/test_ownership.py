from datetime import timedelta

from observability_assets.graph.profile import profile_of
from observability_assets.identity.directory import directory_of
from observability_assets.identity.ownership import team_of
from observability_assets.investigation.competency import Scope, ask
from tests.telemetry import at, land, prepare_for_ranking, select, series, window

NEXT_YEAR = at(0) + timedelta(days=365)
CART = {"name": "cart", "kind": "service"}
HANDOVERS = [
    {**CART, "team": "founders"},
    {**CART, "team": "buying", "valid_from": at(60)},
    {**CART, "team": "platform", "valid_from": NEXT_YEAR},
]


def owners(tenant, scope):
    return [row["team"].value for row in ask(tenant, "owner", scope)]


def test_the_owner_is_the_team_of_the_time_that_is_asked_about(tenant):
    prepare_for_ranking(tenant, catalogue=HANDOVERS, alerts=[{"time": at(5), "name": "Down", "component": "cart"}])
    owned = "SELECT ?team { [] ops:ownedBy/ops:name ?team }"
    assert select(tenant, owned) == [("buying",)]
    for time, team in ((at(59), "founders"), (at(60), "buying"), (NEXT_YEAR, "platform")):
        assert select(tenant, owned, time) == [(team,)]
        assert owners(tenant, Scope("cart", as_of=time)) == [team]
        assert team_of(directory_of(tenant), "cart", time) == team
    assert (owners(tenant, Scope("cart")), owners(tenant, Scope("cart", window(0, 60)))) == (["buying"], ["founders"])
    assert profile_of(tenant, "cart", [], None).relations["owner"] == ["buying"]
    assert [row["text"].value for row in ask(tenant, "near-alert", Scope())] == ["founders"]


def test_a_row_that_is_ingested_again_with_an_end_ends_the_ownership(tenant):
    land(tenant, catalogue=[{**CART, "team": "buying"}])
    prepare_for_ranking(tenant, catalogue=[{**CART, "team": "buying", "valid_until": at(60)}])
    assert (owners(tenant, Scope("cart", as_of=at(0))), owners(tenant, Scope("cart"))) == (["buying"], [])


def test_namesakes_have_the_team_of_their_plain_name(tenant):
    places = (f'{{"service.name": "cart", "k8s.namespace.name": "{name}"}}' for name in ("east", "west"))
    metrics = [row for place in places for row in series("cart", "cpu", [1], resource=place)]
    prepare_for_ranking(tenant, catalogue=HANDOVERS, metrics=metrics)
    assert owners(tenant, Scope("cart (east)")) == ["buying"]
    assert profile_of(tenant, "cart (east)", tenant.hours(), None).relations["owner"] == ["buying"]
