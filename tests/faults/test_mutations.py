"""A mangled file gives rows, rejects or a one-line error, and what lands can be built on."""

import copy
import json
import random
from itertools import count

import pytest
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from observability_assets.interfaces.web.receivers import JSON, PROTOBUF, Receivers
from observability_assets.lake import deliveries
from resources.config.errors import InputError
from resources.sources import FORMATS
from tests.building import harvest, refresh
from tests.clusters.cases import case_of
from tests.clusters.faults.catalogue import FAULTS
from tests.clusters.snapshot import objects_of
from tests.manifests import diagnosed, land_snapshot
from tests.samples import SAMPLES
from tests.telemetry import at, land_file

NUMBERS = [0, -1, 2**31 - 1, -(2**63), 2**64, 1e308, float("nan")]
VALUES = [
    None,
    True,
    "",
    " ",
    "x",
    "\ud83d",
    "\0",
    "'\"\\",
    "9" * 30,
    "//[",
    [],
    [None],
    [[1]],
    {},
    {"a": {}},
    *NUMBERS,
]
FILLINGS = [b"", b"null", b"-1e999", b'"', b"[]", b"{", b",", b"\n", b"\xff", b"\0", b"\\ud83d", b"9" * 30, b"9" * 5000]
ROUTES = {
    "otlp": {"spans": "v1/traces", "logs": "v1/logs", "metrics": "v1/metrics"},
    **{name: {"a": name} for name in ("alertmanager", "changes", "github")},
}
TENANTS = count()


def places(document):
    for key in document if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else ():
        yield document, key
        yield from places(document[key])


def with_a_field_changed(document, chance):
    parent, key = chance.choice(list(places(document := copy.deepcopy(document))))
    match chance.randrange(8):
        case 0:
            del parent[key]
        case 1 if isinstance(parent, list):
            parent.append(parent[key])
        case 1:
            # It becomes a second key of the same name.
            parent[f"{key}<again>"] = parent[key]
        case _:
            parent[key] = chance.choice(VALUES)
    return json.dumps(document).replace("<again>", "").encode()


def with_bytes_changed(data, chance):
    start, length = chance.randrange(len(data)), chance.choice([0, 1, 1, 5, 50, len(data)])
    # Protobuf survives only a change that keeps its length.
    filling = chance.randbytes(1) if length == 1 else chance.choice(FILLINGS)
    return data[:start] + filling + data[start + length :]


def as_bytes(sample):
    return sample if isinstance(sample, bytes) else (sample if isinstance(sample, str) else json.dumps(sample)).encode()


def mutant(sample, chance):
    if isinstance(sample, dict | list) and chance.random() < 0.7:
        return with_a_field_changed(sample, chance)
    return with_bytes_changed(as_bytes(sample), chance)


def check(lake, path, format_name, data):
    """The rows that were read."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    tenant = lake.tenant_to_fill(f"t{next(TENANTS)}")
    try:
        landed = land_file(tenant, format_name, path)
    except InputError as error:
        assert ("\n" in str(error), tenant.hours()) == (False, [])
        return 0
    refresh(tenant, *landed.tables)
    return landed.read


@pytest.fixture(params=[(1, 40), pytest.param((20, 1000), marks=pytest.mark.long)], ids=["quick", "long"])
def size(request):
    """How many mutated files there are of each sample, and how many lines in its file of mutated lines."""
    return request.param


def samples(chosen):
    return pytest.mark.parametrize(("format_name", "name", "sample"), chosen, ids=[f"{a}-{b}" for a, b, _ in chosen])


def test_every_format_has_a_sample():
    assert {format_name for format_name, _, _ in SAMPLES} == set(FORMATS)


@pytest.mark.long
@samples(SAMPLES)
def test_a_sample_lands_as_it_is(lake, tmp_path, format_name, name, sample):
    assert check(lake, tmp_path / name, format_name, as_bytes(sample))


@samples(SAMPLES)
def test_a_mutated_file_lands_or_is_refused_in_one_line(lake, tmp_path, size, format_name, name, sample):
    chance = random.Random(format_name + name)
    for _ in range(size[0]):
        check(lake, tmp_path / name, format_name, mutant(sample, chance))


@samples([each for each in SAMPLES if each[1].endswith(".jsonl")])
def test_a_mutated_line_does_not_cost_its_file(lake, tmp_path, size, format_name, name, sample):
    chance = random.Random(format_name + name)
    lines = [as_bytes(sample), *(mutant(sample, chance).decode(errors="replace").encode() for _ in range(size[1]))]
    assert check(lake, tmp_path / name, format_name, b"\n".join(lines)) > size[1] * 0.8


@samples([each for each in SAMPLES if each[0] in ROUTES])
def test_a_receiver_takes_or_refuses_a_mutated_body(request, home, tenant, size, format_name, name, sample):
    chance, (stem, suffix) = random.Random(name), name.split(".")
    home.settings_file.write_text("[tenants.shop]")
    request.addfinalizer((receivers := Receivers(home, True, lambda *_: None)).close)
    route = Route("/{tenant}/{receiver:path}", receivers.receive, methods=["POST"])
    client = TestClient(
        Starlette(routes=[route]), "http://localhost", headers={"Content-Type": PROTOBUF if suffix == "pb" else JSON}
    )
    for _ in range(size[0]):
        assert client.post(f"/shop/{ROUTES[format_name][stem]}", content=mutant(sample, chance)).status_code in (
            200,
            400,
        )
    for hour in tenant.hours():
        deliveries.collect(tenant, tenant.partition(hour))
    refresh(tenant, *{"otlp": [stem], "alertmanager": ["alerts"]}.get(format_name, ["changes"]))


def test_a_cluster_with_mutated_objects_is_diagnosed(tenant, size):
    chance = random.Random(size[0])
    clusters = (case_of(fault, 1, at(30)).cluster for fault in chance.sample(sorted(FAULTS), size[0]))
    for minute, cluster in enumerate(clusters, 30):
        items = [json.loads(with_a_field_changed(each, chance)) for each in objects_of(cluster)["items"]]
        assert land_snapshot(tenant, minute, *items).rejected < len(items) / 2
        assert diagnosed(tenant).verdict in ("cause_found", "no_anomaly")
    harvest(tenant)
