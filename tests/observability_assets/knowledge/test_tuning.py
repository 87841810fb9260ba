import csv
import json

import pytest
import yaml

from observability_assets.knowledge.adapting import adapter, pairs, training
from observability_assets.knowledge.adapting.examples import Example, Examples
from observability_assets.knowledge.adapting.pairs import Links, Pair
from observability_assets.knowledge.adapting.rule_files import read_rules
from observability_assets.learning.standing import standing, undo
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from tests.building import refresh
from tests.cards import card_of, incident_with, judge
from tests.commands import error_of, json_lines, run
from tests.knowledge import WORDS_ONLY, found, indexed, page, search, write
from tests.model import with_settings
from tests.telemetry import at

# The alerts use code names that no page has, and words that only the pages which nobody links to have.
FILES = {
    "ops/database.md": "# The database\n\nFail over to the replica, and look at locks and vacuum.",
    "ops/broker.md": "# The broker\n\nRestart the consumers, and rebalance the partitions.",
    "notes/latency.md": "# Notes on latency\n\nA study of why latency is high, and why errors are rising.",
    "notes/capacity.md": "# Notes on capacity\n\nWhat it means when saturation is near, or a backlog is growing.",
}
TROUBLES = [
    "latency is high",
    "errors are rising",
    "saturation is near",
    "backlog is growing",
    "is down",
    "is flapping",
]
PAIRS = [
    Pair(query=f"{name} {trouble}", link=link)
    for trouble in TROUBLES
    for name, link in (("Walrus", "ops/database.md"), ("Kestrel", "ops/broker.md"))
]
NEW = "Kestrel latency has doubled"
RULE = {
    "alert": "DiskFillingUp",
    "expr": 'sum by (mount_point) (rate(node_disk_bytes{job_name="a_b"}[5m])) / on(host_name) node:disk:total > 0.9',
    "labels": {"service": "storage", "severity": 2, "page": True},
    "annotations": {
        "summary": "{{ $labels.host }} is nearly full.",
        "runbook_url": "https://example.com/ops/{{ $labels.service }}#disk",
    },
}


def csv_of(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("query", "source_id"), *((each.query, each.link) for each in rows)])
    return path


def tuned(tenant, rows):
    pairs.add(tenant, rows)
    refresh(tenant, adapter.DATASET)
    return standing(tenant, adapter.DATASET)


@pytest.fixture
def shop(tenant):
    indexed(tenant := with_settings(tenant, WORDS_ONLY), FILES)
    return tenant


def test_tuning_finds_the_runbook_of_a_new_alert_for_that_tenant_alone_until_it_is_undone(tenant, tmp_path):
    indexed(tenant, FILES)
    indexed(other := Tenant("other", tenant.home, tenant.db), FILES)
    before = search(tenant, NEW)
    assert before.hits[0].source_id == "notes/latency.md"
    rows = [*PAIRS, Pair(query="Otter is down", link="gone.md")]
    (said,) = json_lines("memory", "tune", "--tenant", "shop", "--pairs", csv_of(tmp_path / "pairs.csv", rows))
    assert (said["promoted"], said["unknown"], said["versions"][0]["cases"]) == (True, ["gone.md"], len(PAIRS))
    after = search(tenant, NEW)
    assert (after.hits[0].source_id, after.tuned) == ("ops/broker.md", said["in_use"])
    assert found(tenant, "how to bake sourdough bread") == []
    assert (found(other, NEW), search(other, NEW).tuned) == (found_in(before), None)
    # Filters hold for what the pairs suggest too.
    assert found(tenant, NEW, source_type=["ticket"]) == []

    assert run("learning", "undo", "--tenant", "shop", adapter.DATASET).returncode == 0
    assert search(tenant, NEW) == before
    assert tuned(tenant, PAIRS).in_use is None


def found_in(result):
    return [hit.source_id for hit in result.hits]


def test_a_later_version_must_beat_the_one_in_use_on_the_new_pairs(shop):
    first = tuned(shop, PAIRS).in_use
    assert first and found(shop, NEW)[0] == "ops/broker.md"
    same = tuned(shop, [Pair(query=f"Walrus is {word}", link="ops/database.md") for word in "abcde"])
    assert (same.in_use, same.last_trial.cases, same.last_trial.wins) == (first, 5, 0)
    newer = tuned(shop, [Pair(query=f"Otter den flooded {n}", link="ops/broker.md") for n in range(6)])
    assert newer.in_use not in (None, first) and found(shop, "Otter den flooded")[0] == "ops/broker.md"
    undo(shop, adapter.DATASET)
    assert search(shop, NEW).tuned == first


