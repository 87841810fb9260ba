import json
import sys

import pytest
import yaml

from observability_assets.remediation import execution
from observability_assets.remediation.card import DATASET
from observability_assets.runs import run_fix
from resources.config.errors import InputError
from tests.cards import card_of, incident_with, judge
from tests.knowledge import indexed
from tests.servers import stand_in

ALLOWED = f"fixes.programs = ['{sys.executable}']\n"


def python(name, code, *arguments, **more):
    return {"id": name, "command": [sys.executable, "-c", f"import os, sys, time; {code}", *arguments], **more}


def runbook(*steps):
    return {"restart.yaml": yaml.safe_dump({"alert": "DbSlow", "steps": list(steps)})}


@pytest.fixture
def mark(tmp_path):
    return tmp_path / "ran"


@pytest.fixture
def marking(mark):
    return python("mark", "open(sys.argv[1], 'a').write(sys.argv[2])", str(mark), "{{ service }}")


def statuses(run):
    return {each.step: (each.status, each.output) for each in run.steps}


def test_only_an_approved_card_runs_and_only_once(tenant, mark, marking):
    tenant, incident = incident_with(tenant, runbook(marking), ALLOWED)
    card = card_of(tenant, incident)
    with pytest.raises(InputError, match="nothing was run: the card is not approved"):
        run_fix(tenant, incident)
    judge(tenant, card)
    dry = execution.run(tenant, incident)
    assert (dry.dry_run, dry.obstacles, mark.exists()) == (True, [], False)
    assert statuses(run_fix(tenant, incident)) == {"mark": ("ok", "")}
    judge(tenant, card_of(tenant, incident))
    with pytest.raises(InputError, match="these steps were run at"):
        run_fix(tenant, incident)
    assert mark.read_text() == "db"


@pytest.mark.parametrize("edit", ["card", "runbook", "both", "verdict"])
def test_nothing_runs_after_an_edit(tenant, mark, marking, edit):
    tenant, incident = incident_with(tenant, runbook(marking), ALLOWED)
    judge(tenant, card := card_of(tenant, incident))
    if edit == "card":
        path = tenant.incident(incident).file(DATASET)
        path.write_text(path.read_text().replace('"service":"db"', '"service":"mq"'))
    if edit in ("runbook", "both"):
        indexed(tenant, runbook(marking | {"timeout_seconds": 5}))
    if edit == "both":
        card_of(tenant, incident)
        with pytest.raises(InputError, match="read it again"):
            judge(tenant, card)
    if edit == "verdict":
        judge(tenant, card, "rejected")
    with pytest.raises(InputError, match=r"has changed|not approved"):
        execution.run(tenant, incident, dry_run=False)
    assert not mark.exists()


def test_the_allow_lists_start_empty_and_never_hold_a_shell(tenant, marking):
    steps = marking, {"id": "call", "http": {"url": "http://127.0.0.1:9/x"}}, {"id": "sh", "command": ["sh", "-c", ":"]}
    tenant, incident = incident_with(tenant, runbook(*steps))
    judge(tenant, card_of(tenant, incident))
    assert execution.run(tenant, incident).obstacles == [
        f"the program {sys.executable} is not in fixes.programs",
        "the host 127.0.0.1:9 is not in fixes.hosts",
        "sh uses a shell, which is never allowed",
    ]


def test_shell_characters_in_a_label_stay_text(tenant, mark):
    label, seen = f"x; touch {mark} $(touch {mark}) `id` | & ../?a=b#c {{{{ service }}}}", []
    with stand_in(lambda path, query, _: seen.append((path, query)) or {}) as url:
        steps = (
            python("echo", "print(sys.argv[1:])", "{{ labels.pod }}"),
            {
                "id": "call",
                "http": {"url": url + "/drain?pod={{ labels.pod }}"},
            },
        )
        allowed = ALLOWED + f"fixes.hosts = ['{url.removeprefix('http://')}']"
        tenant, incident = incident_with(tenant, runbook(*steps), allowed, json.dumps({"pod": label}))
        judge(tenant, card_of(tenant, incident))
        done = execution.run(tenant, incident, dry_run=False)
    assert statuses(done)["echo"] == ("ok", str([label]))
    assert (seen, mark.exists()) == ([("/drain", {"pod": label})], False)


def test_a_label_cannot_become_an_option(tenant):
    steps = runbook(python("echo", "", "{{ labels.pod }}"))
    card = card_of(*incident_with(tenant, steps, ALLOWED, '{"pod": "--all"}'))
    assert card.plan is None and "could be taken for an option" in card.note


def test_steps_pass_values_on_time_out_and_skip_what_needed_a_failure(tenant, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "ours")
    steps = [
        python("list", "print('pid=42 state=stuck', os.environ.get('LLM_API_KEY'))"),
        {"id": "pid", "match": {"text": "{{ steps.list }}", "regex": r"pid=(\d+)"}},
        python("hang", "time.sleep(60)", timeout_seconds=0.2),
        python("after", ""),
        python("apart", "print(int(sys.argv[1]) + 1)", "{{ steps.pid }}", needs=[]),
    ]
    tenant, incident = incident_with(tenant, runbook(*steps), ALLOWED)
    judge(tenant, card_of(tenant, incident))
    assert statuses(run_fix(tenant, incident)) == {
        "list": ("ok", "pid=42 state=stuck None"),
        "pid": ("ok", "42"),
        "hang": ("failed", "it did not finish within 0.2 s"),
        "after": ("skipped", ""),
        "apart": ("ok", "43"),
    }
