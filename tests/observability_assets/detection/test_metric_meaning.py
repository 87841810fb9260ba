import json

import pytest

from observability_assets.detection.metric_names import meaning_of
from observability_assets.ranking.reasons import diagnose
from resources.config.errors import InputError
from tests.telemetry import at, configured, roll_up, series, signals_in

NAMES = {
    ("cpu", 1): 'node_load1 container.cpu.time k8s.pod.cpu_limit_utilization cpu_cores{image="docker.io/a"}',
    ("cpu", -1): 'node_cpu_seconds_total{cpu="0",mode="idle"} system.cpu.time{cpu.mode="idle"}',
    ("memory", 1): "container_memory_working_set_bytes jvm.memory.used_after_last_gc jvm_memory_pool_bytes_used",
    ("disk", 1): "system.disk.io kubelet_volume_stats_used_bytes disk_queue_length",
    ("disk", -1): "node_filesystem_avail_bytes",
    ("network", 1): "system.network.dropped node_network_receive_errs_total",
    ("traffic", 0): 'k8s.pod.network.io http_requests_total{code="404",path="/500"} rpc_duration_seconds_count '
    'http_response_bytes_total{code="500"} requests_total{note="a,code=\\"500\\""}',
    ("errors", 1): 'http_requests_total{code="503"} http.server.request.duration_count{error.type="Timeout"} '
    'grpc_server_handled_total{grpc_code="Unavailable"} ThrottledRequests orders_total{result="failure"} '
    'envoy_cluster_upstream_rq_xx{envoy_response_code_class="5"} http_requests_total{status_class="5xx"}',
    ("errors", -1): "probe_success",
    ("latency", 1): 'http_server_requests_seconds{status="500"} rpc.duration{route="/free",ns="default"}',
    ("liveness", 0): "up kube_deployment_status_replicas_available kube_pod_container_status_waiting_reason",
    ("queue", 1): "jetstream_consumer_num_pending subscription_num_undelivered_messages "
    "kafka_consumergroup_lag rabbitmq_queue_messages_ready pg_replication_lag_seconds workqueue_depth",
    ("pool", 1): "pg_stat_activity_count sqlalchemy_pool_checked_out "
    "db.client.connection.pending_requests hikaricp_connections_active go_sql_wait_count_total",
    ("pool", -1): 'hikaricp_connections_idle db.client.connection.count{db.client.connection.state="idle"}',
    ("gc", 1): "jvm.gc.duration go_gc_duration_seconds",
    ("throttling", 1): "cpu_throttled_ratio container_cpu_cfs_throttled_seconds_total",
    ("restarts", 1): "restarts_total k8s.container.restarts",
    ("oom", 1): "oom_kills_total node_vmstat_oom_kill",
    ("expiry", -1): "probe_ssl_earliest_cert_expiry certmanager_certificate_expiration_timestamp_seconds",
    (
        "other",
        0,
    ): "rr sr mrt ioredis_commands_total redis_expired_keys_total redis_db_keys_expiring "
    "orders_created_total dns_rr container.paging.faults",
    (None, 0): "kube_pod_container_resource_limits k8s.container.cpu_request container_spec_cpu_quota kube_pod_info "
    'http_requests_created process_start_time_seconds system.uptime node_memory_MemTotal_bytes rpc_bucket{le="1"}',
}


def test_common_names_have_their_family_and_direction():
    expected = {name: meaning for meaning, names in NAMES.items() for name in names.split()}
    assert {name: (meaning_of(name, {}).family, meaning_of(name, {}).direction) for name in expected} == expected


def test_a_unit_says_what_a_name_does_not():
    assert [meaning_of("checkout", {}, unit).family for unit in ("ms", None)] == ["latency", "other"]


def labelled(component, metric, values, labels, **columns):
    return series(component, metric, values, attributes=json.dumps(labels), **columns)


def summaries(tenant):
    return {each.component.name: (each.family, each.summary) for each in signals_in(tenant, 60, 63)}


