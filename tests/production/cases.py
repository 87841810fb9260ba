"""A simulated case: an estate, a healthy stretch, and then a fault that shows in the data."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from tests.production import gauges, names
from tests.production.drawing import draw_estate
from tests.production.faults import FAULTS
from tests.production.replicas import deploy
from tests.production.traffic import Traffic

REQUESTS_PER_SECOND = {"ordinary": 2, "thin": 0.2}
FAULT_S = 300
# The data goes on after the window, so that the window's last requests are whole.
AFTERMATH_S = 30
MIN_REQUESTS = 8
MIN_PER_VALUE = 3
MAX_DRAWS = 500


@dataclass(frozen=True)
class Case:
    traffic: Traffic
    start: int
    end: int
    first_minute: int
    """Of the hour, so that some windows cross into the next."""
    pod_series: list[gauges.Series]
    exporter_series: list[gauges.Series]


def draw_case(seed, fault, traffic_name):
    """Each seed and fault has its own estate. One in which the fault would not show is drawn again."""
    rate = REQUESTS_PER_SECOND[traffic_name]
    for draw in range(MAX_DRAWS):
        rng = Random(f"{seed} {fault} {draw}")
        estate, start = draw_estate(rng), 60 * rng.randint(40, 60)
        onset, end = start + rng.uniform(0, 15), start + FAULT_S
        stop = end + AFTERMATH_S
        traffic = Traffic(rng, estate, FAULTS[fault](rng, estate, onset), onset, end)
        _change_harmlessly(rng, estate, start)
        traffic.play(start, stop, rate)
        if _shows(traffic):
            break
    else:
        raise RuntimeError(f"{fault} did not show in {MAX_DRAWS} estates at {traffic_name} traffic")
    traffic.play(0, start, rate)
    if service := traffic.scenario.huge_trace_in:
        traffic.play_huge_trace(service, start + rng.uniform(20, 200))
    exported = list(gauges.exporter_series(rng, traffic, stop)) if estate.habits.exporters else []
    return Case(traffic, start, end, rng.randrange(60), list(gauges.pod_series(rng, traffic, stop)), exported)


def affected_requests(traffic):
    return len({facts["request"] for facts in traffic.struck})


def _change_harmlessly(rng, estate, start):
    for component, kind, summary in rng.sample(names.HARMLESS_CHANGES, rng.randint(1, 3)):
        time = rng.uniform(0, start + FAULT_S)
        estate.changes.append({"time": time, "component": component, "kind": kind, "summary": summary})
    service = rng.choice(estate.services)
    if rng.random() < 0.4 and len({replica.version for replica in service.replicas}) == 1:
        first = rng.uniform(120, start - 25 * 60)
        deploy(rng, estate, service, [first + 40 * number for number in range(len(service.replicas))])


def _shows(traffic):
    scenario = traffic.scenario
    if not scenario.effects:
        return True
    if any(effect.when for effect in scenario.effects) and len(traffic.spared) < MIN_REQUESTS:
        return False
    for fact in scenario.spread:
        counts = Counter(facts[fact] for facts in traffic.struck if fact in facts)
        if sum(count >= MIN_PER_VALUE for count in counts.values()) < 2:
            return False
    return affected_requests(traffic) >= MIN_REQUESTS
