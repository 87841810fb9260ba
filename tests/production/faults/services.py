"""Faults of a whole service, some beside a distraction, and windows with no fault."""

from dataclasses import replace

from tests.production.faults.harm import either
from tests.production.replicas import deploy
from tests.production.scenario import Effect, Expected, Failure, Scenario, Site


def plain(harm, rng, estate, onset):
    name = rng.choice(estate.inner).name
    return Scenario(Expected(name), [harm(rng, name)], ("route", "customer"))


def tls_refused(rng, estate, onset):
    name = rng.choice(estate.inner).name
    failure = Failure("SSLError", "[SSL: SSLV3_ALERT_HANDSHAKE_FAILURE] handshake failure", None)
    return Scenario(Expected(name), [Effect(Site.HANDSHAKE, name, failure=failure)])


def huge_trace(rng, estate, onset):
    scenario = plain(either, rng, estate, onset)
    others = [each.name for each in estate.services if each.name != scenario.expected.service]
    return replace(scenario, huge_trace_in=rng.choice(others))


def dashboard_edit(rng, estate, onset):
    scenario = plain(either, rng, estate, onset)
    name = scenario.expected.service
    component, summary = rng.choice(
        [
            (None, "Edit the latency dashboard"),
            ("grafana", "Edit the latency dashboard"),
            (None, f"Rename a panel on the {name} dashboard"),
            (name, "Rename a panel on the Grafana dashboard"),
        ]
    )
    estate.changes.append({"time": onset - 14 * 60, "component": component, "kind": "config", "summary": summary})
    return replace(scenario, expected=Expected(name, not_reason="change"))


def silent_change(rng, estate, onset):
    name = estate.platform
    change = {"time": onset - rng.uniform(10, 90), "kind": "config", "summary": f"Tighten the default policy of {name}"}
    estate.changes.append(change | {"component": rng.choice([name, name, None])})
    denied, share = Failure("PermissionError", "access denied by policy"), rng.uniform(0.3, 0.8)
    effects = [Effect(Site.WORK, each.name, share=share, failure=denied) for each in estate.platform_users]
    return Scenario(Expected(name, reason="change"), effects, ("service",), catalogue=True)


def healthy(rng, estate, onset):
    return Scenario(Expected())


def healthy_deploy(rng, estate, onset):
    service = rng.choice([estate.gateway, *estate.inner])
    deploy(rng, estate, service, [onset + 45 * number for number in range(len(service.replicas))])
    return Scenario(Expected())
