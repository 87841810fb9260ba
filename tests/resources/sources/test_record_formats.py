"""Made-up files in the formats of the operations record."""

import json
import subprocess

import polars as pl
import pytest

from resources.config.errors import InputError
from tests.telemetry import land_file, land_texts, stored

WHEN = "2024-07-21T21:04:00Z"


def clock(tenant, table, *columns):
    return stored(tenant, table).select(pl.col("time").dt.strftime("%d %H:%M"), *columns).rows()


def catalogue(tenant, *columns):
    return set(stored(tenant, "catalogue").select(columns).rows())


def test_alertmanager_keeps_firing_and_resolved_and_loses_only_a_bad_alert(tenant):
    alert = {"labels": {"alertname": "Down", "instance": "db:9100"}, "startsAt": WHEN, "endsAt": "0001-01-01T00:00:00Z"}
    resolved = {**alert, "status": "resolved", "endsAt": "2024-07-21T21:09:00Z"}
    assert (
        land_texts(tenant, "alertmanager", {"a.json": {"alerts": [alert, alert, resolved, {"labels": {}}]}}).rejected
        == 1
    )
    assert clock(tenant, "alerts", "status", "component", pl.col("end_time").dt.minute()) == [
        ("21 21:04", "resolved", "db:9100", 9),
        ("21 21:04", "firing", "db:9100", None),
    ]


def test_a_wrapped_and_truncated_webhook_lands_and_says_what_is_missing(tenant):
    payload = {"truncatedAlerts": 7, "alerts": [{"labels": {"alertname": "Down"}, "startsAt": WHEN}]}
    landed = land_texts(tenant, "alertmanager", {"a.json": {"id": 1, "event": {"body": payload}}})
    assert "left out 7 alerts" in landed.first_reject
    assert clock(tenant, "alerts", "name") == [("21 21:04", "Down")]


def test_half_an_emoji_costs_nothing_and_a_broken_line_only_itself(tenant):
    line = json.dumps(
        {"labels": {"alertname": "Down \ud83d"}, "annotations": {"summary": "\U0001f525"}, "startsAt": WHEN}
    )
    landed = land_texts(tenant, "alertmanager", {"a.jsonl": f"{line}\n{line[:30]}\n{line}"})
    assert (landed.read, landed.rejected) == (3, 1)
    assert clock(tenant, "alerts", "name", "summary") == [("21 21:04", "Down \ufffd", "\U0001f525")]


def test_github_gives_commits_and_deployments(tenant):
    repository = {"repository": {"name": "cart", "pushed_at": 1721596200}}
    push = {**repository, "commits": [{"id": "ABC1234", "message": "Fix it\n\nbody", "timestamp": WHEN}]}
    deployment = {
        **repository,
        "deployment": {"sha": "abc1234", "environment": "prod", "created_at": "2024-07-21T21:20:00Z"},
    }
    land_texts(tenant, "github", {"push.json": push, "deployment.json": deployment})
    assert clock(tenant, "changes", "kind", "commit", pl.col("known_at").dt.minute()) == [
        ("21 21:04", "commit", "abc1234", 10),
        ("21 21:20", "deployment", "abc1234", 20),
    ]


def test_a_git_repository_is_read_and_reading_it_again_adds_nothing(tenant, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", WHEN)
    git = ["git", "-C", tmp_path / "cart", "-c", "user.name=robot", "-c", "user.email=robot@example.org"]
    (tmp_path / "cart").mkdir()
    (tmp_path / "cart/main.py").touch()
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *command], check=True)
    land_file(tenant, "git", tmp_path / "cart")
    assert not any(land_file(tenant, "git", tmp_path / "cart").added.values())
    assert clock(tenant, "changes", "component", "summary", "files") == [("21 21:04", "cart", "Begin", "main.py")]


def test_the_admin_log_takes_each_date_from_its_heading(tenant):
    text = (
        "* 08:00 early: no date\n== 2024-07-21 ==\n* 9:18 nick@cumin1002: depool [[phab:T1|T1]]\n"
        "== 2024-07-20 ==\n* 23:59 nick: a: b\n"
    )
    assert land_texts(tenant, "sal", {"sal.wiki": text}).rejected == 1
    assert clock(tenant, "changes", "summary") == [("20 23:59", "a: b"), ("21 09:18", "depool T1")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ops/20240721.txt", "[21:04:00] <@nick> db is down\n[21:05:00] *** other has joined"),
        ("#ops.log", "2024-07-21T21:04:00Z <nick> db is \x02down\x02"),
        ("ops.log", "2024-07-21 21:04:00\tnick\tdb is down\n2024-07-21 21:05:00\t-->\tother has joined"),
    ],
)
def test_irc_in_its_common_shapes(tenant, name, text):
    land_texts(tenant, "irc", {name: text})
    assert clock(tenant, "chat", "channel", "message") == [("21 21:04", "ops", "db is down")]


