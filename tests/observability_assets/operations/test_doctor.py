import json
import time

from observability_assets.operations.doctor import diagnose
from observability_assets.operations.placement import Placement
from tests.servers import stand_in
from tests.telemetry import configured, land, series

SERIES = [{"service": "cart"}, {"acme_app": "till", "code": "200"}]


def test_the_doctor_names_the_components_and_the_setting_that_places_the_rest(tenant):
    result = [{"metric": labels, "values": [[int(time.time()) - 60, "1"]]} for labels in SERIES]
    reply = json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}).encode()
    with stand_in(lambda *_: (200, {}, reply)) as url:
        source = f'sources.prometheus = {{ url = "{url}", queries = {{ hits = "hits" }} }}\n'
        (before,) = diagnose(configured(tenant, source))
        (after,) = diagnose(configured(tenant, source + 'labels.service = ["acme_app"]'))
    assert before.placement == Placement(
        ["cart"], 1, ["acme_app", "code"], '[tenants.shop.labels] service = ["acme_app"]'
    )
    assert after.placement == Placement(["cart", "till"])


def test_what_was_ingested_is_looked_at_too(tenant):
    land(tenant, metrics=series("cart-6f7c9d8b5-k2x9p", "cpu", [1], attributes='{"deploy_stage": "qa", "core": "0"}'))
    (found,) = diagnose(tenant)
    assert (found.source, found.placement) == (
        "landed metrics",
        Placement(["cart"], 0, ["deploy_stage"], '[tenants.shop.labels] environment = ["deploy_stage"]'),
    )