def test_pairs_that_teach_nothing_promote_nothing(shop):
    rows = [Pair(query=f"rebalance the partitions {n}", link="ops/broker.md") for n in range(10)]
    assert tuned(shop, rows).last_trial.objection == "it is no better than what is in use"
    assert search(shop, NEW).tuned is None


def test_an_incidents_pair_is_not_used_before_it_was_known(shop):
    def dated(minutes):
        pairs.add(shop, [each.model_copy(update={"known_at": at(minutes * n)}) for n, each in enumerate(PAIRS)], True)
        shop.undated.forget(adapter.DATASET)
        refresh(shop, adapter.DATASET)
        return standing(shop, adapter.DATASET)

    # If all were known at once, none had another to learn from.
    assert dated(0).last_trial.wins == 0
    assert dated(60).in_use
    assert "ops/broker.md" not in found(shop, NEW, as_of=at(30))
    assert found(shop, NEW, as_of=at(6000))[0] == "ops/broker.md"


def test_a_runbook_that_a_rule_links_to_names_that_rule_with_no_version_in_use(tenant):
    shop = with_settings(tenant, WORDS_ONLY)
    indexed(shop, {**FILES, "OtherAlert.md": "Call the vendor."})
    pairs.add(shop, [*PAIRS, Pair(query="Something else", link="OtherAlert.md", rule="Odd")])
    hit = search(shop, "latency is high", alert_rule=["odd"]).hits[0]
    assert (hit.source_id, hit.matches) == ("OtherAlert.md", ["alert_rule"])
    assert "OtherAlert.md" not in found(shop, "latency is high", alert_rule=["Even"])


def test_wrong_pairs_in_place_of_good_ones_leave_the_search_as_it_was(shop):
    first, before = tuned(shop, PAIRS).in_use, search(shop, NEW)
    links = list(FILES) * 3
    pairs.add(shop, [Pair(query=f"word{n}", link=link) for n, link in enumerate(links)], replace=True)
    refresh(shop, adapter.DATASET)
    after = standing(shop, adapter.DATASET)
    assert (after.in_use, search(shop, NEW)) == (first, before) and "check them" in after.last_trial.objection


def test_a_pair_in_other_capitals_is_the_same_pair(shop):
    with pytest.raises(InputError, match="there are 6"):
        pairs.add(shop, [*PAIRS[:6], *(each.model_copy(update={"query": each.query.upper()}) for each in PAIRS[:6])])


def test_a_new_document_needs_no_new_trial_and_another_embedding_model_does(shop):
    first, searches = tuned(shop, PAIRS), []
    training.on_searched.set(searches.append)
    indexed(shop, {**FILES, "more.md": "More notes."})
    refresh(shop, adapter.DATASET)
    assert (standing(shop, adapter.DATASET), searches) == (first, [])
    indexed(shop := with_settings(shop, ""), FILES)
    assert search(shop, NEW).tuned is None
    refresh(shop, adapter.DATASET)
    assert searches and found(shop, NEW)[0] == "ops/broker.md"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,source_id\nWalrus is down,ops/database.md\n", "too few pairs: tuning takes 10, and there are 1"),
        ("query,runbook\nWalrus is down,ops/database.md\n", "has no column source_id"),
        ("query,source_id\na,ops/database.md\n,ops/broker.md\n", "line 3: its query is empty"),
        ("query,source_id\na,ops/database.md,c\n", "line 2: 3 cells, not 2"),
        ("query,source_id\na,nowhere.md\n", "has no document nowhere.md"),
        ("query,source_id\n", "has no rows"),
    ],
)
def test_a_bad_file_of_pairs_is_named_and_changes_nothing(shop, tmp_path, text, cause):
    before = shop.undated.manifest()
    assert cause in error_of(
        "memory", "tune", "--tenant", "shop", "--pairs", write(tmp_path, {"p.csv": text}) / "p.csv"
    )
    assert shop.undated.manifest() == before


