"""The simulated shop's operations record: its catalogue, changes, an alert, chat, and a later postmortem."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta

from observability_assets.simulation import shop
from observability_assets.simulation.scenario import LENGTH, Scenario
from resources.config.clock import HOUR, MINUTE

Row = dict[str, object]
# Only hindsight knows this word. If an investigation or an as-of query shows it, the future has leaked.
CANARY = "hindsight-canary"
TEAMS = ("browsing", "buying", "fulfilment")
HARMLESS = ("Update the logo", "Tidy the imports", "Raise the lint level")
HARMFUL = "Read the region from the new address field"


def catalogue() -> Iterator[Row]:
    for position, service in enumerate(shop.SERVICES):
        yield {"name": service, "kind": "service", "team": TEAMS[position * len(TEAMS) // len(shop.SERVICES)]}


def changes(scenario: Scenario) -> Iterator[Row]:
    for position, (service, seconds) in enumerate(scenario.deploys.items()):
        at, sha = _time(scenario, seconds), hashlib.sha1(f"{scenario.seed} {service}".encode()).hexdigest()
        subject = HARMFUL if service == scenario.fault.service else HARMLESS[position % len(HARMLESS)]
        about = {"component": service, "commit": sha, "author": "developer"}
        yield {**about, "time": max(at - 25 * MINUTE, scenario.start), "kind": "commit", "summary": subject}
        yield {**about, "time": at, "kind": "deploy", "summary": f"Deploy {service} at {sha[:7]}"}


def alerts(scenario: Scenario) -> Iterator[Row]:
    summary = "The shop is slow or failing for some visitors"
    times = {"time": _alarm(scenario), "end_time": scenario.window.end}
    yield {**times, "name": "ShopDegraded", "component": shop.ENTRANCE, "summary": summary}


def chat(scenario: Scenario) -> Iterator[Row]:
    lines = {
        -30: ("developer", "Is anyone reviewing the logo change?"),
        0.3: ("on-call", "Paged, we are seeing errors. Looking."),
        0.8: ("developer", f"@on-call is {shop.ENTRANCE} itself unwell, or something behind it?"),
    }
    for minutes, (author, message) in lines.items():
        yield {
            "time": _alarm(scenario) + minutes * MINUTE,
            "channel": "incidents",
            "author": author,
            "message": message,
        }


def postmortem(scenario: Scenario) -> str:
    fault, began, ended = scenario.fault, _time(scenario, scenario.fault.at), scenario.start + LENGTH + 10 * MINUTE
    return f"""# Simulated outage of the shop

- Start: {began:%Y-%m-%dT%H:%M}Z
- End: {ended:%Y-%m-%dT%H:%M}Z
- Published: {ended + HOUR / 2:%Y-%m-%dT%H:%M}Z
- Impact: Some simulated visitors saw errors or waited ({CANARY}).

## Timeline

- {_alarm(scenario):%H:%M} ShopDegraded fires.
- {ended - 5 * MINUTE:%H:%M} {fault.service} ({fault.reason}) is identified as the cause, {CANARY}.
- {ended:%H:%M} The shop is back to normal.
"""


def _alarm(scenario: Scenario) -> datetime:
    return _time(scenario, scenario.fault.at + 90)


def _time(scenario: Scenario, seconds: float) -> datetime:
    return scenario.start + timedelta(seconds=round(seconds))
