"""What the `tuned_model` dataset stores: its versions, and an adapter for each."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from observability_assets.investigation.agents.tuned import DATASET
from observability_assets.learning import versions
from observability_assets.learning.versions import Learnt
from resources.lake.reader import Reader

PART = "tuned_adapter_"


class TunedModel(Learnt, frozen=True):
    # By version, the model that its adapter fits.
    base_models: dict[str, str] = {}
    # A key of the last candidate, its rival and their cases, so that a lost trial is not repeated.
    last_candidate: str = ""


@dataclass(frozen=True)
class Adapter:
    version: str
    base_model: str
    # PEFT's folder, as a zip file.
    files: bytes


class Zip:
    """The format of an adapter's file."""

    suffix = ".zip"

    def columns(self) -> dict[str, str]:
        return {"file": "str"}

    def write(self, value: bytes, path: Path) -> int:
        path.write_bytes(value)
        return 1

    def preview(self, path: Path) -> pl.DataFrame:
        with zipfile.ZipFile(path) as archive:
            return pl.DataFrame({"file": archive.namelist()})


def stored(reader: Reader) -> TunedModel:
    return versions.stored(reader, DATASET, TunedModel) or TunedModel()


def in_use(reader: Reader) -> Adapter | None:
    tuned = stored(reader)
    if not (version := tuned.in_use(versions.undone(reader, DATASET))):
        return None
    path = reader.file(PART + version.id)
    assert path
    return Adapter(version.id, tuned.base_models[version.id], path.read_bytes())
