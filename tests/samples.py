"""A small made-up file of every format: its name, and its text, bytes or JSON document."""

from resources.config.clock import iso, microseconds
from tests.alerts import alert, webhook
from tests.manifests import PULL_FAILS, listing, node, workload
from tests.otlp import encoded, nanoseconds, otlp_span, pairs, request, value
from tests.telemetry import at

WHEN, US, NS = iso(at(1)), microseconds(at(1)), nanoseconds(at(1))
S, DAY, POD = US // 10**6, WHEN[:10], "cart-7d9f8c6b5-x2x4k"
_KEPT = {"attributes": pairs({"url": "/a", "n": 5, "deep": [{"k": 0.5}, True]})}
_POINT = {"startTimeUnixNano": nanoseconds(at(0)), "timeUnixNano": NS, **_KEPT}
_TOTALS = {**_POINT, "count": "3", "sum": 1.5}
_DATA = {
    "gauge": {"dataPoints": [{**_POINT, "asDouble": 1, "flags": 0}]},
    "sum": {"aggregationTemporality": 1, "isMonotonic": True, "dataPoints": [{**_POINT, "asInt": "4"}]},
    "histogram": {
        "aggregationTemporality": 1,
        "dataPoints": [{**_TOTALS, "bucketCounts": [1, 2], "explicitBounds": [1]}],
    },
    "exponentialHistogram": {"dataPoints": [{**_TOTALS, "scale": 1, "positive": {"offset": 2, "bucketCounts": [3]}}]},
    "summary": {"dataPoints": [{**_TOTALS, "quantileValues": [{"quantile": 0.5, "value": 1}]}]},
}
_RELATED = {
    "events": [{"timeUnixNano": NS, "name": "e", **_KEPT}],
    "links": [{"traceId": "cd" * 16, "spanId": "ef" * 8}],
}
OTLP = {
    "spans": request(
        "Spans", [otlp_span(at(1), 2, 1, kind=2, status={"code": 2}, **_KEPT, **_RELATED)], k8s_pod_name=POD
    ),
    "logs": request("Logs", [{"timeUnixNano": NS, "severityNumber": 9, "body": value({"m": "hi", "a": [1]}), **_KEPT}]),
    "metrics": request("Metrics", [{"name": kind, "unit": "s", kind: data} for kind, data in _DATA.items()]),
}
_TAGS = [{"key": "error", "value": True}, {"key": "hostname", "value": POD}]
_JAEGER = {"traceID": "a", "spanID": "b", "processID": "p1", "startTime": US, "duration": 4, "tags": _TAGS}
_JAEGER |= {
    "references": [{"refType": "CHILD_OF", "traceID": "a", "spanID": "c"}],
    "logs": [{"timestamp": US, "fields": _TAGS}],
}
_ZIPKIN = {
    "traceId": "a",
    "id": "b",
    "kind": "SERVER",
    "timestamp": US,
    "duration": 4,
    "shared": True,
    "tags": {"error": "x"},
}
_ZIPKIN |= {
    "localEndpoint": {"serviceName": "web"},
    "remoteEndpoint": {"port": 1},
    "annotations": [{"timestamp": US, "value": "v"}],
}
_SERIES = {
    "metric": {"__name__": "pg_up", "pod": POD, "instance": "h:1"},
    "values": [[S, "1"]],
    "histograms": [[S, {}]],
}
_STREAM = {"stream": {"app": "cart", "level": "warn"}, "values": [[NS, "hi", {"pod": POD, "trace_id": "a", "k": "v"}]]}
_PUSH = {
    "repository": {"name": "cart", "pushed_at": S},
    "commits": [{"id": "abc1234", "message": "Fix", "timestamp": WHEN}],
}
_ENTITY = (
    "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: cart}\nspec: {owner: a, dependsOn: [db]}"
)
_TIMELINE = "* 10:05 the pager rang\n* 23:59 all well\n"

