"""What kubectl writes."""

import gzip
import json

import polars as pl
import pytest
import yaml

from resources.config.clock import iso
from resources.config.errors import InputError
from resources.sources.kubernetes import dump
from tests.manifests import item, land_snapshot, listing, node, workload
from tests.telemetry import at, land_file, land_texts, stored

ITEMS = [*workload("cart", made=5), node()]
NAMES = [("Deployment", "cart"), ("Node", "node-1"), ("Pod", "cart-1-0"), ("ReplicaSet", "cart-1"), ("Service", "cart")]
WORD = "hunter2hunter2"


def present(tenant):
    return stored(tenant, "objects").filter(seen="present").sort("kind", "name")


def typed_list(each):
    return {"kind": f"{each['kind']}List", "items": [{key: each[key] for key in each.keys() - {"kind"}}]}


FORMS = {
    "a list": json.dumps(listing(*ITEMS), indent=4).encode(),
    "an array": json.dumps(ITEMS).encode(),
    "one a line": "\n".join(map(json.dumps, ITEMS)).encode(),
    "lists one after another": "\n".join(json.dumps(typed_list(each), indent=4) for each in ITEMS).encode(),
    "a YAML list": yaml.safe_dump(listing(*ITEMS)).encode(),
    "YAML documents": f"# saved\n---\n{yaml.safe_dump_all(ITEMS)}---\n".encode(),
    "YAML with bare times": yaml.safe_dump(listing(*ITEMS)).replace("Z'", "Z").replace("'20", "20").encode(),
    "PowerShell's redirection": json.dumps(listing(*ITEMS), indent=4).replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(json.dumps(listing(*ITEMS)).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects_at_the_latest_time_in_them(tenant, tmp_path, form):
    (path := tmp_path / ("saved.gz" if form == "gzip" else "saved")).write_bytes(FORMS[form])
    assert land_file(tenant, "kubernetes", path).rejected == 0
    assert present(tenant).select("kind", "name", "time").rows() == [(*each, at(5)) for each in NAMES]


def test_an_object_has_both_clocks_and_a_second_ingest_adds_nothing(tenant):
    for _ in range(2):
        land_snapshot(tenant, 30, *ITEMS)
    rows = present(tenant).filter(kind="Pod").select("time", "changed_at", "owner", "node").rows()
    assert rows == [(at(30), at(5), "cart-1", "node-1")]


def test_a_dumps_logs_are_their_pods(tenant):
    about = "logs for container app of pod shop/cart-1-0 ===="
    land_texts(tenant, "kubernetes", {"logs.txt": f"{json.dumps(ITEMS)}\n==== START {about}\nboom\n==== END {about}\n"})
    assert stored(tenant, "logs").select("component", "message", "time").rows() == [("cart-1-0", "boom", at(5))]
    assert len(present(tenant)) == len(ITEMS)


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (item("Pod", "odd", spec={"containers": "app"}), "spec.containers"),
        ({"kind": "Pod", "metadata": {}}, "metadata.name"),
        ({"metadata": {"name": "odd"}}, "it has no kind"),
        ("words", "it has no kind"),
        (item("Pod", "odd", status={"conditions": [{"type": "a", "status": "b", "lastUpdateTime": "x"}]}), "Time"),
    ],
)
def test_a_malformed_object_is_one_rejected_row(tenant, bad, why):
    landed = land_snapshot(tenant, 30, bad, *ITEMS)
    assert (landed.rejected, why in landed.first_reject) == (1, True)
    assert present(tenant).select("kind", "name").rows() == NAMES


def test_an_add_ons_kind_is_kept_and_not_taken_for_kubernetes_own(tenant):
    land_snapshot(tenant, 30, item("Service", "hello", spec={"ports": "any"}) | {"apiVersion": "serving.example.io/v1"})
    ((kind, body),) = present(tenant).select("kind", "body").rows()
    assert (kind, json.loads(body)["spec"]) == ("Service.serving.example.io", {"ports": "any"})


def test_yaml_that_repeats_itself_without_end_is_one_rejected_row(tenant):
    levels = "".join(f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    text = f"kind: Thing\nmetadata: {{name: big}}\nspec:\n  a0: &a0 [x]\n{levels}---\n{yaml.safe_dump(ITEMS[2])}"
    assert land_texts(tenant, "kubernetes", {"a.yaml": text}).rejected == 1


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (json.dumps({"kind": "Pod", "metadata": {"name": "a"}}), "say when the snapshot was taken with --at"),
        (json.dumps(listing()), "has no objects"),
        ("NAME   READY   STATUS\ncart   1/1     Running\n", "not a Kubernetes object"),
        (json.dumps(listing(*ITEMS), indent=1)[:-40], "a.json"),
    ],
)
def test_a_file_that_is_no_snapshot_is_refused_with_the_cause(tenant, text, why):
    with pytest.raises(InputError, match=why):
        land_texts(tenant, "kubernetes", {"a.json": text})


def test_a_file_past_the_limit_is_refused(tenant, monkeypatch):
    monkeypatch.setattr(dump, "MAX_CHARACTERS", 100)
    with pytest.raises(InputError, match="over"):
        land_snapshot(tenant, 30, *ITEMS)


def test_files_are_one_snapshot_until_an_object_comes_up_again(tenant):
    later = workload("cart", "v42", made=20)
    land_texts(tenant, "kubernetes", {"1.json": listing(*ITEMS[:-1]), "2.json": node(), "3.json": listing(*later)})
    times = present(tenant).filter(pl.col("kind").is_in(["Node", "Deployment"])).sort("kind", "time")["time"]
    assert times.to_list() == [at(5), at(20), at(5)]


@pytest.mark.parametrize(
    "holder",
    [
        item("Secret", "db", data={"url": WORD}, stringData={"more": WORD}),
        item("ConfigMap", "app", data={"app.ini": f"[db]\npassword = {WORD}\n", "SMTP_TOKEN": WORD}),
        item("ConfigMap", "app", data={"url": f"postgres://app:{WORD}@db/shop"}, binaryData={"store": WORD}),
        workload("cart", env=[{"name": "DB_PASS", "value": WORD}])[0],
        workload("cart", env=[{"name": "DSN", "value": f"app:{WORD}@tcp(db:3306)/shop"}])[2],
        workload("cart", args=["--password", WORD, f"--api-key={WORD}"], command=[f"redis --requirepass {WORD}"])[0],
        item("Event", "a", message=f"GET https://app:{WORD}@db/ failed", involvedObject={"kind": "Pod", "name": "a"}),
    ],
)
def test_no_secret_is_stored(tenant, holder):
    notes = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(holder)}
    assert land_snapshot(tenant, 30, holder | {"metadata": {**holder["metadata"], "annotations": notes}}).rejected == 0
    (body,) = present(tenant)["body"]
    assert WORD not in body


def test_what_rules_read_is_not_scrubbed(tenant):
    reference = {"secretKeyRef": {"name": "db-secret", "key": "password"}}
    env = [{"name": "AUTH_ADDR", "value": "auth:9000"}, {"name": "DB_PASSWORD", "valueFrom": reference}]
    told = {"message": 'secret "db-secret" not found', "lastTimestamp": iso(at(1))}
    land_snapshot(tenant, 30, workload("cart", env=env)[2], item("Event", "a", involvedObject={"name": "a"}, **told))
    event, pod = map(json.loads, present(tenant)["body"])
    assert (event["message"], pod["spec"]["containers"][0]["env"]) == (told["message"], env)
