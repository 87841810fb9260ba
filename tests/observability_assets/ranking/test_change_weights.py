from dataclasses import replace

import pytest

from observability_assets.detection.signal import Component
from observability_assets.graph.topology import Topology
from observability_assets.ranking.causes import rank, separate_faults
from observability_assets.ranking.change_history import Change, History, merged
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.inert_changes import is_inert
from tests.signals import signal
from tests.telemetry import at

CALLS = [("web", "cart"), ("web", "mail"), ("cart", "vault"), ("mail", "vault"), ("cart", "db"), ("mail", "db")]


def change(kind, minute, summary="Change"):
    return Change(f"urn:{kind} {minute}", kind, at(minute), summary)


def sighting(minute, value="2.4.1", flag=""):
    seen = change("config" if flag else "deployment", minute)
    return replace(seen, sets=("key", value), flag=flag, first_seen=seen.at, is_recorded=False)


def faults(signals, changes, topology=None, **more):
    context = RankingContext(topology or Topology(CALLS), changes=History(changes, 168, 4), **more)
    return [(each.component.name, each.reason) for each in separate_faults(rank(signals, context), context)]


def errors(*names):
    return [signal(name, "error_log errors", 0.8) for name in names]


@pytest.mark.parametrize(
    ("changes", "kind", "reason"),
    [
        ([change("config", -2)], "error_log errors", "change"),
        ([change("config", -14)], "error_log errors", "application_error"),
        ([change("config", -14)], "metric memory", "change"),
        ([change("deployment", -14)], "error_log errors", "change"),
        ([sighting(-14)], "error_log errors", "application_error"),
        ([change("deployment", -25), sighting(0)], "error_log errors", "change"),
        ([change("deployment", 4), sighting(0)], "error_log errors", "change"),
        ([change("restart", -8)], "error_log errors", "application_error"),
        ([change("deployment", -8), change("restart", -7)], "error_log errors", "change"),
    ],
)
def test_a_change_counts_while_it_could_still_be_taking_effect(changes, kind, reason):
    assert faults([signal("cart", kind, 0.8)], {"cart": merged(changes)}) == [("cart", reason)]


@pytest.mark.parametrize(
    ("kind", "summary", "inert"),
    [
        ("config", "Rename a panel on the cart dashboard", True),
        ("other", "Lower the alert threshold for cart", True),
        ("deployment", "Deploy the new Grafana dashboard for cart", True),
        ("deployment", "Deploy cart: fix the dashboard", False),
        ("deployment", "Release cart 2.4.1 for the dashboard", False),
        ("config", "Enable the dashboard for all users", False),
        ("config", "Halve the workers of cart, see the runbook", False),
    ],
)
def test_what_only_people_read_breaks_nothing(kind, summary, inert):
    assert is_inert(kind, summary, "cart") is inert


def test_a_service_may_be_called_dashboard():
    assert not is_inert("config", "Reconfigure dashboard", "dashboard")


@pytest.mark.parametrize(
    ("record", "seen", "count"),
    [
        (change("deployment", -3, "Deploy cart at b411349"), sighting(0), 1),
        (change("other", 4, "cart v2.4.1 is out"), sighting(0), 1),
        (change("deployment", -3, "Deploy cart 2.4.10"), sighting(0), 2),
        (change("deployment", -90, "Deploy cart"), sighting(0), 2),
        (change("config", -1, "Turn on fast-path"), sighting(0, "on", "fast-path"), 1),
        (change("deployment", -1, "Deploy cart"), sighting(0, "on", "fast-path"), 2),
    ],
)
def test_a_change_that_is_recorded_and_inferred_counts_once(record, seen, count):
    found = merged([record, seen])
    assert len(found) == count
    assert [each.sets for each in found if each.sets] == [seen.sets]


def test_a_change_to_something_silent_is_the_one_cause_of_its_dependents_trouble():
    assert faults(errors("cart", "mail"), {"vault": [change("config", -1)]}) == [("vault", "change")]


def test_a_dependent_counts_although_its_errors_could_come_from_another_dependent():
    topology = Topology([("cart", "mail"), *((name, "vault") for name in ("cart", "mail", "idle"))])
    assert faults(errors("cart", "mail"), {"vault": [change("config", -1)]}, topology) == [("vault", "change")]


def test_a_change_to_a_node_is_the_cause_of_trouble_on_it():
    topology = Topology(CALLS, [(Component(name, name), "n1") for name in ("cart", "mail")])
    assert faults(errors("cart", "mail"), {"n1": [change("maintenance", -1)]}, topology) == [("n1", "change")]


@pytest.mark.parametrize(
    ("signals", "changes"),
    [
        ([], {"vault": [change("config", -1)]}),
        (errors("cart", "mail"), {"vault": [change("config", -14)]}),
        (errors("cart", "mail"), {"vault": [change("config", 2)]}),
        (errors("cart", "mail"), {"wiki": [change("config", -1)]}),
        (errors("cart"), {"vault": [change("config", -1)], "cart": [change("deployment", -1)]}),
        ([signal("cart", "metric cpu", 0.9)], {"vault": [change("config", -1)]}),
        ([*errors("cart", "mail"), signal("db", "metric disk", 1.0)], {"vault": [change("config", -1)]}),
    ],
    ids=["all is well", "too early", "too late", "unrelated", "its own deploy", "its own CPU", "a sick database"],
)
def test_a_silent_change_is_not_blamed_for_what_it_does_not_account_for(signals, changes):
    assert not {"vault", "wiki"} & {name for name, _ in faults(signals, changes)}


def test_a_service_that_looks_healthy_needs_two_broken_callers_to_be_blamed():
    def first(*names):
        return faults(errors(*names), {"vault": [sighting(-1)]}, traced_services=frozenset(["vault"]))[0][0]

    assert (first("cart"), first("cart", "mail")) == ("cart", "vault")
