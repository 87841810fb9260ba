"""The whole graph is built while the store records what each builder reads and writes."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import pytest

from observability_assets.datasets.builder import Builder
from observability_assets.datasets.declaration import Dataset, Input, Scope
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.inputs import Inputs, Undeclared
from observability_assets.registry import GRAPH
from observability_assets.tuning.example import example_of, land_simulated
from resources.config.clock import HOUR
from resources.lake.partition import UNDATED, incident_place
from tests import building
from tests.everything import FAULT, fill
from tests.telemetry import T0, land, series
from tests.tuning import confirm_busy_hours, stand_in_for_training

DATASETS = [each for each in GRAPH if isinstance(each, Dataset)]


@dataclass
class Record:
    # By asset: the files that it fetched and stored, each with the partition being built.
    fetched: dict = field(default_factory=lambda: defaultdict(set))
    stored: dict = field(default_factory=lambda: defaultdict(set))
    # By asset: the declared inputs and settings that it asked for.
    asked: dict = field(default_factory=lambda: defaultdict(set))


@pytest.fixture
def record(tenant, monkeypatch):
    record, current, store = Record(), [], type(tenant.home.store)

    def noting(method, into, position):
        original = getattr(store, method)

        def call(self, *arguments):
            if current:
                into[current[-1][0]].add((current[-1][1], arguments[position]))
            return original(self, *arguments)

        monkeypatch.setattr(store, method, call)

    def build(builder, dataset, place, **options):
        current.append((dataset.name, place))
        try:
            return real_build(builder, dataset, place, **options)
        finally:
            current.pop()

    def start(inputs, graph, asset, *more):
        real_start(inputs, graph, asset, *more)
        inputs.read = record.asked[asset.name]

    real_build, real_start = Builder._build, Inputs.__init__
    noting("fetch", record.fetched, 0)
    noting("put", record.stored, 1)
    monkeypatch.setattr(Builder, "_build", build)
    monkeypatch.setattr(Inputs, "__init__", start)
    return record


def name_of(path):
    """The stored name that a file has in its manifest."""
    name = path.name.rpartition("-")[0]
    return f"segments/{name}" if path.parent.name in ("segments", "rejects") else name


def is_declared(tenant, dataset, place, path):
    def fits(names):
        return any(fnmatchcase(name_of(path), name) for name in names)

    def folders(wanted):
        source = GRAPH[wanted.asset]
        if source.scope is not Scope.HOUR:
            return [source.folder if source.scope is Scope.TENANT else place]
        if wanted.back is None or dataset.scope is not Scope.HOUR:
            return tenant.hours()
        return [place - back * HOUR for back in wanted.back]

    def is_in(places):
        return any(path.is_relative_to(tenant.partition(each).folder) for each in places)

    # The summaries of all investigations are kept together, for the list of incidents.
    own = [place, UNDATED] if dataset.scope is Scope.INCIDENT else [place]
    return (fits(dataset.stored_names) and is_in(own)) or any(
        fits(GRAPH.stored_names(wanted)) and is_in(folders(wanted)) for wanted in dataset.inputs
    )


def test_every_read_and_write_is_declared_and_every_declared_input_is_read(
    tenant, tmp_path, model, record, monkeypatch
):
    with fill(tenant, tmp_path, model, monkeypatch) as tenant:
        # Training itself needs PyTorch, and reads and writes none of a tenant's files.
        stand_in_for_training(monkeypatch)
        confirm_busy_hours(tenant, 5, first=10)
        land_simulated(tenant, [example_of(tenant, FAULT, "db", None)])
        builder = building.builder(tenant)
        for dataset in DATASETS:
            for place in building.places_of(tenant, dataset):
                builder.describe(builder.materialize(dataset, place))
                for check in dataset.checks:
                    builder.check(dataset, check, place)
    assert [each.name for each in DATASETS if not record.stored[each.name]] == [], "never built"
    for dataset in DATASETS:
        undeclared = [
            path for place, path in record.fetched[dataset.name] if not is_declared(tenant, dataset, place, path)
        ]
        alone = replace(dataset, inputs=())
        foreign = [path for place, path in record.stored[dataset.name] if not is_declared(tenant, alone, place, path)]
        assert (undeclared, foreign) == ([], []), dataset.name
    # Two lines about one asset may overlap, so it is the asset, or its part, that must be read.
    unread = {
        dataset.name: sorted(left)
        for dataset in DATASETS
        if (left := sources([*dataset.inputs, *dataset.settings]) - sources(record.asked[dataset.name]))
    }
    assert not unread, f"never read: {unread}"
    owned = [name for asset in GRAPH for name in asset.stored_names]
    files = (path for path in tenant.folder.rglob("*-*.*") if path.is_file() and not path.name.startswith("."))
    assert [path for path in files if not any(fnmatchcase(name_of(path), name) for name in owned)] == []


def sources(declared):
    return {f"{each.asset} {each.part or ''}" if isinstance(each, Input) else each for each in declared}


@pytest.mark.parametrize(
    ("reach", "refusal"),
    [
        (lambda inputs: inputs.file("logs", inputs.hour), "reads logs"),
        (lambda inputs: inputs.file("metrics", inputs.hour - HOUR), "reads metrics"),
        (lambda inputs: inputs.file("report", incident_place("any")), "reads report"),
        (lambda inputs: inputs.settings.retention_days, "reads the setting retention_days"),
        (lambda inputs: inputs.write("signals", None, []), "writes signals"),
        (lambda inputs: inputs.model, "uses the model"),
    ],
)
def test_a_builder_can_reach_nothing_that_it_does_not_declare(tenant, reach, refusal):
    land(tenant, metrics=series("web", "cpu", [1]))
    nosy = Dataset("nosy", "", group="test", inputs=(Input("metrics"),), build=reach)
    with pytest.raises(Undeclared, match=f"nosy.* does not declare that it {refusal}"):
        Builder(AssetGraph([*GRAPH, nosy]), tenant, lambda *_: None).refresh(nosy, T0)
