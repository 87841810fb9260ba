"""The metrics that pods and exporters report."""

from collections import namedtuple

from tests.production.conventions import renamed, spelled

Series = namedtuple("Series", "replica name labels unit samples")

SCRAPE_S = 30
POOL_SIZE = 10
POOL_USED = "db.client.connection.count"
POOL_PENDING = "db.client.connection.pending_requests"
ACTIVE_SESSIONS = "pg_stat_activity_count"
LOCKS = "pg_locks_count"
CACHE_UP = "redis_up"


def pod_series(rng, traffic, stop):
    estate = traffic.estate
    for service in estate.services:
        cpu, memory = rng.uniform(0.05, 0.3), rng.uniform(1e8, 6e8)
        for replica in service.replicas:
            times = [time for time in range(0, stop, SCRAPE_S) if replica.since <= time < replica.until]
            for name, unit, level, noise in (
                ("process.cpu.utilization", "1", cpu, 0.1),
                ("process.memory.usage", "By", memory, 0.01),
            ):
                yield Series(replica, name, {}, unit, [(time, level * rng.gauss(1, noise)) for time in times])
            if estate.queries(service):
                for name, labels, usual in (
                    (POOL_USED, {"db.client.connection.state": "used"}, [0, 1, 1, 1, 2]),
                    (POOL_PENDING, {}, [0]),
                ):
                    samples = _samples(rng, traffic, service.name, name, times, usual)
                    habits = estate.habits
                    yield Series(replica, spelled(habits, name), renamed(habits, labels), "{connection}", samples)


def exporter_series(rng, traffic, stop):
    estate, times = traffic.estate, range(0, stop, SCRAPE_S)
    for target, job, name, labels, usual in (
        (estate.shared_database, "postgres-exporter", "pg_up", {}, [1]),
        (estate.shared_database, "postgres-exporter", ACTIVE_SESSIONS, {"state": "active"}, [1, 2, 2, 3, 4]),
        (estate.shared_database, "postgres-exporter", LOCKS, {"datname": "app"}, [2, 3, 4, 5]),
        (estate.cache, "redis-exporter", CACHE_UP, {}, [1]),
    ):
        labels = labels | {"job": job, "instance": f"{target.host}:{target.port}"}
        yield Series(None, name, labels, "", _samples(rng, traffic, target.name, name, times, usual))
    labels = {
        "job": "kafka-exporter",
        "instance": "kafka-exporter:9308",
        "consumergroup": estate.consumer.name,
        "topic": estate.queue.topic,
    }
    lag = [(time, sum(published <= time < taken for published, taken in traffic.deliveries)) for time in times]
    yield Series(None, "kafka_consumergroup_lag", labels, "", lag)


def _samples(rng, traffic, subject, name, times, usual):
    level = traffic.scenario.gauges.get((subject, name))
    return [(time, rng.choice(usual) if level is None or time <= traffic.onset else level) for time in times]
