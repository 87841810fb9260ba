import pytest

from observability_assets.detection.signal import Component
from observability_assets.graph.topology import Topology
from observability_assets.ranking.causes import probabilities, rank, separate_faults
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.paths import path_from
from tests.signals import signal

CALLS = [("web", "cart"), ("cart", "db"), ("web", "search"), ("batch", "mail")]
PLACED = [(Component(name, name), "node1") for name in ("cart", "search")]
SHOP = RankingContext(Topology(CALLS, PLACED))


def order(signals, context=SHOP):
    return [suspect.component.name for suspect in rank(signals, context)]


def test_the_deepest_slow_service_comes_before_its_louder_callers():
    slow = [signal(name, "metric latency", severity) for name, severity in {"web": 0.9, "cart": 0.8, "db": 0.6}.items()]
    assert order(slow)[0] == "db"
    assert order(slow, RankingContext())[0] == "web"


def test_a_call_cycle_ranks_both_and_ends():
    cycle = RankingContext(Topology([("a", "b"), ("b", "a")]))
    assert order([signal("a", "metric latency", 0.5), signal("b", "metric latency", 0.8)], cycle) == ["b", "a"]


def test_one_clear_sign_outweighs_several_faint_ones():
    faint = [signal("mail", kind, 0.25) for kind in ("metric cpu", "metric memory", "error_log errors")]
    assert order([*faint, signal("db", "metric cpu", 0.6)])[0] == "db"


def test_a_node_is_the_cause_when_its_services_suffer_together_and_not_when_one_hogs_it():
    node, cart, search = (signal(name, "metric cpu", 0.7) for name in ("node1", "cart", "search"))
    first = rank([node, cart, search], SHOP)[0].component
    assert (first.name, first.level, first.service) == ("node1", "node", None)
    assert order([node, cart])[0] == "cart"


def test_the_level_is_the_pod_unless_its_replicas_show_the_same():
    one, other = (signal("cart", "metric cpu", 0.7, pod=pod) for pod in ("cart-1", "cart-2"))
    assert [rank(signals, SHOP)[0].component.level for signals in ([one], [one, other])] == ["pod", "service"]


def test_a_symptom_favours_what_it_depends_on():
    signals = [signal("mail", "metric cpu", 0.8), signal("db", "metric cpu", 0.6)]
    assert [order(signals, RankingContext(SHOP.topology, symptom=name))[0] for name in (None, "web")] == ["mail", "db"]


@pytest.mark.parametrize(
    ("shown", "reason"),
    [
        ({"network_delay network": 0.9, "metric cpu": 0.5}, "cpu"),
        ({"metric cpu": 0.9, "metric memory": 0.7}, "memory"),
        ({"metric cpu": 0.9, "metric memory": 0.3}, "cpu"),
        ({"network_delay network": 0.9, "metric cpu": 0.2}, "network"),
        ({"outbound_call latency": 0.9}, "dependency"),
        ({"self_time latency": 0.9}, "unknown"),
    ],
)
def test_the_reason_is_the_one_that_can_bring_about_the_others(shown, reason):
    assert rank([signal("db", kind, severity) for kind, severity in shown.items()], SHOP)[0].reason == reason


def test_unrelated_faults_are_both_named_and_a_callers_errors_are_not():
    signals = [
        signal("db", "metric disk", 0.9),
        signal("mail", "error_log errors", 0.7),
        signal("cart", "error_log errors", 0.7),
    ]
    assert [fault.component.name for fault in separate_faults(rank(signals, SHOP), SHOP)] == ["db", "mail"]


def test_a_faint_sign_names_no_fault():
    assert separate_faults(rank([signal("db", "metric traffic", 0.9)], SHOP), SHOP) == []


def test_probability_falls_with_a_rival_and_with_weak_evidence():
    assert 0.95 < probabilities([1.0])[0] < probabilities([100.0])[0] <= 0.97
    assert probabilities([1.0, 1.0])[0] < 0.5
    assert probabilities([0.1])[0] < 0.3
    assert probabilities([1.0], is_named=False)[0] <= 0.2


def test_the_shown_chain_runs_from_the_cause_up_to_the_entrance():
    lead = signal("db", "metric disk", 0.9)
    above = [signal(name, "metric latency", 0.8, minute) for name, minute in {"cart": 1, "web": 2, "search": 1}.items()]
    assert [step.component.name for step in path_from(lead, [lead, *above], SHOP)[0]] == ["db", "cart", "web"]
