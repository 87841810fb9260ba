"""Dagster's home, which is inside ours."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from resources.config.errors import InputError
from resources.config.settings import Cluster
from resources.lake.database import named_text
from resources.lake.files import replace_text
from resources.lake.home import Home, open_home
from resources.orchestration import cluster
from resources.orchestration.event_log import EventLog

TENANT_PARTITIONS = "tenants"


def dagster_home(home: Home) -> Path:
    folder = home.path / ("dagster-cluster" if home.settings.cluster else "dagster")
    if not (folder / "dagster.yaml").exists():
        config = yaml.safe_load(named_text(__package__, "dagster.yaml"))
        del config["instance_class"]
        runs, cores = config["concurrency"]["runs"], os.cpu_count() or 1
        runs["max_concurrent_runs"] = cores + 1
        runs["tag_concurrency_limits"] = [{**each, "limit": cores} for each in runs["tag_concurrency_limits"]]
        replace_text(folder / "dagster.yaml", yaml.safe_dump(config))
    config = yaml.safe_load((folder / "dagster.yaml").read_bytes())
    wanted = _joined(config, home.settings.cluster) if home.settings.cluster else _alone(config, folder)
    if wanted != config:
        replace_text(folder / "dagster.yaml", yaml.safe_dump(wanted))
    return folder


def _alone(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The path is written each time, as a home may have moved. A user's own `storage` stands."""
    log = {"module": EventLog.__module__, "class": "EventLog", "config": {"base_dir": str(folder / "history/runs")}}
    others = {key: value for key, value in config.items() if key != "event_log_storage"}
    return others if "storage" in config else others | {"event_log_storage": log}


def _joined(config: dict[str, Any], settings: Cluster) -> dict[str, Any]:
    if not (find_spec("dagster_celery") and find_spec("dagster_postgres")):
        raise InputError("[cluster] needs the extra `cluster`; install ontoscope[cluster]")
    cluster.export_urls(settings)
    return cluster.joined(config, settings)


def open_instance(home: Home) -> dg.DagsterInstance:
    """The instance, with a partition key for every tenant."""
    folder = dagster_home(home)
    # Two processes that create Dagster's tables at once would trip over each other.
    with home.store.locked(home.store.root / "dagster" / ".lock"):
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
