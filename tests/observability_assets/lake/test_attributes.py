import json

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.enrichers.coverage import coverage
from observability_assets.lake import attributes, placing
from observability_assets.ranking.window import Question, rank_window
from tests.telemetry import at, configured, land, line, prepare_for_ranking, roll_up, series, span, stored, window


def note_on(tenant, source):
    return next((each.status, each.note) for each in coverage(tenant, window(0, 3)) if each.source == source)


def test_secrets_are_scrubbed_and_the_rest_is_still_the_same_json(tenant):
    given = {
        "db.statement": 'login "password=hunter2x" now',
        "body": '{"api_key":"abcdef123456"}',
        "http.request.header.authorization": ["Basic YTpi"],
        "db.password": 12345678,
        "retries": 3,
        "note": 'é "quoted" \\ \n',
    }
    events = [{"name": "exception", "attributes": {"exception.message": "no postgres://a:s3cret@db"}}]
    row = {"attributes": json.dumps(given), "events": json.dumps(events), "status_message": "token=abcdefgh"}
    land(tenant, spans=[span(0, "web", "a", 5, **row)])
    (kept,) = stored(tenant, "spans").to_dicts()
    assert json.loads(kept["attributes"]) == given | {
        "db.statement": 'login "password=[secret]" now',
        "body": '{"api_key":"[secret]"}',
        "http.request.header.authorization": ["[secret]"],
        "db.password": "[secret]",
    }
    assert json.loads(kept["events"])[0]["attributes"] == {"exception.message": "no postgres://a:[secret]@db"}
    assert kept["status_message"] == "token=[secret]"


def test_what_is_over_a_limit_or_is_not_json_costs_no_row_and_shows_in_coverage(tenant):
    large = json.dumps({"query": "é" * attributes.MAX_BYTES, "user": "7"})
    lines = [line(0, "web", "x" * 70_000), line(1, "web", "a", attributes=large), line(2, "web", "b", attributes="a=1")]
    roll_up(tenant, logs=lines)
    rows = stored(tenant, "logs")
    assert (len(rows["message"][0]), rows["attributes"][2]) == (65_536, None)
    assert json.loads(rows["attributes"][1]) == {"query": "é" * 1024, "user": "7"}
    assert note_on(tenant, "logs") == ("ok", "rows: 2 with attributes cut or left out; 1 cut at 65,536 characters")


def test_a_series_is_its_whole_label_set_in_any_order(tenant):
    labels = ['{"container": "app", "id": "1"}', '{"id": "1", "container": "app"}', '{"container": "app", "id": "2"}']
    land(
        tenant,
        metrics=[{**series("web", "cpu", [1])[0], "time": at(n), "attributes": each} for n, each in enumerate(labels)],
    )
    rows = stored(tenant, "metrics")
    assert (set(rows["metric"]), rows["series"].rle_id().to_list()) == ({'cpu{container="app"}'}, [0, 0, 1])


def test_one_containers_rise_is_not_hidden_by_anothers_level(tenant):
    busy = series("web", "cpu", [900] * 35, attributes='{"container": "app"}')
    prepare_for_ranking(
        tenant, metrics=busy + series("web", "cpu", [4] * 31 + [40] * 4, attributes='{"container": "proxy"}')
    )
    answer = rank_window(tenant, Question(comparison_of(window(30, 35))))
    assert [each.summary for each in answer.evidence.values()] == ['cpu{container="proxy"} 4 → 40']


def test_series_beyond_the_limit_are_kept_but_not_judged(tenant, monkeypatch):
    monkeypatch.setattr(placing, "MAX_SERIES", 2)
    rows = [
        row
        for n in range(5)
        for row in series("web", "hits", [1] * (3 if n < 2 else 1), attributes=f'{{"user": "{n}"}}')
    ]
    roll_up(tenant, metrics=rows)
    assert len(kept := stored(tenant, "metrics")) == 9
    assert set(kept["metric"]) == {'hits{user="0"}', 'hits{user="1"}', "hits"}
    status, note = note_on(tenant, "metrics")
    assert (status, note.startswith("rows: 3 not judged")) == ("partial", True)


def test_the_limit_on_series_is_shared_by_components_and_spares_those_without_labels(tenant, monkeypatch):
    monkeypatch.setattr(placing, "MAX_SERIES", 2)
    labelled = [row for n in range(3) for row in series(f"web{n}", "hits", [1] * (4 - n), attributes='{"user": "7"}')]
    land(tenant, metrics=labelled + series("db", "hits", [1]))
    assert set(stored(tenant, "metrics").filter(dropped="series")["component"]) == {"web2"}


def test_segments_with_and_without_attributes_read_together(tenant):
    land(tenant, spans=[span(0, "web", "a", 5)])
    land(tenant, spans=[span(1, "web", "b", 5, attributes='{"env": "prod"}')])
    assert stored(tenant, "spans")["location"].to_list() == [None, '{"environment":"prod"}']


def test_ids_in_operation_names_are_templated(tenant):
    names = {
        "GET /orders/17/items?page=2": "GET /orders/{id}/items",
        "GET /v2/users/3f2a9c1d-7e5b-4c1a-9d2e-0a1b2c3d4e5f": "GET /v2/users/{id}",
        "GET /blobs/9fceb02d0ae5": "GET /blobs/{id}",
        "GET /skus/OLJC3ESP7Z2A": "GET /skus/{id}",
        "GET /orders/ord-42": "GET /orders/ord-{id}",
        "process batch 120045": "process batch {id}",
        "mail a.b@example.org": "mail {id}",
        "S3.GetObject": "S3.GetObject",
        "shop.v1.Cart/Sha256": "shop.v1.Cart/Sha256",
        "SELECT * FROM t WHERE a = ?": "SELECT * FROM t WHERE a = ?",
    }
    land(tenant, spans=[span(n, "web", str(n), 5, operation=name) for n, name in enumerate(names)])
    assert stored(tenant, "spans")["operation"].to_list() == list(names.values())


@pytest.mark.parametrize("digits", ["0123456789", "ghjkmnpqrs"], ids=["ids", "words"])
def test_a_slowdown_is_found_although_every_span_has_its_own_name(tenant, digits):
    names = (f"GET /users/{str(n).translate(str.maketrans('0123456789', digits))}" for n in range(1750))
    prepare_for_ranking(
        tenant,
        spans=[span(n / 50, "web", "a", 400 if n > 1550 else 10, operation=name) for n, name in enumerate(names)],
    )
    assert rank_window(tenant, Question(comparison_of(window(30, 35)))).likeliest == "web"


def test_a_label_that_the_settings_name_later_places_spans_that_have_landed(tenant):
    land(tenant, spans=[span(0, "web", "a", 5, attributes='{"acme.tier": "qa"}')])
    tenant = configured(tenant, 'labels.environment = ["acme.tier"]')
    assert stored(tenant, "spans")["location"].to_list() == ['{"environment":"qa"}']
