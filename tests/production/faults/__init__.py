"""Every fault, by name. Each takes a random source, an estate that it may alter, and the time at which to begin."""

from functools import partial

from tests.production.faults import dependencies, scoped, services
from tests.production.faults.harm import failing, slow

FAULTS = {
    "slow_database": dependencies.slow_database,
    "slow_statement": dependencies.slow_statement,
    "locked_table": dependencies.locked_table,
    "exhausted_pools": dependencies.exhausted_pools,
    "sick_caller": dependencies.sick_caller,
    "cache_down": dependencies.cache_down,
    "provider_503": dependencies.provider_503,
    "slow_provider": dependencies.slow_provider,
    "stalled_consumer": dependencies.stalled_consumer,
    "slow_consumer": dependencies.slow_consumer,
    "failing_version": partial(scoped.bad_version, failing),
    "slow_version": partial(scoped.bad_version, slow),
    "failing_zone": partial(scoped.zone, failing),
    "slow_zone": partial(scoped.zone, slow),
    "node": scoped.node,
    "failing_customer": partial(scoped.customer, failing),
    "slow_customer": partial(scoped.customer, slow),
    "customer_everywhere": scoped.customer_everywhere,
    "route": scoped.route,
    "two_keys": scoped.two_keys,
    "flag_variant": scoped.flag_variant,
    "failing_service": partial(services.plain, failing),
    "slow_service": partial(services.plain, slow),
    "tls_refused": services.tls_refused,
    "huge_trace": services.huge_trace,
    "dashboard_edit": services.dashboard_edit,
    "silent_change": services.silent_change,
    "healthy": services.healthy,
    "healthy_deploy": services.healthy_deploy,
}
