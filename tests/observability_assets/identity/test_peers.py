import json

import pytest

from observability_assets.identity.namesakes import Namesakes
from observability_assets.identity.peers import Call, Peers


def peers_of(*said, traced=("web", "cart"), reporting=()):
    calls = [Call("web", f"call {number}", json.dumps(each)) for number, each in enumerate(said)]
    namesakes = Namesakes([(name, name, None) for name in traced], [(*each, None) for each in reporting], "production")
    peers = Peers({call: set() for call in calls}, set(traced), reporting, namesakes)
    return [peers.targets[call] for call in calls], peers


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ({"name": "orders-db", "address": "10.0.0.5", "system": "mysql"}, "orders-db"),
        ({"address": "db.internal:5432", "system": "postgresql"}, "db.internal"),
        ({"address": "k1:9092,k2:9092", "system": "kafka", "role": "producer"}, "k1"),
        ({"system": "sqlite"}, "sqlite"),
        ({"address": "cart.shop.svc.cluster.local:8080"}, "cart"),
        ({"address": "cart.example.com"}, "cart.example.com"),
        # A database is not the service that it is named after.
        ({"address": "cart", "system": "redis"}, "cart (redis)"),
    ],
)
def test_a_peer_is_a_known_service_or_else_has_its_own_name_or_address(said, name):
    assert peers_of(said)[0] == [name]


def test_two_stores_on_one_host_are_two_components():
    names, _ = peers_of({"address": "localhost", "system": "redis"}, {"address": "localhost", "system": "postgresql"})
    assert names == ["localhost (redis)", "localhost (postgresql)"]


def test_an_exporter_that_gives_only_its_kind_is_joined_to_the_one_store_of_that_kind():
    one, another = ({"address": host, "system": "postgresql"} for host in ("db1", "db2"))
    exporter = [("postgres", "postgres")]
    assert peers_of(one, reporting=exporter)[1].renames == {exporter[0]: ("db1", "db1")}
    assert peers_of(one, another, reporting=exporter)[1].renames == {}
