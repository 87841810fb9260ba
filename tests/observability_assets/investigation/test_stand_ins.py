import json
import re

import pytest

from observability_assets.enrichers.known_names import known_names
from observability_assets.investigation.inquiry import investigate_window
from resources.llm.messages import ModelFailure, Reply, Request, said
from resources.llm.stand_ins import STAND_IN, StandIns
from tests.model import QUESTION, agent_of, rows_in, with_settings
from tests.telemetry import at, prepare_for_ranking, series, window

HIDING = 'model.hide_names = true\nmodel.hide_words = ["Blue Heron"]'
NAMES = ["db", "cart-worker", "invoices", 'say "hi"', "büro", "10.1.2.3"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("db: DB_errors, getDbRows, in a sandbox", "*: *_errors, get*Rows, in a sandbox"),
        ("cart_worker CartWorker cart-worker-7d9f myinvoices2", "* * *-7d9f my*2"),
        (json.dumps('a\ndb C:\\db say "hi" büro'), r'"a\n* C:\\* * *"'),
        ("10.1.2.3:80, 10.1.2.34 and 10123", "*:80, 10.1.2.34 and 10123"),
        ("the blue-heron launch, cut at cart-wor…", "the * launch, cut at *…"),
        (
            'pod tax-job is gone; pod restarted; lag{namespace=\\"fees\\"}',
            'pod * is gone; pod restarted; lag{namespace=\\"*\\"}',
        ),
    ],
)
def test_a_name_is_hidden_however_it_is_written(tenant, text, shown):
    request = Request("answer", [said("user", text)], names=NAMES)
    (message,) = StandIns(with_settings(tenant, HIDING), request).hidden(request).messages
    assert STAND_IN.sub("*", message["content"]) == shown


def test_a_qualified_name_comes_back_whole(tenant):
    tenant, real = with_settings(tenant, HIDING), ["api (billing, eu)", "API", "a_b", "a-b", 'say "hi"']
    request = Request("answer", [said("user", json.dumps(real))], names=known_names(tenant, window(0, 1), real))
    stand_ins = StandIns(tenant, request)
    text = stand_ins.hidden(request).messages[0]["content"]
    assert json.loads(STAND_IN.sub("*", text)) == ["* (*, *)", *"****"]
    reply = Reply(text=text, tool_calls=[], finish_reason="", input_tokens=0, output_tokens=0)
    assert json.loads(stand_ins.restored(reply).text) == real


def test_a_request_that_does_not_list_its_names_is_not_sent(tenant):
    with pytest.raises(ModelFailure, match="hide_names is set"):
        StandIns(with_settings(tenant, HIDING), Request("linker", [said("user", "db")]))


def test_agents_see_no_name_and_the_answer_has_the_real_ones(tenant, model):
    highs = [("vault", "cpu", 90), ("vault", "latency_ms", 800), ("kiosk", "latency_ms", 900)]
    prepare_for_ranking(
        tenant,
        metrics=[row for name, metric, high in highs for row in series(name, metric, [4] * 31 + [high] * 9)],
        catalogue=[{"name": "kiosk", "kind": "service", "calls": "vault"}, {"name": "quiet", "kind": "service"}],
        chat=[{"time": at(33), "message": "Vault is reindexing for Blue Heron, and quiet is fine"}],
    )

    def play(body):
        row = next(row for row in rows_in(body) if "cpu" in row[3])
        if "tools" in body and len(body["messages"]) == 2:
            return [("neighbours", {"component": row[1]}), ("owners", {"component": "nobody"})]
        if "tools" in body:
            return "not an answer"
        return {"component": row[1], "reason": "cpu", "onset": at(31).isoformat(), "evidence": [row[0]]}

    model.plays(play)
    answer = investigate_window(with_settings(tenant, HIDING), QUESTION, specialists=True)
    assert (answer.method, {each.component for each in answer.hypotheses}) == ("model", {"vault"})
    assert {agent_of(body) for body in model.requests} == {"metrics", "chat"}
    sent = json.dumps(model.requests)
    assert [each in sent for each in ("is called by name-", "try one of ['name-", '"enum": ["name-')] == [True] * 3
    assert re.findall("(?i)vault|kiosk|quiet|heron", sent) == []
    assert not STAND_IN.search(answer.model_dump_json())