def test_secrets_in_pairs_are_not_stored_and_a_paths_rules_replace_only_its_own(shop):
    pairs.add(
        shop, [*PAIRS, Pair(query="password=hunter2secret is refused", link="ops/broker.md", rule="Login", origin="a")]
    )
    assert "hunter2" not in shop.file(pairs.GIVEN).read_text()
    pairs.add(shop, [Pair(query="Denied", link="notes/latency.md", rule="Login", origin="b")])
    pairs.add(shop, [Pair(query="Refused", link="https://example.com/ops/database", rule="Login", origin="a")])
    assert list(pairs.linked_by(shop, ["Login"])) == ["notes/latency.md", "ops/database.md"]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_rule_gives_its_words_metrics_service_and_link(tmp_path, wrapped):
    groups = {
        "groups": [{"name": "a", "rules": [RULE, {"record": "a:b", "expr": 1}, {"alert": "NoLink", "expr": "up"}]}]
    }
    objects = [{"kind": "Service", "spec": {}}, {"kind": "List", "items": [{"kind": "PrometheusRule", "spec": groups}]}]
    write(tmp_path, {"rules/a.yaml": yaml.safe_dump_all(objects) if wrapped else json.dumps(groups)})
    query = "Disk Filling Up. is nearly full. storage. node_disk_bytes node:disk:total"
    link = "https://example.com/ops/storage#disk"
    assert read_rules(tmp_path / "rules") == [
        Pair(query=query, link=link, rule="DiskFillingUp", origin=str(tmp_path / "rules"))
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("groups:\n  - rules: [\n", "line 3: it is not valid YAML"),
        ("groups: 3", "is no rule file, at groups"),
        ("- just a list", "has no alerting rules"),
        ("groups: [{rules: [{alert: A}]}]", "none of the 1 alerts"),
    ],
)
def test_a_bad_rule_file_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_rules(write(tmp_path, {"a.yml": text}) / "a.yml")


@pytest.mark.parametrize(
    ("link", "meant"),
    [
        ("https://example.com/repo/-/blob/main/docs/db/Slow%20Queries.md#top", "db/Slow Queries.md"),
        ("https://example.com/db/slow%20queries/?a=b", "db/Slow Queries.md"),
        ("https://example.com/db/", "db/README.md"),
        ("db\\alerts.md", "db/alerts.md"),
        ("tickets.jsonl#7", "tickets.jsonl#7"),
        ("alerts.md", None),
        ("https://example.com/mail/alerts.md", None),
    ],
)
def test_a_link_leads_to_the_one_document_whose_path_it_ends_in(link, meant):
    names = ["db/Slow Queries.md", "db/README.md", "db/alerts.md", "web/alerts.md", "tickets.jsonl#7"]
    assert Links(names).resolve(link) == meant


def test_one_pair_moves_a_like_query_halfway_to_its_document_and_gives_it_its_category():
    pair = Example("k", "q", "a.md", "", None, ["disk"], ["full"], [], [], [], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0])
    examples = Examples([pair])
    like, unlike = examples.read(["full"], [1.0, 0.0, 0.0]), examples.read(["other"], [0.0, 0.0, 1.0])
    assert like.projected == pytest.approx([0.5**0.5, 0.5**0.5, 0])
    assert (examples.categories(like), unlike.projected) == ({"disk": pytest.approx(0.5)}, [0, 0, 1])


def test_a_verdict_pairs_the_incident_with_what_fixed_it(tenant):
    runbook = page("# Relieve db\n\n## Fix\n\n- Add CPU", alert="DbSlow", service="db", root_cause="cpu")
    tenant, incident = incident_with(tenant, {"cpu.md": runbook})
    judge(tenant, card_of(tenant, incident), notes={"worked": ["Followed (ops/reindex.md). It took a while."]})
    refresh(tenant, pairs.OF_INCIDENTS)
    found_pairs = pairs.stored(tenant, pairs.OF_INCIDENTS)
    assert [(each.link, each.reason) for each in found_pairs] == [("ops/reindex.md", "cpu"), ("cpu.md", "cpu")]
    assert found_pairs[0].query.startswith("db. cpu. ") and found_pairs[0].query.endswith("Db Slow")
