"""A shop with something in every source, so that every asset has work to do."""

from contextlib import contextmanager
from datetime import timedelta

import yaml

from observability_assets.baselines.thresholds import MIN_HOURS
from observability_assets.detection.signal import comparison_of
from observability_assets.exam import case, retrieval
from observability_assets.exam import series as series_exam
from observability_assets.feedback import confirmed
from observability_assets.graph import own_turtle
from observability_assets.knowledge.adapting import pairs
from observability_assets.ranking.window import Question
from observability_assets.reports import notifying
from tests import building
from tests.cards import card_of, judge
from tests.knowledge import WORDS_ONLY, indexed, page, write
from tests.manifests import PULL_FAILS, land_snapshot, node, workload
from tests.model import agent_of, blames, ids, with_settings
from tests.servers import stand_in
from tests.telemetry import at, call, land, land_texts, line, series, window

SETTINGS = f'{WORDS_ONLY}[tenants.shop.notify]\nurl_env = "HOOK"\n'
RUNBOOK = page("# Relieve db\n\n## Fix\n\n- Roll it back", alert="Slow", service="db", root_cause="change")
MAIL = page("Mail is sent in bulk, and takes CPU.", service="mail", root_cause="cpu", location="mail", radius=1)
SHAPE = """@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:Named> a sh:NodeShape ; sh:targetClass ops:Service ; sh:property [ sh:path ops:name ; sh:minCount 1 ] ."""
REPORT = f"""{{{{Incident scorecard
| start = {at(61):%Y-%m-%d %H:%M}
| end = {at(66):%Y-%m-%d %H:%M}
| impact = The CPU of db was full
}}}}"""
VERSION = '{"service.version": "1.0"}'
RESTART = yaml.safe_dump({"alert": "Stuck", "steps": [{"id": "restart", "command": ["true", "{{ service }}"]}]})
# Part of a minute is read from the lake's own rows.
FAULT = Question(comparison_of(window(61.5, 66)))


def tables():
    """The CPU of db soars at minute 61, just after a deploy and the start of the second hour, and its calls slow."""
    minutes = range(30, 70)
    return {
        "catalogue": [
            {"name": "web", "kind": "service", "team": "front", "calls": "db"},
            {"name": "db", "kind": "service", "team": "data"},
        ],
        "changes": [{"time": at(n), "component": "db", "summary": f"Deploy db {n}"} for n in (59, 110)],
        "chat": [
            {"time": at(63), "thread": "a", "message": "db is rebuilding an index"},
            {"time": at(20), "thread": "b", "message": "the thing that keeps the orders is broken"},
        ],
        "logs": [line(n, "db", "ERROR too slow" if 60 < n < 66 else "fine", attributes=VERSION) for n in minutes],
        "metrics": series("db", "cpu", [None] * 30 + [4] * 31 + [95] * 5 + [4] * 4),
        "spans": [each for n in minutes for each in call(n, "web", "db", work_ms=900 if 60 < n < 66 else 10)],
        "alerts": [{"time": at(62), "end_time": at(66), "name": "Slow", "component": "web"}],
        "usage": [{"time": at(minute), "component": "web", "views": 100} for minute in (0, 60)],
    }


def close_call():
    """Five hours on, an alert that never resolves, and two close suspects. What was said lets a model swap them."""
    highs = [("db", "cpu", 90), ("db", "latency_ms", 800), ("web", "latency_ms", 900)]
    highs += [("mail", "cpu", 130), ("mail", "latency_ms", 800)]
    return {
        "metrics": [row for *name, high in highs for row in series(*name, [None] * 300 + [4] * 31 + [high] * 9)],
        "alerts": [
            {"time": at(333.5), "name": "Stuck"},
            {"time": at(358), "name": "Jammed", "component": "printer-6f7c9d8b5-k2x9p"},
        ],
        "chat": [{"time": at(330), "message": "started a bulk export on mail"}],
    }


def answer(body):
    if "sentiment" in str(body):
        return {"component": "c1", "category": "incident", "sentiment": "urgent"}
    if not ids(body, "mail", ""):
        return blames("db", onset=at(61).isoformat())(body)
    if agent_of(body) in ("chat", "reconciler"):
        return blames("mail", "cpu", "export", onset=at(331).isoformat())(body)
    return blames("db", onset=at(331).isoformat())(body)


@contextmanager
def fill(tenant, folder, model, monkeypatch):
    """Yields the tenant, with a verdict, a confirmation, documents and the answer keys, while its webhook is up."""
    tenant = with_settings(tenant, SETTINGS)
    model.plays(answer)
    land(tenant, **tables())
    land(tenant, **close_call())
    # Long enough for a fault to last, and for a profile.
    land(tenant, metrics=series("reports", "cpu", [None] * 470 + [4] * 40 + [95] * 15))
    land(tenant, metrics=series("clock", "ticks", [1] * (MIN_HOURS + 1), every=60))
    land_snapshot(tenant, 50, *workload("web"), *workload("batch"), node())
    for minute in (62, 64):
        land_snapshot(tenant, minute, *workload("web"), *workload("batch", "v42", 60, 2, state=PULL_FAILS), node())
    land_texts(tenant, "wikitext", {"db.wiki": REPORT})
    write(folder, {"named.ttl": SHAPE, "queries.csv": "query,source_id\nroll it back,cpu.md\n"})
    assert own_turtle.add(folder / "named.ttl", tenant) == []
    building.harvest(tenant)
    indexed(tenant, {"cpu.md": RUNBOOK, "restart.yaml": RESTART, "mail.md": MAIL})
    pairs.add(tenant, [pairs.Pair(query=f"Bulk export {n} is late", link="mail.md") for n in range(pairs.MIN_PAIRS)])
    incident = building.incidents(tenant)[0]
    judge(tenant, card_of(tenant, incident.id), notes={"worked": ["Throttle the reindexer"]})
    confirmed.confirm(tenant, [confirmed.checked(tenant, FAULT, "db")])
    case.set_cases(tenant, [case.Case(name="one", question=FAULT, faults=[case.Fault(component="db")])])
    (folder / "windows.csv").write_text(f"component,scored_from,start,end\ndb,{at(0)},{at(60)},{at(70)}\n")
    series_exam.set_key(tenant, folder / "windows.csv")
    retrieval.set_key(tenant, folder / "queries.csv")
    monkeypatch.setattr(notifying, "HISTORY", timedelta(days=3))
    with stand_in(lambda *_: {}) as url:
        monkeypatch.setenv("HOOK", url)
        yield tenant
