"""Faults of databases, caches, providers and consumers, and those that only look like them."""

from tests.production.conventions import spelled
from tests.production.gauges import ACTIVE_SESSIONS, CACHE_UP, LOCKS, POOL_PENDING, POOL_SIZE, POOL_USED
from tests.production.scenario import Effect, Expected, Failure, Scenario, Site

POOL_TIMEOUT = Failure("PoolTimeout", "could not get a connection from the pool within 3000 ms", 503)


def _blamed(estate, dependency, scopes=({},)):
    name = estate.name_of(dependency)
    return Expected(name, name, list(scopes))


def _exhausted(services):
    return {
        (each.name, name): level for each in services for name, level in ((POOL_USED, POOL_SIZE), (POOL_PENDING, 14))
    }


def slow_database(rng, estate, onset):
    database = estate.shared_database
    effect = Effect(Site.DEPENDENCY, database.name, share=rng.uniform(0.6, 1), delay_ms=rng.uniform(80, 600))
    gauges = {(database.name, ACTIVE_SESSIONS): rng.randint(5, 20)}
    return Scenario(_blamed(estate, database), [effect], ("service", "table"), gauges)


def slow_statement(rng, estate, onset):
    database = estate.shared_database
    queries = [query for service in estate.database_callers for query in estate.queries(service)]
    query = rng.choice(queries)
    scopes = [{spelled(estate.habits, "db.query.text"): query.text}]
    if all(each.text == query.text for each in queries if each.table == query.table):
        scopes.append({spelled(estate.habits, "db.collection.name"): query.table})
    effect = Effect(Site.DEPENDENCY, database.name, {"statement": query.text}, delay_ms=rng.uniform(200, 1500))
    return Scenario(_blamed(estate, database, scopes), [effect])


def locked_table(rng, estate, onset):
    database, table = estate.shared_database, estate.common_table
    texts = {query.text for each in estate.database_callers for query in estate.queries(each) if query.table == table}
    scopes = [{spelled(estate.habits, "db.collection.name"): table}]
    if len(texts) == 1:
        scopes.append({spelled(estate.habits, "db.query.text"): texts.pop()})
    timeout = Failure("LockNotAvailable", "canceling statement due to lock timeout")
    effect = Effect(
        Site.DEPENDENCY, database.name, {"table": table}, 1, rng.uniform(1800, 4000), timeout_ms=2000, failure=timeout
    )
    gauges = {(database.name, LOCKS): rng.randint(15, 60)}
    return Scenario(_blamed(estate, database, scopes), [effect], ("service",), gauges)


def exhausted_pools(rng, estate, onset):
    database = estate.shared_database
    effects = [
        Effect(Site.DEPENDENCY, database.name, delay_ms=rng.uniform(800, 2500)),
        Effect(Site.POOL, database.name, {}, rng.uniform(0.3, 0.7), 30_000, 3000, POOL_TIMEOUT, rng.uniform(30, 90)),
    ]
    gauges = _exhausted(estate.database_callers) | {(database.name, ACTIVE_SESSIONS): 60}
    return Scenario(_blamed(estate, database), effects, ("service", "table"), gauges)


def sick_caller(rng, estate, onset):
    database, caller = estate.shared_database, rng.choice(estate.database_callers)
    reset = Failure("OperationalError", f"connection to {database.host} was reset")
    harm = rng.choice([{"delay_ms": rng.uniform(150, 900)}, {"failure": reset}])
    effect = Effect(Site.DEPENDENCY, database.name, {"service": caller.name}, rng.uniform(0.5, 1), **harm)
    scopes = [{}, {spelled(estate.habits, "server.address"): database.host}, {"peer.service": database.name}]
    return Scenario(Expected(caller.name, scopes=scopes), [effect], ("statement",))


def cache_down(rng, estate, onset):
    cache = estate.cache
    refused = Failure(
        "ConnectionError", f"Error 111 connecting to {cache.host}:{cache.port}. Connection refused.", None
    )
    effect = Effect(Site.DEPENDENCY, cache.name, failure=refused)
    return Scenario(_blamed(estate, cache), [effect], gauges={(cache.name, CACHE_UP): 0})


def provider_503(rng, estate, onset):
    provider = rng.choice(estate.providers)
    effect = Effect(Site.DEPENDENCY, provider.name, share=rng.uniform(0.4, 1), failure=Failure("", "HTTP 503", 503))
    return Scenario(_blamed(estate, provider), [effect])


def slow_provider(rng, estate, onset):
    provider = rng.choice(estate.providers)
    effect = Effect(Site.DEPENDENCY, provider.name, share=rng.uniform(0.5, 1), delay_ms=rng.uniform(800, 3000))
    return Scenario(_blamed(estate, provider), [effect])


def stalled_consumer(rng, estate, onset):
    name = estate.consumer.name
    return Scenario(Expected(name), [Effect(Site.POLL, name, failure=Failure("", "stalled"))])


def slow_consumer(rng, estate, onset):
    name = estate.consumer.name
    return Scenario(Expected(name), [Effect(Site.WORK, name, delay_ms=rng.uniform(2000, 12_000))])
