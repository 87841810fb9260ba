import re
from pathlib import Path

import dagster as dg

from observability_assets.datasets.declaration import Dataset, Scope
from observability_assets.definitions import defs
from observability_assets.registry import GRAPH
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import FIRST_HOUR, key_of
from tests.telemetry import at

SPECS = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}


def test_dagsters_graph_has_the_declared_edges_and_no_others():
    dg.Definitions.validate_loadable(defs)
    edges = {name: {dep.asset_key.to_user_string() for dep in spec.deps} for name, spec in SPECS.items()}
    assert edges == {asset.name: {each.asset for each in asset.inputs} for asset in GRAPH}


def test_every_dataset_shows_what_a_dagster_user_expects():
    for spec in (SPECS[each.name] for each in GRAPH if isinstance(each, Dataset)):
        columns = spec.metadata["dagster/column_schema"].columns
        assert all([spec.description, spec.group_name != "default", spec.kinds, spec.code_version, columns]), spec.key
        assert bool(spec.freshness_policy) == (GRAPH[spec.key.to_user_string()].scope is Scope.HOUR)


def test_a_look_back_is_a_partition_mapping_within_the_tenant(home):
    def hours_read(asset, source):
        (dep,) = (each for each in SPECS[asset].deps if each.asset_key == dg.AssetKey(source))
        partitions = SPECS[asset].partitions_def
        own = partitions.subset_with_partition_keys([key_of("shop", at(0))])
        found = dep.partition_mapping.get_upstream_mapped_partitions_result_for_partitions(
            own, partitions, partitions, dynamic_partitions_store=instance
        )
        return set(found.partitions_subset.get_partition_keys())

    with open_instance(home) as instance:
        instance.add_dynamic_partitions("tenants", ["shop", "other"])
        assert hours_read("span_shapes", "spans") == {key_of("shop", at(minute)) for minute in (-60, 0)}
        assert key_of("shop", max(FIRST_HOUR, at(-7 * 24 * 60))) in hours_read("chain_ranking", "changes_graph")


def test_no_private_dagster_name_is_imported():
    root = Path(__file__).parents[2]
    sources = (
        path for name in ("resources", "sensors", "observability_assets") for path in (root / name).rglob("*.py")
    )
    assert [
        path for path in sources if re.search(r"\b(dagster\w*|dg)\._|dagster\w* import .*\b_", path.read_text())
    ] == []
