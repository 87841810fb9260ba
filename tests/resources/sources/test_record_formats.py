"""Made-up files in the formats of the operations record."""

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
