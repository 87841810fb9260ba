"""What people do to incidents outlives merges, splits, late data and rebuilds."""

import os
import random
from datetime import UTC, datetime

import pytest

from observability_assets.feedback.acting import ActionRequest, act, separable
from observability_assets.feedback.listing import listed
from observability_assets.feedback.standing import standing_of
from observability_assets.incidents import finding, register
from observability_assets.remediation import reviews
from resources.config.clock import MINUTE, floor
from resources.config.errors import InputError
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests import building
from tests.alerts import fire
from tests.cards import card_of, incident_with, judge
from tests.model import with_settings
from tests.telemetry import at


def do(tenant, incident, action, text="", members=(), by="on-call"):
    entry = act(tenant, incident.id, ActionRequest(action, by, text, members))
    return entry, building.incidents(tenant)


def notes_on(tenant, incident):
    return [each.text for each in standing_of(tenant, incident).events if each.action == "note"]


def test_a_verdict_and_its_notes_stay_when_late_alerts_join_its_incident_to_an_earlier_one(tenant):
    tenant, name = incident_with(tenant, {"other.md": "# Other\nUnrelated."})
    judge(tenant, card_of(tenant, name), "corrected", {"worked": ["Freed the disk"]}, component="db", reason="disk")
    assert len(fire(tenant, "SlowQueries", "db", 20, 25)) == 2
    (whole,) = fire(tenant, "ReplicaLag", "db", 24, 35)
    standing = standing_of(tenant, whole)
    assert (whole.id, whole.start, len(whole.merged)) == (name, at(20), 1)
    assert (standing.conclusion.reason, standing.notes.worked) == ("disk", ["Freed the disk"])


def test_each_id_follows_the_alert_that_it_began_with_when_the_rules_split_an_incident(tenant):
    (disk,) = fire(tenant, "DiskFull", "db", 30, 40)
    do(tenant, disk, "note", "about the disk")
    slow, _ = fire(tenant, "SlowQueries", "db", 22, 25)
    do(tenant, slow, "note", "about the queries")
    (whole,) = fire(tenant, "ReplicaLag", "db", 24, 35)
    assert notes_on(tenant, whole) == ["about the disk", "about the queries"]
    tenant = with_settings(tenant, '[tenants.shop]\nwatchdogs = [{alertname = "ReplicaLag"}]')
    assert [(each.id, each.alert_names, notes_on(tenant, each)) for each in building.incidents(tenant)] == [
        (slow.id, ["SlowQueries"], ["about the queries"]),
        (disk.id, ["DiskFull"], ["about the disk"]),
    ]


def test_a_merge_by_hand_holds_when_more_data_comes_and_can_be_undone(tenant):
    fire(tenant, "DiskFull", "db", 10, 15)
    db, web = fire(tenant, "Errors", "web", 40, 45)
    do(tenant, db, "note", "on db")
    merge, (whole,) = do(tenant, web, "merge", db.id)
    assert (whole.id, whole.start, whole.end, whole.components) == (web.id, at(10), at(45), ["db", "web"])
    (whole,) = fire(tenant, "Slow", "web", 42, 50)
    assert (whole.end, whole.alerts, notes_on(tenant, whole)) == (at(50), 3, ["on db"])
    _, apart = do(tenant, whole, "undo", merge.id)
    assert [(each.id, each.alerts, notes_on(tenant, each)) for each in apart] == [
        (db.id, 1, ["on db"]),
        (web.id, 2, []),
    ]


def test_notes_on_a_part_that_was_split_off_come_back_when_the_split_is_undone(tenant):
    fire(tenant, "DiskFull", "db", 10, 30)
    (whole,) = fire(tenant, "SlowQueries", "db", 12, 20)
    split, (rest, part) = do(tenant, whole, "split", members=["SlowQueries on db"])
    assert (rest.id, rest.alert_names) == (whole.id, ["DiskFull"])
    assert (part.start, part.end, part.alert_names) == (at(12), at(20), ["SlowQueries"])
    do(tenant, part, "note", "another matter")
    _, (again,) = do(tenant, part, "undo", split.id)
    assert (again.id, again.merged, notes_on(tenant, again)) == (whole.id, [part.id], ["another matter"])


