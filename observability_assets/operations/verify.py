"""Checks every stored file against the hash in its name, and sets aside what can be built again."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from observability_assets.datasets.declaration import Dataset
from observability_assets.knowledge import documents
from observability_assets.registry import GRAPH
from resources.config.errors import InputError
from resources.lake.files import digest
from resources.lake.incident_files import INVESTIGATED, REGISTER
from resources.lake.partition import UNDATED, Manifest, Partition, Segment, Stored
from resources.lake.tenant import Tenant

# A younger file that no manifest names may belong to a write that is under way.
LEFTOVER_SECONDS = 3600
# These remember what no input holds: incidents' ids, what was sent, and a model's earlier versions.
NOT_REBUILT = (REGISTER, "notification", "tuned_model")


@dataclass(frozen=True)
class Damage:
    partition: Partition
    file: str
    # Empty if a rebuild mends it.
    way_out: str = ""
    # Whether nothing was built from it, or needs to be.
    is_idle: bool = False


def partitions_of(tenant: Tenant) -> list[Partition]:
    incidents = map(tenant.incident, tenant.incident_ids())
    return [tenant.undated, tenant.knowledge, *map(tenant.partition, tenant.hours()), *incidents]


def builder_of(stored_name: str) -> Dataset | None:
    """The dataset that can build a file of that name again."""
    datasets = (each for each in GRAPH if isinstance(each, Dataset) and each.name not in NOT_REBUILT)
    owners = (each for each in datasets if any(fnmatchcase(stored_name, name) for name in each.stored_names))
    return None if stored_name == INVESTIGATED else next(owners, None)


def damage_in(partition: Partition) -> Iterator[Damage]:
    try:
        manifest = partition.manifest()
    except InputError:
        yield Damage(
            partition, partition.manifest_path.name, "restore it from a backup" if partition.hour == UNDATED else ""
        )
        return
    for segment in (each for each in manifest.segments if not _is_sound(partition, each)):
        again = "restore it from a backup" if segment.heard else f"ingest {segment.source_path} again"
        yield Damage(partition, segment.file, again)
    for dataset, versions in manifest.versions.items():
        for version in (each for each in versions if not _is_sound(partition, each)):
            mendable = version is not versions[-1] or partition.hour != UNDATED or builder_of(dataset) is not None
            way_out = (
                "run `ontoscope memory add` again"
                if fnmatchcase(dataset, documents.STORED)
                else "restore it from a backup"
            )
            yield Damage(partition, version.file, "" if mendable else way_out, version is not versions[-1])


def set_aside(damage: Damage) -> None:
    """Afterwards the partition is sound, and lacks whatever was damaged."""
    partition = damage.partition
    if damage.file == partition.manifest_path.name:
        with partition.locked():
            partition.store.write(partition.manifest_path, Manifest(segments=_found(partition)).model_dump_json())
        return
    with partition.editing() as manifest:
        for dataset, versions in list(manifest.versions.items()):
            # An older version must not come back as the current one.
            if versions[-1].file == damage.file:
                del manifest.versions[dataset]
                if owner := builder_of(dataset):
                    manifest.builds.pop(owner.stored_name, None)
            else:
                manifest.versions[dataset] = [each for each in versions if each.file != damage.file]


def sweep_leftovers(partition: Partition) -> int:
    """Deletes the drafts and unnamed files that killed processes left, and counts them."""
    if not partition.exists():
        return 0
    with partition.locked():
        named = {each.file for versions in partition.manifest().versions.values() for each in versions}
        leftovers = [
            path
            for path, written in partition.store.files(partition.folder, "*-*").items()
            if path.name not in named and time.time() - written > LEFTOVER_SECONDS
            if not path.name.startswith(".") or path.name.startswith(".draft-")
        ]
        for path in leftovers:
            partition.store.delete(path)
    return len(leftovers)


def _is_sound(partition: Partition, stored: Stored) -> bool:
    return _matches(partition.store.fetch(partition.folder / stored.file, anew=True))


def _matches(path: Path) -> bool:
    return path.exists() and path.stem.endswith(digest(path))


def _found(partition: Partition) -> list[Segment]:
    """The segments in the folder, in the order of their landing. Which files they came from is lost."""
    files, segments = partition.store.files(partition.folder / "segments", "*.parquet"), []
    for path in filter(_matches, map(partition.store.fetch, sorted(files, key=files.__getitem__))):
        rows, source = pl.scan_parquet(path, glob=False).select(pl.len(), pl.first("source")).collect().row(0)
        about = {"table": path.name.partition("-")[0], "source": source, "source_path": "unknown"}
        segments.append(Segment(file=f"segments/{path.name}", rows=rows, size=path.stat().st_size, **about))
    return segments
