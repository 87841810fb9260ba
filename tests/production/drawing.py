"""Draws an estate: its services, who calls whom, and where they run."""

from tests.production import names
from tests.production.estate import (
    Call,
    Customer,
    Dependency,
    Estate,
    Fetch,
    Habits,
    Lookup,
    Operation,
    Publish,
    Query,
    Service,
)
from tests.production.replicas import place

STATEMENTS = [
    ("SELECT", "SELECT * FROM {} WHERE id = ?"),
    ("SELECT", "SELECT id, state FROM {} WHERE owner_id = ? ORDER BY created_at DESC LIMIT ?"),
    ("UPDATE", "UPDATE {} SET state = ?, updated_at = ? WHERE id = ?"),
]


def draw_estate(rng):
    namespace, region = rng.choice(names.NAMESPACES), rng.choice(names.REGIONS)
    zone_of = {
        f"ip-10-{number}-{rng.randrange(250)}-{10 + index}": region + letter
        for number, letter in enumerate("abc"[: rng.randint(2, 3)])
        for index in range(rng.randint(2, 3))
    }
    domain = rng.choice(["", f".{namespace}.svc.cluster.local", f".{namespace}"])

    def service(name, operations):
        replicas = place(rng, name, namespace, zone_of)
        flag = rng.choice(names.FLAGS) if rng.random() < 0.4 else None
        return Service(name, name + domain, operations, replicas, rng.uniform(0.0002, 0.002), flag)

    def store(choices, system, port, median_ms):
        name = rng.choice(choices)
        host = rng.choice([f"{name}.{namespace}.internal", f"{name}-0.data.internal", f"10.9.{port % 250}.17"])
        return Dependency(name, system, host, port, median_ms)

    subjects, form = rng.sample(names.SUBJECTS, rng.randint(4, 8)), rng.choice(names.SERVICE_FORMS)
    inner = [service(form.format(subject), _operations(rng, subject)) for subject in subjects]
    routes = [each for subject in subjects[:2] for each in _operations(rng, subject, "/api")]
    providers = [
        Dependency(name, "http", f"api.{name}.example", 443, rng.uniform(50, 200))
        for name in rng.sample(names.PROVIDERS, 2)
    ]
    estate = Estate(
        habits=_habits(rng),
        namespace=namespace,
        zone_of=zone_of,
        gateway=service(rng.choice(names.GATEWAYS), routes),
        inner=inner,
        consumer=service(rng.choice(names.CONSUMERS), [Operation("", "", "", rng.uniform(10, 40), 1)]),
        shared_database=store(names.SHARED_DATABASES, "postgresql", 5432, rng.uniform(2, 9)),
        common_table=rng.choice(names.COMMON_TABLES),
        cache=store(names.CACHES, "redis", 6379, rng.uniform(0.4, 1.2)),
        providers=providers,
        queue=Publish(store(names.BROKERS, "kafka", 9092, rng.uniform(2, 5)), rng.choice(names.TOPICS)),
        platform=rng.choice(names.PLATFORMS),
        platform_users=rng.sample(inner, rng.randint(2, 3)),
        customers=_customers(rng),
    )
    _connect_services(rng, estate)
    tables = {each.name: f"{subject}s" for each, subject in zip(inner, subjects, strict=True)}
    _connect_dependencies(rng, estate, tables, store(names.PRIVATE_DATABASES, "mysql", 3306, rng.uniform(2, 9)))
    return estate


def _habits(rng):
    own_tables = rng.random() < 0.3
    return Habits(
        stable_conventions=rng.random() < 0.5,
        peer_service=rng.random() < 0.5,
        grpc=rng.random() < 0.25,
        own_tables=own_tables,
        # A table of spans has no column for links or events.
        span_links=not own_tables and rng.random() < 0.6,
        flag_events=not own_tables and rng.random() < 0.5,
        counts_resends=rng.random() < 0.5,
        exporters=rng.random() < 0.6,
        catalogue=rng.random() < 0.3,
        records_deploys=rng.random() < 0.5,
        keys={fact: rng.choice(keys) for fact, keys in names.KEYS.items()},
        entry_only=frozenset(fact for fact in names.KEYS if rng.random() < 0.5),
    )


def _customers(rng):
    plans, numbered = rng.choice(names.PLANS), rng.random() < 0.4
    return [
        Customer(f"c-{rng.randrange(100, 999)}{rank:02}" if numbered else name, plans[rank % 3], 1 / (rank + 1.5))
        for rank, name in enumerate(rng.sample(names.CUSTOMERS, rng.randint(8, 20)))
    ]


def _operations(rng, subject, prefix=""):
    shapes = [("GET", "/{id}", "Get"), ("POST", "", "Create"), ("GET", "/{id}/history", "List")]
    return [
        Operation(method, f"{prefix}/{subject}s{tail}", verb + subject.title(), rng.uniform(3, 30), rng.uniform(1, 3))
        for method, tail, verb in shapes[: rng.randint(2, 3)]
    ]


def _add(rng, service, step):
    """To one of the service's operations, and perhaps to others."""
    surely = rng.choice(service.operations)
    for operation in service.operations:
        if step not in operation.steps and (operation is surely or rng.random() < 0.5):
            operation.steps.append(step)


def _connect_services(rng, estate):
    inner, top, deep = estate.inner, rng.randint(2, 3), rng.random() < 0.5
    for number, route in enumerate(estate.gateway.operations):
        route.steps.append(Call(inner[number % top].name))
    _add(rng, estate.gateway, Call(inner[0].name))
    for number in range(top, len(inner)):
        _add(rng, rng.choice(inner[number - 2 : number] if deep else inner[:top]), Call(inner[number].name))
    _add(rng, rng.choice(inner[:-1]), Call(inner[-1].name))


def _connect_dependencies(rng, estate, tables, private_database):
    def query(database, table, number):
        verb, text = STATEMENTS[number]
        return Query(database, table, verb, text.format(table), 1 + 0.6 * number)

    shared = estate.shared_database
    callers = rng.sample(estate.inner, rng.randint(3, 4))
    for caller in callers:
        for number, operation in enumerate(caller.operations):
            operation.steps.insert(0, query(shared, tables[caller.name], number))
        _add(rng, caller, query(shared, estate.common_table, rng.randrange(2)))
    for caller in rng.sample(callers, rng.randint(1, 2)):
        _add(rng, caller, Lookup(estate.cache, query(shared, f"{tables[caller.name]}_view", 0)))
    _add(rng, rng.choice(estate.inner), query(private_database, "entries", rng.randrange(3)))
    _add(rng, rng.choice(estate.inner), Fetch(estate.providers[0], "/v1/checks"))
    _add(rng, rng.choice(estate.inner[:3]), estate.queue)
    _add(rng, estate.consumer, Fetch(estate.providers[1], "/v2/messages"))