def test_a_merge_by_hand_keeps_its_id_when_the_rules_come_to_agree(tenant):
    fire(tenant, "DiskFull", "db", 10, 15)
    older, newer = fire(tenant, "SlowQueries", "db", 20, 25)
    do(tenant, newer, "merge", older.id)
    assert [each.ids for each in fire(tenant, "ReplicaLag", "db", 14, 22)] == [[newer.id, older.id]]


def test_an_incident_that_the_rules_no_longer_open_stays_once_under_all_its_ids(tenant):
    fire(tenant, "DiskFull", "db", 10, 15)
    fire(tenant, "SlowQueries", "db", 20, 25)
    (whole,) = fire(tenant, "ReplicaLag", "db", 14, 22)
    do(tenant, whole, "note", "seen")
    tenant = with_settings(tenant, '[tenants.shop]\nwatchdogs = [{service = "db"}]')
    assert [(each.ids, notes_on(tenant, each)) for each in building.incidents(tenant)] == [(whole.ids, ["seen"])]
    assert len(whole.ids) == 2


def test_undoing_a_merge_gives_each_incident_its_own_conclusion_and_notes_again(tenant):
    tenant, db = incident_with(tenant, {"other.md": "# Other\nUnrelated."})
    _, mail = fire(tenant, "Bounces", "mail", 90, 95)
    judge(tenant, card_of(tenant, mail.id), "corrected", {"worked": ["Drained it"]}, component="mail")
    merge, (whole,) = do(tenant, register.find(tenant, db), "merge", mail.id)
    judge(tenant, card_of(tenant, db), "corrected", component="db")
    assert [each.lesson.component for each in reviews.standing(tenant)] == ["db"]
    standings = [standing_of(tenant, each) for each in do(tenant, whole, "undo", merge.id)[1]]
    assert [(each.cause, each.notes.worked) for each in standings] == [("db", []), ("mail", ["Drained it"])]
    assert [each.lesson.component for each in reviews.standing(tenant)] == ["mail", "db"]


def test_an_incident_that_is_closed_by_hand_opens_again_for_an_alert_that_nobody_has_seen(tenant):
    now = floor(datetime.now(UTC), MINUTE)
    (firing,) = fire(tenant, "DiskFull", "db", now - 10 * MINUTE)
    entry, (closed,) = do(tenant, firing, "close")
    assert (firing.status, closed.status, closed.end) == ("open", "resolved", entry.at)
    (reopened,) = fire(tenant, "SlowQueries", "db", now - 5 * MINUTE)
    assert (reopened.id, reopened.status) == (firing.id, "open")


def test_the_list_shows_who_has_an_incident_until_that_is_undone(tenant):
    (incident,) = fire(tenant, "DiskFull", "db", 10, 15)
    do(tenant, incident, "acknowledge", by=" first\tresponder ")
    do(tenant, incident, "assign", "storage")
    later, _ = do(tenant, incident, "assign", "network")
    assert [(each.acknowledged_by, each.assignee) for each in listed(tenant, [incident])] == [
        ("first responder", "network")
    ]
    do(tenant, incident, "undo", later.id)
    assert listed(tenant, [incident])[0].assignee == "storage"


def test_a_note_makes_the_rules_read_no_old_hour_again(tenant, monkeypatch):
    (incident,), asked = fire(tenant, "DiskFull", "db", 10, 15), []
    # An hour that was written within a tick of the clock before a build still counts as changed.
    os.utime(tenant.partition(at(0)).manifest_path, (at(60).timestamp(),) * 2)
    do(tenant, incident, "acknowledge")
    monkeypatch.setattr(
        register, "incidents_from", lambda *args: asked.append(args[1]) or finding.incidents_from(*args)
    )
    do(tenant, incident, "note", "seen")
    assert asked
    assert all(since > incident.end for since in asked)