def test_slack_names_a_user_one_way(tenant):
    users = [{"id": "U1", "name": "oncall", "real_name": "On Call"}]
    day = [
        {"ts": "1721595840.0002", "user": "U1", "text": "<@U1> On Call &lt;3"},
        {"ts": "1721595841", "subtype": "channel_join"},
    ]
    land_texts(tenant, "slack", {"users.json": users, "ops/2024-07-21.json": day})
    ((time, channel, author, message),) = clock(tenant, "chat", "channel", "author", "message")
    assert (time, channel, message) == ("21 21:04", "ops", f"@{author} @{author} <3")


def test_a_slack_bot_speaks_in_attachments_and_blocks_and_its_name_stays_in_its_text(tenant):
    bot = {"subtype": "bot_message", "username": "cart", "text": ""}
    day = [
        {
            **bot,
            "ts": "1721595840",
            "attachments": [{"fallback": "x", "title": "cart is out", "fields": [{"value": "v2"}]}],
        },
        {**bot, "ts": "1721595841", "attachments": [{"fallback": "rolled back"}]},
        {**bot, "ts": "1721595842", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "all well"}}]},
        {"ts": "1721595843", "user": "U1", "text": "see this", "attachments": [{"title": "A preview"}]},
    ]
    land_texts(tenant, "slack", {"ops/2024-07-21.json": day})
    rows = stored(tenant, "chat")
    assert list(rows["message"]) == ["cart is out\nv2", "rolled back", "all well", "see this"]
    assert rows["author"].drop_nulls().n_unique() == 2


def test_pageviews(tenant):
    item = {"project": "en.wikipedia", "granularity": "hourly", "timestamp": "2024072121", "views": 7}
    assert (
        land_texts(tenant, "pageviews", {"p.json": {"items": [item, {**item, "granularity": "daily"}]}}).rejected == 1
    )
    assert clock(tenant, "usage", "component", "views") == [("21 21:00", "en.wikipedia", 7)]


def test_backstage(tenant):
    text = "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: cart}\n"
    land_texts(
        tenant,
        "backstage",
        {"catalog-info.yaml": text + "spec: {owner: 'group:default/buying', dependsOn: ['resource:db']}"},
    )
    assert catalogue(tenant, "name", "team", "calls") == {("cart", "buying", None), ("cart", None, "db")}


def test_backstage_relations_cross_files_and_people_and_other_yaml_are_left_out(tenant):
    def entity(kind, name, **spec):
        return {"apiVersion": "backstage.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}

    files = {
        "db.yaml": entity("Resource", "db", owner="USER:default/someone", dependencyOf=["component:default/cart"]),
        "pay.yaml": entity("Component", "pay", owner="someone", providesApis=["pay-api"]),
        "cart.yaml": entity("Component", "cart", consumesApis=["api:pay-api", "mail-api"]),
        "people.yaml": entity("User", "someone"),
        "chart.yaml": "name: {{ .Values.name }}",
        "broken.yaml": "apiVersion: backstage.io/v1alpha1\nspec: [",
    }
    landed = land_texts(tenant, "backstage", files)
    assert (landed.rejected, "broken.yaml is not valid YAML" in landed.first_reject) == (1, True)
    assert {calls for name, calls in catalogue(tenant, "name", "calls") if name == "cart"} == {
        None,
        "db",
        "pay",
        "mail-api",
    }
    assert catalogue(tenant, "team") == {(None,)}


def test_conftool(tenant):
    services = "service::catalog:\n  kask:\n    lvs: {conftool: {cluster: k8s, service: kubesvc}}"
    land_texts(
        tenant,
        "conftool",
        {"service.yaml": services, "node/eqiad.yaml": "eqiad:\n  k8s:\n    w1001.eqiad.wmnet: [kubesvc]"},
    )
    assert catalogue(tenant, "name", "cluster", "role") == {
        ("kask", "k8s", "kubesvc"),
        ("w1001.eqiad.wmnet", "k8s", "kubesvc"),
    }


@pytest.mark.parametrize(
    ("format_name", "files", "message"),
    [
        ("alertmanager", {"a.json": "{"}, "a.json is not valid JSON"),
        ("github", {"a.json": {"repository": {"name": "x"}}}, "not a push"),
        ("backstage", {"a.yaml": "a: [1"}, "a.yaml is not valid YAML"),
        ("irc", {"ops.log": "[21:04] <nick> hi"}, "put it in the file's name"),
        ("markdown", {"a.md": "# Outage"}, "a.md: it has no start"),
        ("wikitext", {"a.wiki": "{{Incident scorecard|start=2024-13-45 10:00}}"}, "a.wiki: month must be"),
    ],
)
def test_an_unusable_file_says_why(tenant, format_name, files, message):
    with pytest.raises(InputError, match=message):
        land_texts(tenant, format_name, files)
