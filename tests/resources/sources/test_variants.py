"""Forms that particular tools write."""

import json
from datetime import UTC, datetime

from tests.telemetry import land_texts, stored

TIME, POD = "2024-05-17T09:15:00Z", "cart-6f7c9d8b5-k2x9p"


def test_times_of_go_java_and_basic_iso_8601(tenant):
    times = [
        "2024-05-17 11:15:00 +0200 CEST",
        "2024-05-17T11:15:00+02:00[Europe/Paris]",
        "20240517T091500Z",
        "2024.05.17 09:15:00",
    ]
    land_texts(tenant, "logs", {"a.csv": "time,component,message\n" + "".join(f"{each},a,b\n" for each in times)})
    assert stored(tenant, "logs")["time"].to_list() == [datetime(2024, 5, 17, 9, 15, tzinfo=UTC)] * 4


def test_a_word_for_nothing_is_no_parent(tenant):
    rows = "".join(f"{TIME},a,t,s{n},{word}\n" for n, word in enumerate(["null", "None", "-", "0x" + "0" * 16]))
    land_texts(tenant, "spans", {"a.csv": f"time,component,trace_id,span_id,parent_id\n{rows}"})
    assert stored(tenant, "spans")["parent_id"].to_list() == [None] * 4


def test_logcli_and_the_container_runtimes_files(tenant):
    land_texts(tenant, "loki", {"a.jsonl": {"labels": {"app": "cart", "lvl": "warn"}, "line": "a", "timestamp": TIME}})
    land_texts(tenant, "logs", {"db.log": f"{TIME} stderr F b\n"})
    rows = stored(tenant, "logs").select("component", "level", "message").rows()
    assert rows == [("cart", "warn", "a"), ("db", None, "b")]


def test_a_zipkin_spans_tags_say_where_it_ran(tenant):
    span = {"traceId": "ab", "id": "cd", "timestamp": 1715937300000000, "localEndpoint": {"serviceName": "cart"}}
    land_texts(tenant, "zipkin", {"a.json": [{**span, "tags": {"k8s.pod.name": POD, "deployment.environment": "qa"}}]})
    assert stored(tenant, "spans").select("component", "location").rows() == [(POD, '{"environment":"qa"}')]


def test_an_alert_may_be_wrapped_as_text_and_have_numbers(tenant):
    alert = {"labels": {"alertname": "Down", "code": 500}, "annotations": {"value": 1.5}, "startsAt": TIME}
    land_texts(tenant, "alertmanager", {"a.json": {"body": json.dumps({"alerts": [alert]})}})
    assert stored(tenant, "alerts")["name"].to_list() == ["Down"]


def test_an_owners_email_address_is_no_team(tenant):
    entity = "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: cart}\nspec: {owner: a@example.org}"
    land_texts(tenant, "backstage", {"catalog-info.yaml": entity})
    assert stored(tenant, "catalogue").select("name", "team").rows() == [("cart", None)]