@pytest.mark.parametrize(
    ("asked", "problem"),
    [
        (ActionRequest("acknowledge", " \u200b\n"), "give your name"),
        (ActionRequest("assign", "me", " "), "the name of the assignee"),
        (ActionRequest("note", "me", "x" * 4001), "4,000 characters"),
        (ActionRequest("merge", "me", "nothing"), "no incident 'nothing'"),
        (ActionRequest("split", "me", members=["DiskFull on db"]), "cannot be split"),
        (ActionRequest("close", "me"), "closed already"),
        (ActionRequest("undo", "me", "7"), "no entry '7'"),
    ],
)
def test_what_makes_no_sense_is_refused_and_leaves_no_entry(tenant, asked, problem):
    (incident,) = fire(tenant, "DiskFull", "db", 10, 15)
    with pytest.raises(InputError, match=problem):
        act(tenant, incident.id, asked)
    assert standing_of(tenant, incident).events == []


def test_each_verdict_keeps_its_own_notes_and_the_last_can_be_undone(tenant):
    tenant, name = incident_with(tenant, {"other.md": "# Other\nUnrelated."})
    card, incident = card_of(tenant, name), register.find(tenant, name)
    judge(tenant, card, "approved", {"guesses": ["An index"]})
    judge(tenant, card, "corrected", {"worked": ["Called them"]}, component="Our DNS provider")
    first, second = (standing := standing_of(tenant, incident)).events
    assert (first.notes.guesses, first.notes.worked, second.notes.guesses) == (["An index"], [], [])
    assert standing.conclusion.headline == "The cause was Our DNS provider (CPU), says on-call."
    with pytest.raises(InputError, match="undo the later verdict first"):
        do(tenant, incident, "undo", first.id)
    do(tenant, incident, "undo", second.id)
    assert [each.lesson.component for each in reviews.standing(tenant)] == ["db"]
    assert (standing_of(tenant, incident).cause, standing_of(tenant, incident).notes.worked) == ("db", [])


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(each, marks=pytest.mark.long) for each in range(2, 30))])
def test_no_entry_is_lost_through_merges_splits_late_data_and_restarts(tenant, seed):
    chance, said = random.Random(seed), set()
    tenant, judged = incident_with(tenant, {"other.md": "# Other\nUnrelated."})
    judge(tenant, card_of(tenant, judged), notes={"worked": ["Waited"]})
    said.add("v1")

    def arrive(tenant, incident):
        start = chance.randrange(110)
        fire(tenant, chance.choice("ABCD"), chance.choice(["db", "web", "mail"]), start, start + chance.randint(1, 25))

    def change_the_rules(tenant, incident):
        ignored = ", ".join(f'{{alertname = "{name}"}}' for name in chance.sample([*"ABCD", "DbSlow"], 2))
        with_settings(tenant, f"[tenants.shop]\nwatchdogs = [{ignored if chance.random() < 0.7 else ''}]")

    def lose_the_register(tenant, incident):
        with tenant.undated.editing() as manifest:
            del manifest.builds["incidents"], manifest.versions["incidents"], manifest.versions[register.FOUND]

    def note(tenant, incident):
        return ActionRequest("note", "me", "a note")

    def merge(tenant, incident):
        others = [each.id for each in register.stored(tenant) if each != incident]
        return others and ActionRequest("merge", "me", chance.choice(others))

    def split(tenant, incident):
        names = [each.name for each in separable(incident)]
        return names and ActionRequest("split", "me", members=chance.sample(names, chance.randint(1, len(names))))

    def undo(tenant, incident):
        ids = [each.id for each in standing_of(tenant, incident).events if each.can_undo]
        return ids and ActionRequest("undo", "me", chance.choice(ids))

    steps = [arrive] * 5 + [note, merge, split] * 2 + [undo, change_the_rules, lose_the_register]
    home, handled = tenant.home.path, {judged}
    for step in chance.choices(steps, k=40):
        # Each step opens the home afresh, as a restarted server does.
        with open_lake(open_home(home)) as lake:
            tenant = lake.tenant("shop")
            incident = chance.choice(register.stored(tenant))
            if request := step(tenant, incident):
                said.add(act(tenant, incident.id, request).id)
                handled.add(incident.id)
        with open_lake(open_home(home)) as lake:
            found = building.incidents(tenant := lake.tenant("shop"))
            ids = [name for each in found for name in each.ids]
            assert len(ids) == len(set(ids))
            assert handled <= set(ids)
            assert {event.id for each in found for event in standing_of(tenant, each).events} == said
            assert "v1" in [each.id for each in standing_of(tenant, register.find(tenant, judged)).events]
    assert len(said) > 3
