from dataclasses import replace

import pytest

from observability_assets.detection.signal import Component
from observability_assets.graph.topology import Topology
from observability_assets.ranking import chains
from observability_assets.ranking.chains import Event, best_chains
from tests.telemetry import at


def event(kind, minute, service="cart", name=None):
    return Event(name or kind, kind, Component(service, service), at(minute), 0.825)


def test_the_worked_example_scores_087_and_only_lineage_reaches_the_commit():
    commit, rest = event("commit", 0), [event("deployment", 14), event("error_log", 17), event("alert", 19)]
    incident = event("incident", 24)
    chain = best_chains([replace(commit, shipped_by="deployment"), *rest], incident, Topology())["commit"]
    assert [step.id for step in chain.events] == ["commit", "deployment", "error_log", "alert", "incident"]
    assert chain.score == pytest.approx(0.87)
    assert "commit" not in best_chains([commit, *rest], incident, Topology())


@pytest.mark.parametrize(
    ("service", "minute", "reaches"),
    [("c", 5, True), ("d", 5, False), ("x", 5, False), ("c", 11, False), ("c", -0.1, False)],
    ids=["two calls down", "three calls down", "a caller", "later", "over ten minutes before"],
)
def test_a_hop_goes_forward_in_time_and_up_the_calls(service, minute, reaches):
    topology = Topology([("x", "a"), ("a", "b"), ("b", "c"), ("c", "d")])
    assert bool(best_chains([event("metric", minute, service)], event("incident", 10, "a"), topology)) == reaches


def test_a_chain_never_repeats_an_event_in_a_cycle_or_exceeds_four_hops():
    cycle = Topology([("a", "b"), ("b", "a")])
    events = [event("metric", minute, name, f"{name}{minute}") for name in "ab" for minute in range(0, 60, 9)]
    found = best_chains(events, event("incident", 54, "a"), cycle)
    assert {chain.events[0].at for chain in found.values()} == {at(minute) for minute in (18, 27, 36, 45, 54)}
    assert all(len({step.id for step in chain.events}) == len(chain.events) <= 5 for chain in found.values())


def test_the_hops_tried_grow_in_proportion_to_the_signals(monkeypatch):
    def hops_tried(count):
        tried = []
        monkeypatch.setattr(chains, "hop_score", lambda *pair: tried.append(1) or 0.5)
        events = [event("metric", n % 3, f"s{n % 50}", str(n)) for n in range(count)]
        best_chains(
            events, replace(event("incident", 3), place=None), Topology((f"s{n}", f"s{n + 1}") for n in range(49))
        )
        return len(tried)

    assert hops_tried(7500) < 11 * hops_tried(750)
