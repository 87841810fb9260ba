import json
from random import Random

import pytest

from observability_assets.feedback.lessons import right_claim
from observability_assets.investigation.agents.verifier import Claim, schema_for, verify
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.learning.versions import Learnt
from observability_assets.simulation.examples import scratch_tenant, shop_example
from observability_assets.tuning.example import example_of
from observability_assets.tuning.judging import split
from observability_assets.tuning.samples import samples_of
from observability_assets.tuning.variation import varied
from tests.model import QUESTION, busy_database, rows_in
from tests.telemetry import at


@pytest.fixture(scope="module")
def bad_deploy():
    return shop_example(0)


@pytest.fixture(scope="module")
def busy():
    with scratch_tenant() as tenant:
        busy_database(tenant)
        assert example_of(tenant, QUESTION, "printer", None) is None
        return example_of(tenant, QUESTION, "db", None)


@pytest.mark.parametrize("reason", [None, "change", "application_error", "disk"])
def test_every_right_reply_passes_the_verifier_and_fits_the_schema(bad_deploy, reason):
    for example in (bad_deploy, *(varied(bad_deploy, Random(seed)) for seed in range(30))):
        view, given = example.view, {item.id: item for item in brief(example.view)}
        claim = right_claim(view, [*given.values()], example.component, reason)
        assert verify(claim, view, given, "test").component == example.component
        # Nothing shows trouble with a disk, so a model must not learn to say so.
        assert claim.reason == {None: "change", "disk": "unknown"}.get(reason, reason)
        allowed = schema_for(view, given, may_abstain=False)["properties"]
        assert all(getattr(claim, name) in allowed[name]["enum"] for name in ("component", "reason", "onset"))


def test_each_sample_cites_rows_of_its_own_prompt_under_new_names(bad_deploy):
    samples = samples_of([], [bad_deploy], 40)
    claims = [Claim.model_validate_json(each.reply) for each in samples]
    for sample, claim in zip(samples, claims, strict=True):
        rows = {row[0]: row[1] for row in rows_in({"messages": sample.messages})}
        assert (set(sample.ids), {rows[each] for each in claim.evidence}) == (set(rows), {claim.component})
        assert list(json.loads(sample.reply))[-1] == sample.citing
        assert "storefront" not in sample.messages[1]["content"]
    assert min(len({each.component for each in claims}), len({each.onset for each in claims})) > 35
    assert len({each.evidence[0] for each in claims}) > 3
    assert samples_of([], [bad_deploy], 40) == samples


def test_confirmed_incidents_keep_their_names_and_take_at_most_half_of_the_steps(busy, bad_deploy):
    def steps_on_db(confirmed, simulated):
        return sum('"component":"db"' in each.reply for each in samples_of(confirmed, simulated, 20))

    assert steps_on_db([busy], [bad_deploy]) == 3
    assert steps_on_db([busy] * 9, [bad_deploy]) == 10
    assert steps_on_db([busy] * 9, []) == 20


def during(example, start, end):
    view = example.view.model_copy(update={"start": at(start), "end": at(end)})
    return example.model_copy(update={"key": str(start), "view": view})


@pytest.mark.parametrize(("count", "judges"), [(5, 5), (9, 9), (13, 10), (60, 15), (400, 40)])
def test_the_latest_incidents_judge_and_only_the_rest_teach(busy, count, judges):
    examples = [during(busy, 10 * n, 10 * n + 5) for n in range(count)]
    parts = split(examples, Learnt())
    assert (parts.training, parts.held_out) == (examples[:-judges], examples[-judges:])


def test_an_incident_that_overlaps_one_that_judges_does_not_teach(busy):
    examples = [during(busy, 10 * n, 10 * n + (15 if n == 1 else 5)) for n in range(12)]
    assert split(examples, Learnt()).training == examples[:1]
