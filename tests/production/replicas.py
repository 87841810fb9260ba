"""Puts a service's pods on nodes, and replaces them in a deploy."""

from uuid import UUID

from tests.production.estate import Replica

POD_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


def place(rng, service, namespace, zone_of):
    zones = sorted(set(zone_of.values()))
    rng.shuffle(zones)
    version, replica_set = f"{rng.randint(1, 4)}.{rng.randrange(20)}.{rng.randrange(6)}", _letters(rng, 9)
    resource = {
        "service.name": service,
        "k8s.namespace.name": namespace,
        "k8s.deployment.name": service,
        "deployment.environment": "production",
        "telemetry.sdk.name": "opentelemetry",
        "telemetry.sdk.language": rng.choice(["python", "java", "go", "nodejs"]),
    }
    in_zones = [zones[number % len(zones)] for number in range(rng.choice([1, 2, 2, 3, 3, 4]))]
    return [
        _replica(rng, resource, replica_set, version, rng.choice([n for n in zone_of if zone_of[n] == zone]), zone)
        for zone in in_zones
    ]


def deploy(rng, estate, service, times):
    """Replaces one replica at each of the times. Returns the new version."""
    major, minor, patch = service.replicas[0].version.split(".")
    version, replica_set = f"{major}.{minor}.{int(patch) + 1}", _letters(rng, 9)
    for old, time in zip(rng.sample(service.replicas, len(times)), times, strict=True):
        new = _replica(rng, old.resource, replica_set, version, old.node, old.zone)
        old.until = new.since = time
        service.replicas.append(new)
    if estate.habits.records_deploys:
        summary = f"Deploy {service.name} {version}"
        estate.changes.append({"time": times[0] - 20, "component": service.name, "kind": "deploy", "summary": summary})
    return version


def _letters(rng, count):
    return "".join(rng.choices(POD_LETTERS, k=count))


def _replica(rng, shared, replica_set, version, node, zone):
    service = shared["service.name"]
    pod = f"{service}-{replica_set}-{_letters(rng, 5)}"
    resource = shared | {
        "service.version": version,
        "service.instance.id": str(UUID(int=rng.getrandbits(128), version=4)),
        "k8s.pod.name": pod,
        "k8s.node.name": node,
        "host.name": pod,
        "cloud.availability_zone": zone,
        "cloud.region": zone[:-1].rstrip("-"),
        "process.pid": rng.randint(1, 400),
    }
    return Replica(service, pod, node, zone, version, resource)
