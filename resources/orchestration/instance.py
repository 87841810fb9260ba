"""Dagster's home, which is inside ours."""

import os
from collections.abc import Mapping
from functools import cache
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
from resources.orchestration import cluster, sqlite

TENANT_PARTITIONS = "tenants"
_NO_CAPTURE = {
    "compute_logs": {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}
# At import, since Dagster opens a run's instance itself.
sqlite.tune()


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
    wanted = _joined(config, home.settings.cluster) if home.settings.cluster else _alone(config)
    # A copy made by an earlier release lacks some of these. Dagster refuses `run_queue` beside a coordinator.
    needed = ["retention", "sensors", *([] if "run_coordinator" in config else ["run_queue"])]
    wanted = _completed(wanted, {key: _defaults()[key] for key in needed})
    if wanted != config:
        replace_text(folder / "dagster.yaml", yaml.safe_dump(wanted))
    return folder


@cache
def _defaults() -> dict[str, Any]:
    return dict(yaml.safe_load(named_text(__package__, "dagster.yaml")))


def _completed(config: Any, defaults: Any) -> Any:
    if not (isinstance(config, dict) and isinstance(defaults, dict)):
        return config
    return config | {key: _completed(config.get(key, value), value) for key, value in defaults.items()}


def _alone(config: dict[str, Any]) -> dict[str, Any]:
    """An earlier release named an event log of its own. Dagster's default reads the same files."""
    is_ours = config.get("event_log_storage", {}).get("module") == f"{__package__}.event_log"
    return {key: value for key, value in config.items() if not (is_ours and key == "event_log_storage")}


def _joined(config: dict[str, Any], settings: Cluster) -> dict[str, Any]:
    if not (find_spec("dagster_celery") and find_spec("dagster_postgres")):
        raise InputError("[cluster] needs the extra `cluster`; install ontoscope[cluster]")
    cluster.export_urls(settings)
    return cluster.joined(config, settings)


def open_instance(home: Home, capture_output: bool = True, batched: bool = False) -> dg.DagsterInstance:
    """The instance, with a partition key for every tenant. `batched` is for a command's own runs."""
    folder = dagster_home(home)
    overrides = {**({} if capture_output else _NO_CAPTURE), **(_batching(folder) if batched else {})}
    # Two processes that create Dagster's tables at once would trip over each other.
    with home.store.locked(home.store.root / "dagster" / ".lock"):
        # Despite its name, this opens the folder for good. It is the public way to override a setting.
        instance = dg.DagsterInstance.local_temp(str(folder), overrides)
        instance.add_dynamic_partitions(TENANT_PARTITIONS, home.tenants())
    return instance


def _batching(folder: Path) -> dict[str, Any]:
    """Nothing, if the events are kept elsewhere than in Dagster's default files."""
    if {"storage", "event_log_storage"} & yaml.safe_load((folder / "dagster.yaml").read_bytes()).keys():
        return {}
    log = {"module": f"{__package__}.batching", "class": "BatchingEventLog"}
    return {"event_log_storage": {**log, "config": {"base_dir": str(folder / "history" / "runs")}}}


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
