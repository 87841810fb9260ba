"""Dagster's home, which is inside ours."""

import os
from collections.abc import Mapping
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock

from resources.database import named_text
from resources.files import replace_text
from resources.home import Home, open_home

TENANT_PARTITIONS = "tenants"


def dagster_home(home: Home) -> Path:
    folder = home.path / "dagster"
    if not (folder / "dagster.yaml").exists():
        config = yaml.safe_load(named_text(__package__, "dagster.yaml"))
        del config["instance_class"]
        runs, cores = config["concurrency"]["runs"], os.cpu_count() or 1
        runs["max_concurrent_runs"] = cores + 1
        runs["tag_concurrency_limits"] = [{**each, "limit": cores} for each in runs["tag_concurrency_limits"]]
        replace_text(folder / "dagster.yaml", yaml.safe_dump(config))
    return folder


def open_instance(home: Home) -> dg.DagsterInstance:
    """The instance, with a partition key for every tenant."""
    folder = dagster_home(home)
    # Two processes that create Dagster's tables at once would trip over each other.
    with FileLock(folder / ".lock"):
        instance = dg.DagsterInstance.from_config(str(folder))
        instance.add_dynamic_partitions(TENANT_PARTITIONS, home.tenants())
    return instance


class HomeInstance(dg.DagsterInstance):
    """Named by a checkout's dagster.yaml. Dagster would otherwise make a temporary home for `dagster dev`."""

    def __new__(cls, *args: object, **kwargs: object) -> dg.DagsterInstance:  # type: ignore[misc]
        return open_instance(open_home())

    @classmethod
    def config_schema(cls) -> dict[str, object]:
        return {}

    @staticmethod
    def config_defaults(base_dir: str) -> Mapping[str, object]:
        with open_instance(open_home()) as instance:
            return instance.get_ref().config_defaults(base_dir)
