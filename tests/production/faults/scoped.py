"""Faults that are confined to some attribute values."""

from dataclasses import replace

from tests.production import names
from tests.production.conventions import spelled
from tests.production.faults.harm import either
from tests.production.replicas import deploy
from tests.production.scenario import Expected, Scenario


def bad_version(harm, rng, estate, onset):
    service = max(rng.sample(estate.inner, 3), key=lambda each: len(each.replicas))
    count = rng.randint(1, max(1, len(service.replicas) - 1))
    version = deploy(rng, estate, service, [onset + 15 * number for number in range(count)])
    expected = Expected(service.name, scopes=[{"service.version": version}])
    return Scenario(expected, [harm(rng, service.name, version=version)])


def zone(harm, rng, estate, onset):
    name = rng.choice(list(estate.zone_of.values()))
    expected = Expected(component=name, scopes=[{"cloud.availability_zone": name}])
    return Scenario(expected, [harm(rng, None, zone=name)], ("service", "node"))


def node(rng, estate, onset):
    used = sorted({replica.node for service in (estate.gateway, *estate.inner) for replica in service.replicas})
    # A zone's only busy node could not be told from the zone.
    name = rng.choice([a for a in used if any(a != b and estate.zone_of[a] == estate.zone_of[b] for b in used)] or used)
    expected = Expected(component=name, scopes=[{}, {"k8s.node.name": name}])
    return Scenario(expected, [either(rng, None, node=name)], ("service",))


def customer(harm, rng, estate, onset):
    service, name = rng.choice(estate.inner), rng.choice(estate.customers[:5]).name
    expected = Expected(service.name, scopes=[{estate.habits.keys["customer"]: name}])
    return Scenario(expected, [harm(rng, service.name, customer=name)])


def customer_everywhere(rng, estate, onset):
    name = rng.choice(estate.customers[:5]).name
    expected = Expected(component=name, scopes=[{estate.habits.keys["customer"]: name}])
    harm = either(rng, None, customer=name)
    # A failure ends its request, so a high share would leave nothing to fail behind the gateway.
    if harm.failure:
        harm = replace(harm, share=rng.uniform(0.2, 0.4))
    return Scenario(expected, [harm], ("service",))


def route(rng, estate, onset):
    service = rng.choice(estate.inner)
    operation = rng.choice(service.operations)
    scopes = [{"rpc.method": operation.rpc} if estate.habits.grpc else {"http.route": operation.route}]
    if "{id}" not in operation.route:
        scopes.append({spelled(estate.habits, "url.path"): operation.route})
    return Scenario(Expected(service.name, scopes=scopes), [either(rng, service.name, route=operation.route)])


def two_keys(rng, estate, onset):
    service = rng.choice(estate.inner)
    when = {"client": rng.choice(names.CLIENTS), "plan": rng.choice(estate.customers[:3]).plan}
    scope = {estate.habits.keys[fact]: value for fact, value in when.items()}
    return Scenario(Expected(service.name, scopes=[scope]), [either(rng, service.name, **when)], ("customer",))


def flag_variant(rng, estate, onset):
    service, variant = rng.choice(estate.inner), rng.choice(names.NEW_VARIANTS)
    flag = service.flag = rng.choice(names.FLAGS)
    scopes = [{estate.habits.keys["flag"].format(flag): variant}]
    if estate.habits.flag_events:
        key = spelled(estate.habits, "feature_flag.result.variant")
        scopes = [{key: variant}, {"feature_flag.key": flag, key: variant}]
        scopes += [{f"feature_flag.{flag}": variant}, {flag: variant}]
    return Scenario(
        Expected(service.name, scopes=scopes),
        [either(rng, service.name, variant=variant)],
        new_variant=(service.name, variant, rng.uniform(0.2, 0.5)),
    )
