import pytest

from observability_assets.graph.facts import component_iri
from observability_assets.identity.directory import Entity, directory_of
from observability_assets.identity.linking import Ladder, Line
from observability_assets.identity.naming import Naming
from tests.telemetry import at, prepare_for_ranking

CATALOGUE = [
    {"name": "db1127.eqiad.wmnet", "kind": "host", "aliases": "the s7 primary", "valid_until": at(60)},
    {"name": "db1181.eqiad.wmnet", "kind": "host", "aliases": "the s7 primary", "valid_from": at(60)},
    {"name": "mail.example.org", "kind": "host"},
    {"name": "sessionstore", "kind": "service", "aliases": "kask; store"},
    {"name": "objectstore", "kind": "service", "aliases": "store"},
    {"name": "shard-eleven-11", "kind": "service"},
]


@pytest.fixture
def directory(tenant):
    prepare_for_ranking(tenant, catalogue=CATALOGUE)
    return directory_of(tenant)


@pytest.mark.parametrize(
    "spellings",
    [
        ("db1127.eqiad.wmnet:3306", "DB1127", "db1127"),
        ("mail.example.org:25", "MAIL.example.org", "mail"),
        ("db2001", "DB2001.codfw.wmnet"),
    ],
)
def test_spellings_of_one_thing_share_an_iri(directory, spellings):
    assert len({component_iri(directory, directory.seen(name, "service")) for name in spellings}) == 1


def test_different_things_never_do(directory):
    names = ["a_b", "a-b", "A-B", "支付", "支払", "db1127", "db1128", "mail.example.com:25", "mail.example.org"]
    assert len({component_iri(directory, directory.seen(name, "service")) for name in names}) == len(names)


def test_an_alias_means_what_it_meant_at_the_time_and_nothing_if_it_fits_two(directory):
    assert [directory.listed("the s7 primary", at(minute)).name for minute in (59, 60)] == ["db1127", "db1181"]
    assert directory.listed("store") is None


@pytest.mark.parametrize(
    ("name", "data_centre"),
    [
        ("db1127", "eqiad"),
        ("cp7001.magru.wmnet", "magru"),
        ("T316186", None),
        ("php8.3", None),
        ("rfc1918", None),
        ("db9001", None),
    ],
)
def test_a_wikimedia_hosts_first_digit_is_its_data_centre(name, data_centre):
    host = Naming(["wikimedia"]).host(name)
    assert (host and host.data_centre) == data_centre


def test_each_rung_links_what_the_one_before_could_not(tenant, directory):
    ladder = Ladder(directory, tenant.settings, trouble=[(Entity("objectstore", "service"), at(0))])
    lines = {
        "depool db2099 for T316186": ("pattern", ["db2099"]),
        "The s7 primary is lagging": ("catalogue", ["db1127"]),
        "restart sesionstore": ("fuzzy", ["sessionstore"]),
        "more on T316186": ("identity", ["db2099"]),
        "everything is down": ("correlation", ["objectstore"]),
        "lunch, then shard-eleven-12": (None, []),
    }
    for text, expected in lines.items():
        link = ladder.link(Line(at(1), text, topical="down" in text))
        assert (link.rung, [entity.name for entity in link.entities]) == expected


def test_a_service_looking_name_is_refused_until_telemetry_has_shown_it(tenant, directory):
    ladder = Ladder(directory, tenant.settings, seen=[(Entity("billing-api", "service"), at(10))])
    early, late = (ladder.link(Line(at(minute), "deploy", named="billing-api")) for minute in (5, 15))
    assert (early.entities, early.refused, late.rung, late.refused) == ((), "billing-api", "catalogue", None)