def test_counts_are_judged_by_their_type(tenant):
    climbing = [60 * n for n in range(61)] + [9600, 15600]
    rows = [
        *series("once", "restarts_total", [7] * 61 + [8] * 2),
        *series("typed", "failures", [3] * 61 + [603] * 2, type="counter"),
        *series("stray", "failures_total", [n // 20 for n in range(60)] + [3, 4, 4]),
        *series("gauge", "errors_total", climbing, type="gauge"),
        *series("delta", "faults_total", [0] * 60 + [9] * 3, type="delta"),
        *series("blip", "queue_depth", [0] * 60 + [2] * 3),
        *series("backlog", "consumer_lag", [0] * 60 + [500] * 3),
        *series("resized", "memory_limit_bytes", [1] * 60 + [9] * 3),
        *labelled("born", "requests_total", [60 * n for n in range(63)], {"code": "200"}),
        *labelled("born", "requests_total", [None] * 60 + [1, 121, 241], {"code": "500"}),
    ]
    roll_up(tenant, metrics=rows)
    assert summaries(tenant) == {
        "once": ("restarts", "restarts_total 0 → 1 a minute"),
        "typed": ("errors", "failures 0 → 10 a second"),
        "gauge": ("errors", "errors_total 1,770 → 15,600"),
        "delta": ("errors", "faults_total 0 → 9"),
        "backlog": ("queue", "consumer_lag 0 → 500"),
        "born": ("errors", 'requests_total{code="500"} 0 → 2 a second'),
    }


def test_a_histograms_halves_are_paired_within_their_series(tenant):
    slowing = [10 * n for n in range(60)] + [690, 790, 890]
    rows = [
        # The id is in the series, and not in the name.
        *labelled("web", "wait_seconds_sum", slowing, {"id": "a"}),
        *labelled("web", "wait_seconds_count", [10 * n for n in range(63)], {"id": "a"}),
        *labelled("web", "wait_seconds_sum", [900 * n for n in range(63)], {"id": "b"}),
        *labelled("web", "wait_seconds_count", [900 * n for n in range(63)], {"id": "b"}),
        *labelled("cart", "wait_seconds_bucket", slowing, {"le": "5"}),
        *series("db", "query.duration_sum", [20] * 60 + [200] * 3, type="delta"),
        *series("db", "query.duration_count", [10] * 63, type="delta"),
    ]
    roll_up(tenant, metrics=rows)
    assert summaries(tenant) == {"web": ("latency", "wait_seconds 1 → 10"), "db": ("latency", "query.duration 2 → 20")}


def test_an_expiry_is_trouble_only_near_or_past_its_end(tenant):
    countdowns = {"far": 90_000, "near": 3720 + 600, "nearer": 3720 + 20, "past": 3630, "abandoned": -900_000}
    rows = [
        *(
            row
            for name, left in countdowns.items()
            for row in series(name, "expiry_seconds", range(left, left - 3780, -60))
        ),
        *series("dated", "cert_not_after", [at(61.5).timestamp()] * 63),
        *series("unset", "cert_not_after", [0] * 63),
        *series("renewed", "token_expiry_seconds", [900 - 60 * (n % 9) for n in range(63)]),
    ]
    roll_up(tenant, metrics=rows)
    assert {each.component.name: (each.onset, each.summary) for each in signals_in(tenant, 60, 63)} == {
        "near": (at(60), "expiry_seconds expires in 10 min"),
        "nearer": (at(60), "expiry_seconds expires in under a minute"),
        "past": (at(61), "expiry_seconds has expired"),
        "dated": (at(61), "cert_not_after has expired"),
    }


def test_a_tenant_declares_a_family_of_its_own(tenant):
    own = 'metric_families.couriers = { patterns = [\'zone="n\'], direction = "down", means = "pool" }'
    tenant = configured(tenant, own)
    roll_up(tenant, metrics=labelled("fleet", "on_shift", [40] * 60 + [0] * 3, {"zone": "north"}))
    assert summaries(tenant) == {"fleet": ("pool", 'couriers: on_shift{zone="north"} 40 → 0')}


@pytest.mark.parametrize(
    ("toml", "problem"),
    [('cpus = ["a"]', "'cpus' is not one of cpu,"), ('a = { patterns = ["a"] }', r"metric_families\.a\.direction")],
)
def test_a_wrong_family_is_refused(tenant, toml, problem):
    with pytest.raises(InputError, match=problem):
        assert configured(tenant, f"metric_families.{toml}").settings


def test_an_oom_kill_is_the_reason_for_the_restart_that_it_brings(tenant):
    step = [0] * 61 + [1] * 2
    roll_up(tenant, metrics=series("web", "restarts_total", step) + series("web", "oom_kills_total", step))
    evidence = sorted(signals_in(tenant, 60, 63), key=lambda signal: signal.family != "restarts")
    assert [diagnose(each, None)[0] for each in (evidence, evidence[:1])] == ["memory", "process_down"]


def test_openrcas_abbreviations_are_read_only_where_all_of_them_are(tenant):
    roll_up(tenant, metrics=series("app", "mrt", [10] * 60 + [900] * 3))
    assert summaries(tenant)["app"][0] == "other"
    roll_up(tenant, metrics=[*series("app", "rr", [100] * 63), *series("app", "sr", [100] * 63)])
    assert summaries(tenant)["app"][0] == "latency"


def test_a_histogram_with_only_buckets_is_judged_by_their_midpoints(tenant):
    # 60 requests a minute. They take under 0.1 s, and from minute 60 between 0.1 s and 2.5 s.
    every = [60 * n for n in range(63)]
    buckets = {"0.1": [min(count, 60 * 59) for count in every], "2.5": every, "+Inf": every}
    rows = [row for le, counts in buckets.items() for row in labelled("app", "rpc_seconds_bucket", counts, {"le": le})]
    roll_up(tenant, metrics=rows)
    assert summaries(tenant) == {"app": ("latency", "rpc_seconds 0.05 → 1.3")}


def test_a_counter_of_failures_that_appears_with_the_fault_was_zero(tenant):
    failures = labelled("app", "requests_total", [None] * 60 + [1, 121, 241], {"code": "500"})
    roll_up(tenant, metrics=[*series("app", "cpu", [4] * 63), *failures])
    assert summaries(tenant) == {"app": ("errors", 'requests_total{code="500"} 0 → 2 a second')}