SAMPLES = [
    ("spans", "a.csv", f'time,component,trace_id,span_id,duration_ms,attributes\n{WHEN},web,t,s,1.5,"{{""a"":1}}"\n'),
    ("logs", "a.jsonl", {"time": WHEN, "component": "web", "message": "hi", "level": 50, "attributes": {"a": 1}}),
    ("metrics", "a.csv", f"time;component;metric;value;attributes.a\n{WHEN};web;cpu;1,5;b\n{S};db;cpu;2;c\n"),
    ("changes", "a.jsonl", {"time": WHEN, "component": "web", "kind": "deployment", "summary": "v2", "known_at": WHEN}),
    ("alerts", "a.jsonl", {"time": WHEN, "name": "Down", "status": "firing", "labels": {"pod": POD}}),
    ("chat", "a.csv", f"time,channel,author,message\n{WHEN},ops,nick,db is down\n"),
    ("usage", "a.csv", f"time,component,views\n{WHEN},web,7\n"),
    ("catalogue", "a.csv", f"name,kind,team,aliases,valid_from\ncart,service,buying,basket,{DAY}\n"),
    ("kubernetes", "a.json", listing(*workload("cart", "v42", 0, state=PULL_FAILS), node())),
    *(("otlp", f"{table}.jsonl", export) for table, export in OTLP.items()),
    *(("otlp", f"{table}.pb", encoded(export, table)) for table, export in OTLP.items()),
    (
        "jaeger",
        "a.jsonl",
        {"data": [{"spans": [_JAEGER], "processes": {"p1": {"serviceName": "cart", "tags": _TAGS}}}]},
    ),
    ("jaeger", "v3.json", {"result": OTLP["spans"]}),
    ("zipkin", "a.jsonl", [_ZIPKIN]),
    ("prometheus", "a.jsonl", {"data": {"resultType": "matrix", "result": [_SERIES]}}),
    ("loki", "a.jsonl", {"streams": [_STREAM]}),
    ("alertmanager", "a.json", webhook(alert(at(1), at(2), pod=POD))),
    ("github", "a.json", _PUSH),
    ("git", "a.jsonl", {"sha": "abc1234", "committed": WHEN, "subject": "Fix", "files": ["a.py"]}),
    ("sal", "sal.wiki", f"== {DAY} ==\n* 9:18 nick@host1: depool db1 [[phab:T1|T1]]\n"),
    ("slack", f"ops/{DAY}.json", [{"ts": f"{S}.0002", "user": "U1", "text": "<@U1> db is down"}]),
    ("irc", "ops.log", f"{WHEN} <nick> db is down\n{DAY} 01:04:00\tnick\tit is back\n"),
    (
        "pageviews",
        "a.json",
        {"items": [{"project": "web", "granularity": "hourly", "timestamp": f"{at(1):%Y%m%d%H}", "views": 7}]},
    ),
    ("backstage", "catalog-info.yaml", _ENTITY),
    ("conftool", "node/east.yaml", "east:\n  k8s:\n    w1.east.example: [kubesvc]"),
    ("wikitext", "a.wiki", f"{{{{Incident scorecard|start={DAY} 10:00}}}}\n== Timeline ==\n{_TIMELINE}"),
    ("markdown", "a.md", f"# Outage\nStart: {DAY} 10:00\n## Timeline\n{_TIMELINE}"),
    ("nezha", "metric/cart_metric.csv", f"Time,TimeStamp,PodName,CpuUsage(m)\n{DAY} 12:00:00 +0000 UTC,1,{POD},7\n"),
    (
        "petshop",
        "metrics.csv",
        f"microservice,a,c\nmetric,latency,requests\nstatistic,p50,Sum\nunix_timestamp,,\n{S},1,2\n",
    ),
    ("rcaeval", "case/metrics.csv", f"time,web_cpu,db_mem\n{S},4,5\n"),
    ("openrca", "metric/metric_container.csv", f"timestamp,cmdb_id,kpi_name,value\n{S},node-6.ad-0,cpu,1\n"),
]
